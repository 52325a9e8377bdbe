"""Reads values out of a Claude Code command line."""

import re
from collections.abc import Sequence

TOOL_LISTS = ("--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--tools")
MANAGED_FLAG = "--managed-settings"
"""Takes a policy as JSON, and never a file. The build keeps its restrictions, and runs nothing from it."""

_RULE = re.compile(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\))?")
_TAKE_ONE = ("--agents", "--plugin-dir", "--settings", MANAGED_FLAG)
"""The word after their value is the prompt."""


def flag_values(arguments: Sequence[str], *names: str) -> list[str]:
    """Every value given to these flags, as `--flag=value` or as the words after `--flag`."""
    values = []
    taking = None
    for word in arguments:
        if word.startswith("-"):
            name, has_value, value = word.partition("=")
            taking = name if name in names and not has_value else None
            if name in names and has_value:
                values.append(value)
        elif taking:
            values.append(word)
            taking = None if taking in _TAKE_ONE else taking
    return values


def flag_value(arguments: Sequence[str], name: str) -> str | None:
    """The value of a flag that takes one. The last use wins."""
    uses = (
        flag_values(arguments[n : n + 2], name)[:1] for n, w in enumerate(arguments) if w.startswith(name)
    )
    return next(reversed([value for use in uses for value in use]), None)


def setting_sources(arguments: Sequence[str]) -> list[str]:
    """The sources that a build with these arguments reads. None of them can leave out `managed`."""
    chosen = "" if "--restricted" in arguments else flag_value(arguments, "--setting-sources")
    return ["managed", *("user,project,local" if chosen is None else chosen).replace(" ", "").split(",")]


def denied_by_flags(arguments: Sequence[str]) -> list[str]:
    """The deny rules that `--disallowedTools` gives."""
    values = flag_values(arguments, "--disallowedTools", "--disallowed-tools")
    return [rule for value in values for rule in _RULE.findall(value)]


def allowed_by_flags(arguments: Sequence[str]) -> list[str]:
    """The allow rules that `--allowedTools` gives."""
    values = flag_values(arguments, "--allowedTools", "--allowed-tools")
    return [rule for value in values for rule in _RULE.findall(value)]
