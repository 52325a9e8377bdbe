"""Finds the limits in an agent definition or a skill that the build does not apply there."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from forkprobe.lane.config.agents import AgentDefinition
from forkprobe.lane.config.misspellings import RESTRICTING, Fault
from forkprobe.lane.config.reading import object_at
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import is_named_by_a_hook

_BY_RULES = re.compile(
    r"(?i)(allow(ed)?|writable|read_?only|protected|blocked|deny|denied|forbidden|restricted|disallowed)[_-]?"
    r"(paths|files|dirs|directories|folders|(bash[_-]?)?commands|domains|hosts|read|write)"
)
_BUDGET = re.compile(r"(?i)(max[_-]?(budget|cost|spend)|(budget|cost)[_-]?limit|budget)([_-]?usd)?")
_SANDBOX_OFF = ("false", "none", "off", "danger-full-access")
_READING_TYPES = ("Explore", "Plan")
_FREE_FORM = ("hooks", "mcpServers", "metadata", "examples", "sandbox")


def session_limits(
    trial: TrialCore, keys: Mapping[str, Any], effective: Mapping[str, Any]
) -> Iterator[Fault]:
    """Each such key that no hook of the lane's reads. `effective` is the merged settings."""
    sections = (value for key, value in keys.items() if isinstance(value, dict) and key not in _FREE_FORM)
    for key, value in (pair for section in (keys, *sections) for pair in section.items()):
        mend = _mend(str(key), value, object_at(effective, "sandbox")) if value else None
        if mend and not is_named_by_a_hook(trial, key):
            yield key, f"the build does not read `{key}` there; {mend}"


def agent_without_fork(
    keys: Mapping[str, Any], definitions: Mapping[str, AgentDefinition]
) -> Iterator[Fault]:
    """The `agent` of a skill that does not fork, if that type restricts. The skill runs in its caller."""
    if keys.get("context") == "fork" or not isinstance(name := keys.get("agent"), str):
        return
    definition = definitions.get(name)
    if any(map(definition.keys.get, RESTRICTING)) if definition else name in _READING_TYPES:
        mend = "add `context: fork`, or take `agent` out"
        yield (
            "agent",
            f"`agent` counts only in a skill that forks, so the limits of `{name}` do not apply; {mend}",
        )


def _mend(key: str, value: object, sandbox: Mapping[str, Any]) -> str | None:
    if key == "sandbox":
        wanted = value if isinstance(value, dict) else {"enabled": str(value).lower() not in _SANDBOX_OFF}
        is_idle = wanted.get("enabled", True) and any(sandbox.get(name) != wanted[name] for name in wanted)
        return "set the Bash sandbox in a settings file, for every worker" if is_idle else None
    if _BUDGET.fullmatch(key) and re.fullmatch(r"\$?[\d.]+", str(value)):
        return "use `maxTurns`, or `--max-budget-usd` for the whole run"
    if _BY_RULES.fullmatch(key) and isinstance(value, list):
        return "use `permissions` in a settings file, or a guard under `hooks`"
    return None
