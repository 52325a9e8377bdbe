"""Finds the variables that stand where the build does not set them.

Only those count that restrict the build, or that are among `of_guards`, which the lane's guards read.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from forkprobe.lane.config.lost_entries import REMARK
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import object_at

_RESTRICTING = re.compile(r"(CLAUDE_CODE_(\w+_)?)?DISABLE_[A-Z_]+|CLAUDE_CODE_MAX_[A-Z_]+")
_OFF = ("", "0", "false", "none")


def in_settings(content: Mapping[str, Any], of_guards: Collection[str]) -> Iterator[Fault]:
    """Those at the top, in another section than `env`, or in an `env` within one."""
    own = [key for key in content if not REMARK.match(key)]
    sections = {"": content} | {f"{key}.": object_at(content, key) for key in own}
    sections |= {f"{key}.env.": object_at(object_at(content, key), "env") for key in own}
    for section, entries in sections.items():
        for name in _deciding(entries, of_guards):
            if name not in object_at(content, "env"):
                yield section + name, f"the build ignores `{section}{name}`; did you mean `env.{name}`?"


def in_definition(keys: Mapping[str, Any], of_guards: Collection[str]) -> Iterator[Fault]:
    """Those under `env` in an agent's definition, which has no such key."""
    for name in _deciding(object_at(keys, "env"), of_guards):
        yield f"env.{name}", f"the build ignores `env` in a definition; set `{name}` in the settings' `env`"


def _deciding(entries: Mapping[str, Any], of_guards: Collection[str]) -> list[str]:
    names = (str(key) for key, value in entries.items() if str(value).lower() not in _OFF)
    return [name for name in names if _RESTRICTING.fullmatch(name) or (name.isupper() and name in of_guards)]
