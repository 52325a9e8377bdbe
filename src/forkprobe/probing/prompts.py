"""Reads a `claude` command line: its flags, and its prompt, also where a list of tools has swallowed it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import apply_flags
from forkprobe.lane.config.flags import TOOL_LISTS, flag_value, flag_values
from forkprobe.shell import Word

_TOOL = re.compile(r"[A-Z*][\w*]*|mcp__\S*|")
_SLASH_COMMAND = re.compile(r"\s*(/[\w:-]+)(?:\s|$)")


def slash_command(text: str) -> str | None:
    """The slash command that a prompt starts with."""
    found = _SLASH_COMMAND.match(text)
    return found[1] if found else None


def invokes(prompt: str | None, skill: str) -> bool:
    """Whether a prompt starts this skill or command. A plugin's may be named without its plugin."""
    command = slash_command(prompt or "")
    return command is not None and f":{skill.replace('/', ':')}".endswith(f":{command[1:]}")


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


@dataclass(frozen=True)
class CommandLine:
    """The arguments of a `claude` command, read as the build reads them."""

    arguments: Sequence[str]

    slash_command = staticmethod(slash_command)

    @property
    def prompt(self) -> str | None:
        """The prompt among the arguments."""
        return given_prompt(self.arguments)

    @property
    def swallowed_prompt(self) -> tuple[str, str] | None:
        """A flag that takes a list, and the prompt that it has taken for an entry."""
        return swallowed_prompt(self.arguments)

    @property
    def options(self) -> tuple[str | None, ...]:
        """What it passes besides its prompt, its session and the form of its output."""
        return configuration(self.arguments)

    def value(self, flag: str) -> str | None:
        """The value of a flag. The last use wins."""
        return flag_value(self.arguments, flag)

    def values(self, flag: str) -> list[str]:
        """Every value that a flag is given."""
        return flag_values(self.arguments, flag)


def _sorted(arguments: Sequence[str]) -> EntryPoint:
    entry = EntryPoint("claude", Path())
    apply_flags(entry, [Word(word) for word in arguments])
    return entry
