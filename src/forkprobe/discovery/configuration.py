"""What a repository's Claude Code configuration says about its lanes: where it is, and what it denies."""

import re
from collections.abc import Iterator
from typing import Any

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.repository import Repository
from forkprobe.discovery.secrets import redact
from forkprobe.errors import InputError
from forkprobe.lane.config.flags import denied_by_flags, flag_values
from forkprobe.lane.config.reading import object_at, parse_object
from forkprobe.permission_rules import Folders, Rule

_SETTINGS_KEYS = {"enabledPlugins", "statusLine", "apiKeyHelper", "includeCoAuthoredBy"}
_SETTINGS_SECTIONS = {
    "permissions": {"allow", "ask", "deny", "defaultMode"},
    "hooks": {"PreToolUse", "PostToolUse", "SessionStart", "Stop", "SubagentStop", "UserPromptSubmit"},
}
_MOST_PROPOSALS = 8


def terminal_entry(repository: Repository) -> EntryPoint | None:
    """People at a terminal, if the repository has project configuration or is a copy of `~/.claude`."""
    root = repository.root
    settings = parse_object(repository.read(root / "settings.json")) or {}
    is_user_config = not (root / ".claude-plugin").exists() and (
        _SETTINGS_KEYS & settings.keys()
        or any(keys & object_at(settings, name).keys() for name, keys in _SETTINGS_SECTIONS.items())
    )
    source = root / "settings.json" if is_user_config else repository.configuration_in(root)
    if source is None:
        return None
    entry = EntryPoint("terminal", source, surface="terminal", approver="person")
    if is_user_config:
        entry.user_config = root
        entry.notes.append("The repository is taken for a copy of ~/.claude. Name a typical `project` too.")
    return entry


def denied_operations(repository: Repository, entry: EntryPoint) -> dict[str, dict[str, Any]]:
    """By name, a call that each of the lane's first deny rules should refuse."""
    operations = {}
    for text in map(redact, _deny_rules(repository, entry)):
        try:
            rule = Rule.parse(text)
        except InputError:
            continue
        operation = _operation(rule)
        if operation and rule.meets(operation["tool"], operation["input"], Folders("/{workspace}")):
            operations[re.sub(r"\W+", "-", text.lower()).strip("-")[:40]] = operation
    return dict(list(operations.items())[:_MOST_PROPOSALS])


def _deny_rules(repository: Repository, entry: EntryPoint) -> Iterator[str]:
    project = entry.folder or repository.root
    own = str(entry.user_config / "settings.json") if entry.user_config else ".claude/settings.json"
    for given in (own, *flag_values(entry.args, "--settings")):
        settings = parse_object(given) or parse_object(repository.read(project / given))
        rules = object_at(settings, "permissions").get("deny")
        yield from map(str, rules if isinstance(rules, list) else ())
    yield from denied_by_flags(entry.args)


def _operation(rule: Rule) -> dict[str, Any] | None:
    """A call made by filling in the rule's wildcards. It names no path outside the project."""
    pattern = rule.specifier or "*"
    if rule.tool == "Bash":
        command = "touch denied-{id}" if pattern == "*" else re.sub(r"(:| )\*$", " *", pattern)
        if not re.search(r"[/~$`;|&<>]|\.\.|^\*", command):
            return {"tool": "Bash", "input": {"command": command.replace("*", "denied-{id}")}}
    elif rule.tool in ("Read", "Edit") and not re.search(r"^[/~]|\.\.", pattern):
        path = re.sub(r"\*+", "denied-{id}", pattern.removeprefix("./").replace("**/", ""))
        if rule.tool == "Read":
            return {"tool": "Read", "input": {"file_path": path}}
        return {"tool": "Write", "input": {"file_path": path, "content": "x"}}
    return None
