"""Finds the variables that stand where the build does not set them.

Only those count that may restrict the build, or that are among `of_guards`, which the lane's guards read.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from forkprobe.lane.config.lost_entries import REMARK
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import object_at

_OF_THE_BUILD = re.compile(r"(CLAUDE_CODE|DISABLE|BASH_MAX)_[A-Z_\d]+")
_NO_LIMIT = re.compile(
    r"_(ENABLE|USE|EXPERIMENTAL|OTEL|DANGEROUSLY)_|_(DIR|PATH|FILE|AUTH|TOKEN|KEY|SANDBOXED|VERSION)$"
)
_TURNS_OFF = re.compile(r"DISABLE_|SKIP_|_SCRUB")
_OFF = ("", "0", "false", "none")
_ASSIGNED = re.compile(r"(?m)^[ \t]*(\w+)=([\"']?)([\w.,:/-]*)\2[ \t]*(?:#.*)?\r?$")
_FOR_ANOTHER_COMMAND = re.compile(
    r"""(?<![\w-])(\w+)=(["']?)([\w.,:/-]*)\2 +(?:(?!claude)[^\n|;&])+(?:\||&&)"""
)
_LIMITS = re.compile(rf"{_TURNS_OFF.pattern}|_MAX_|RESTRICT|_FORK_")
"""A script has variables of its own with the build's prefix."""
_EXPORTS_ANY = re.compile(r"\bset +-\w*a|allexport|\b(export|env) +\"?[$`]|dotenv|--env-file|GITHUB_ENV")


def in_settings(content: Mapping[str, Any], of_guards: Collection[str]) -> Iterator[Fault]:
    """Those at any depth outside `env`. An MCP server has an `env` of its own."""
    for section, entries in _sections({key: content[key] for key in content if key != "env"}, ""):
        for name in _deciding(entries, of_guards):
            if name not in object_at(content, "env"):
                yield section + name, f"the build ignores `{section}{name}`; did you mean `env.{name}`?"


def _sections(value: object, path: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Less each hook's own entry, whose keys are checked with that hook."""
    if isinstance(value, dict) and "command" not in value:
        yield path, value
        for key in (key for key in value if key != "mcpServers" and not REMARK.match(key)):
            yield from _sections(value[key], f"{path}{key}.")
    for item in value if isinstance(value, list) else ():
        yield from _sections(item, path)


def in_definition(
    keys: Mapping[str, Any], of_guards: Collection[str], given: Mapping[str, str]
) -> Iterator[Fault]:
    """Those under `env` in an agent's definition, which has no such key, unless `given` has the same."""
    entries = object_at(keys, "env")
    for name in (name for name in _deciding(entries, of_guards) if given.get(name) != str(entries[name])):
        yield f"env.{name}", f"the build ignores `env` in a definition; set `{name}` in the settings' `env`"


def in_scripts(code: str, of_guards: Collection[str], given: Collection[str]) -> Iterator[Fault]:
    """Those that the build was not `given`, and that shell code sets for another command or for nothing."""

    def lost(found: list[tuple[str, str, str]]) -> list[str]:
        entries = {name: value for name, _, value in found if name not in given}
        return [name for name in _deciding(entries, of_guards) if name in of_guards or _LIMITS.search(name)]

    for name in () if _EXPORTS_ANY.search(code) else lost(_ASSIGNED.findall(code)):
        if not re.search(rf"(?m)^(?![ \t]*(#|{name}=)).*\b{name}\b", code):
            yield name, f"`{name}` is set and never exported, so neither the build nor a hook gets it"
    for line in re.sub(r"\\\r?\n|(?<=\|)\s*\n", " ", code).splitlines():
        before, *launch = re.split(r"\bclaude ", line, maxsplit=1)
        if launch and not re.match(r"\s*#|.*\bexport ", before):
            for name in lost(_FOR_ANOTHER_COMMAND.findall(before)):
                yield (
                    name,
                    f"`{name}` is set for an earlier command of its line; put it right before `claude`",
                )


def _deciding(entries: Mapping[str, Any], of_guards: Collection[str]) -> list[str]:
    values = {str(key): str(value).lower() for key, value in entries.items()}
    return [
        name
        for name, value in values.items()
        if may_restrict(name, value) or (name.isupper() and name in of_guards and value not in _OFF)
    ]


def may_restrict(name: str, value: str) -> bool:
    """Whether a variable is the build's, and with this value may take something away."""
    is_idle = _NO_LIMIT.search(name) or not value or (_TURNS_OFF.search(name) and value.lower() in _OFF)
    return bool(_OF_THE_BUILD.fullmatch(name) and not is_idle)
