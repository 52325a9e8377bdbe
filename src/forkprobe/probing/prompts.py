"""Finds the prompt in a `claude` command line, also where a list of tools has swallowed it."""

import re
from collections.abc import Sequence
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import apply_flags
from forkprobe.discovery.words import Word
from forkprobe.lane.config.flags import TOOL_LISTS, flag_values

_TOOL = re.compile(r"[A-Z*][\w*]*|mcp__\S*|")
_SLASH_COMMAND = re.compile(r"\s*(/[\w:-]+)(?:\s|$)")


def slash_command(text: str) -> str | None:
    """The slash command that a prompt starts with."""
    found = _SLASH_COMMAND.match(text)
    return found[1] if found else None


def given_prompt(arguments: Sequence[str]) -> str | None:
    """The prompt among these arguments."""
    return _sorted(arguments).prompt


def swallowed_prompt(arguments: Sequence[str]) -> tuple[str, str] | None:
    """A flag that takes a list, and the sentence or slash command that it has taken for an entry."""
    for flag in (*TOOL_LISTS, "--add-dir"):
        for value in flag_values(arguments, flag):
            words = re.split(r"[\s,]+", re.sub(r"\(.*\)", "", value, flags=re.DOTALL).strip())
            is_prose = len(words) > 1 and not all(map(_TOOL.fullmatch, words))
            if flag in TOOL_LISTS and (is_prose or slash_command(value)):
                return flag, value
            if is_prose and "/" not in value and not given_prompt(arguments):
                return flag, value
    return None


def configuration(arguments: Sequence[str]) -> tuple[str | None, ...]:
    """What a launch passes besides its prompt, its session and the form of its output."""
    entry = _sorted(arguments)
    return entry.permission_mode, *(word for word in entry.args if word != "--verbose")


def _sorted(arguments: Sequence[str]) -> EntryPoint:
    entry = EntryPoint("claude", Path())
    apply_flags(entry, [Word(word) for word in arguments])
    return entry
