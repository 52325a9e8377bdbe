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


def in_settings(content: Mapping[str, Any], of_guards: Collection[str]) -> Iterator[Fault]:
    """Those at any depth outside `env`. An MCP server has an `env` of its own."""
    for section, entries in _sections({key: content[key] for key in content if key != "env"}, ""):
        for name in deciding(entries, of_guards):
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
    for name in (name for name in deciding(entries, of_guards) if given.get(name) != str(entries[name])):
        yield f"env.{name}", f"the build ignores `env` in a definition; set `{name}` in the settings' `env`"


def deciding(entries: Mapping[str, Any], of_guards: Collection[str]) -> list[str]:
    """The names among these that may restrict the build, or that turn something on for a guard."""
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
