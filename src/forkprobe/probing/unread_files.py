"""Finds guards that stand in a file which looks like Claude Code's own, and which no build reads."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from forkprobe.lane.config.reading import object_at, parse_object, read_text
from forkprobe.lane.config.settings import Hook, hooks_of, label, rules_of
from forkprobe.lane.hook_data import path_words
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks

_LOOKALIKE = re.compile(
    r"(workspace|home)/(\.claude(/hooks)?|claude)/"
    r"(hooks?|settings?|config|claude|permissions|settings[-_.]local|local[-_.]settings)"
    r"(\.(json[c5]?|ya?ml|toml|json\.txt))?"
    r"|workspace/\.claude\.json|home/\.claude/settings\.local\.json",
    re.IGNORECASE,
)
"""A name such as `settings.ci.json` is left alone: it is likely an example, or another lane's."""
_OWN_NAMES = ("/.claude/settings.json", "workspace/.claude/settings.local.json")
_GUARD_EVENTS = ("PreToolUse", "PermissionRequest", "SubagentStop")


def unread_guards(trial: TrialCore, effective: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each such file that has a guard which the build lacks, and what is wrong. A flag may have loaded it."""
    for place, path in trial.files.inputs.files.items():
        if _LOOKALIKE.fullmatch(place) and not place.endswith(_OWN_NAMES):
            content = _content_of(path)
            # The events or the rules may stand at the top, as the file's name says what they are.
            wrapped = {"hooks": content, "permissions": content} | content
            if lost := list(_lost(trial, wrapped, effective)):
                mend = "move that to .claude/settings.json, or delete the file"
                yield label(place), f"no build reads this file, so the lane lacks its {lost[0]}; {mend}"


def _content_of(path: Path) -> dict[str, Any]:
    """Once its `//` comments are gone, JSON with trailing commas or bare keys reads as YAML."""
    text = re.sub(r"(?m)(^|\s)// .*|^\s*//.*", "", read_text(path)).expandtabs()
    try:
        content = (
            tomllib.loads(text) if path.suffix == ".toml" else parse_object(text) or yaml.safe_load(text)
        )
    except (ValueError, yaml.YAMLError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _lost(trial: TrialCore, content: Mapping[str, Any], effective: Mapping[str, Any]) -> Iterator[str]:
    for hook in hooks_of(content):
        if hook.event in _GUARD_EVENTS and not any(_is_like(hook, other) for other in lane_hooks(trial)):
            yield f"hook {hook.name}"
    flags = " ".join(trial.recording.arguments)
    for kind in ("deny", "ask"):
        lacking = (rule for rule in rules_of(content, kind) if rule not in rules_of(effective, kind))
        yield from (f"{kind} rule {rule}" for rule in lacking if rule not in flags)
    if object_at(content, "sandbox").get("enabled") and not object_at(effective, "sandbox").get("enabled"):
        yield "Bash sandbox"


def _is_like(one: Hook, other: Hook) -> bool:
    """A copy for a plugin reaches the same script by another path."""

    def scripts(hook: Hook) -> set[str]:
        return {path.name for path in map(PurePosixPath, path_words(hook.command)) if path.suffix}

    is_same = one.command == other.command or bool(scripts(one) & scripts(other))
    return one.event == other.event and is_same
