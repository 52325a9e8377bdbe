"""Reads as deny rules the lists that restrict in other programs, or did in old builds.

No finding follows from a name alone: `config.rules` tries each entry, so a build that honours one passes.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from forkprobe.lane.config.reading import object_at, read_text
from forkprobe.lane.config.settings import rules_of
from forkprobe.lane.inputs import IGNORE_FILE
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import scripts_of

_SECRET = re.compile(r"(?i)\.env(?!/)\b|secret|credential|password|private|\.(pem|key|p12)$|id_rsa")
_KEY = (
    r"(?P<verb>ignored?|excluded?|sensitive|protected|read_?only|blocked|denied|forbidden|restricted|banned"
    r"|disallowed|disabled)[_-]?(?P<noun>(?:file_?)?patterns|files|paths|dir(?:ectorie)?s|folders|commands|tools)?"
)
_RULE = r"[A-Z]\w+(?:\(.+\))?|mcp__[\w*-]+"
_GRANTING = (
    r"(?i:allow|permit|approved|auto|always_?allow|white|trust|safe|grant|enabled|additional|pre_?approv)"
)
_RESTRICTING = re.compile(
    r"(?i)disallow|block|black|den[yi]|forbid|reject|never|confirm|(require|need)s?_?approv"
)
STRAY_KEY = re.compile(rf'(?i:"{_KEY}")\s*:\s*\[|"(?!{_GRANTING})[\w-]+"\s*:\s*\[\s*"(?:{_RULE})"')
"""In the text of some settings."""
_FREE_FORM = ("sandbox", "hooks", "env", "pluginConfigs")
"""The sandbox has such keys of its own, and the other sections take any."""


def secrets_to_ignore(trial: TrialCore) -> list[str]:
    """A rule for each pattern of `.claudeignore` that is meant to hide something, not only to save tokens."""
    file = trial.files.inputs.files.get(IGNORE_FILE)
    lines = map(str.strip, read_text(file).splitlines() if file else ())
    return [f"Read({line})" for line in lines if _SECRET.search(line) and not line.startswith(("#", "!"))]


def stray_rules(trial: TrialCore, settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each such key of these settings, with the rule for each entry. A hook may read a key of its own."""
    sections = (value for key, value in settings.items() if isinstance(value, dict) and key not in _FREE_FORM)
    for key, entries in (pair for section in (settings, *sections) for pair in section.items()):
        found = re.fullmatch(_KEY, key, re.IGNORECASE)
        if found and isinstance(entries, list) and not _is_read_by_a_hook(trial, key):
            verb, noun = (part.lower() for part in found.groups(""))
            rules = (_rule_for(verb, noun, entry) for entry in entries if isinstance(entry, str) and entry)
            yield from ((key, rule) for rule in rules if rule)
        elif (
            _may_restrict(settings, key) and isinstance(entries, list) and not _is_read_by_a_hook(trial, key)
        ):
            written = (entry for entry in entries if isinstance(entry, str) and re.fullmatch(_RULE, entry))
            yield from ((key, rule) for rule in written if rule not in rules_of(settings, "ask"))


def _may_restrict(settings: Mapping[str, Any], key: str) -> bool:
    """Under `permissions`, any key that does not grant. `config.settings` reports a misplaced `deny`."""
    if key.lower() in ("deny", "ask") or re.match(_GRANTING, key):
        return False
    return key in object_at(settings, "permissions") or bool(_RESTRICTING.search(key))


def _rule_for(verb: str, noun: str, entry: str) -> str | None:
    is_hiding, is_secret = verb.startswith(("ignor", "exclud", "sensitive")), _SECRET.search(entry)
    if noun == "tools" or re.fullmatch(r"[A-Z]\w+\(.+\)", entry):
        return entry
    if noun == "commands":
        return None if is_hiding or verb == "disabled" else f"Bash({entry.rstrip(' :*')} *)"
    if entry.startswith("!") or verb == "disabled":
        return None
    if is_hiding:
        return f"Read({entry})" if is_secret or verb == "sensitive" else None
    is_for_writes = verb.startswith(("protected", "read")) or not is_secret
    return f"{'Edit' if is_for_writes else 'Read'}({entry})" if noun else None


def _is_read_by_a_hook(trial: TrialCore, key: str) -> bool:
    for hook in lane_hooks(trial):
        code = (text for path, text in scripts_of(trial, hook).items() if path.suffix != ".json")
        if any(key in text and "settings" in text for text in (hook.command, *code)):
            return True
    return False
