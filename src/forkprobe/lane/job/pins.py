"""Finds the releases that a file asks for."""

import re
from collections.abc import Iterator

OLDEST_SUPPORTED = "2.1.181"
"""The first published build that forkprobe supports."""

_VERSION = r"(\d+\.\d+\.\d+)(?![\w.])"
BUILD_PIN = re.compile(
    "|".join(
        before + _VERSION
        for before in (
            r"""@anthropic-ai/claude-code(?:@|["']?\s*[:=]\s*["']?=?)""",
            r'node_modules/@anthropic-ai/claude-code":\s*\{\s*"version":\s*"',
            r"claude\.ai/install\.sh[^\n|]*\|\s*(?:ba)?sh -s (?:-- )?",
            r"""\bCLAUDE_(?:CODE_)?VERSION["']?\s*[:?]?[:=]\s*["']?""",
            r"""(?m:^)claude(?:-code)?[ =]+["']?""",
            r"\bclaude install ",
        )
    )
)
SDK_PIN = re.compile(rf'claude[-_]agent[-_]sdk(?:(?:\[\w+\])?\s*==\s*|"\nversion = "){_VERSION}')


def pinned_build(text: str) -> str | None:
    """The release of Claude Code that `text` installs or runs."""
    return next(versions_in(BUILD_PIN, text), None)


def versions_in(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    """Each version that `pattern` finds outside comments."""
    live = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
    return (next(filter(None, match.groups())) for match in pattern.finditer(live))


def is_too_old(version: str) -> bool:
    """Whether a release is from before those that forkprobe supports."""
    asked, oldest = ([*map(int, number.split("."))] for number in (version, OLDEST_SUPPORTED))
    return asked < oldest
