"""Searches shell and Python source by pattern, as fingerprint rules 1 and 2 did.

Sign-offs under those rules are checked with these, so they never change. `scripts` falls back on them for
source that it cannot parse.
"""

import re
from collections.abc import Iterable, Iterator

_STEP_WORD = re.compile(r"""'[^']*'|"[^"]*"|[^\s;&|<>()'"]+""")
_SOURCED = re.compile(r"^\s*(?:source|\.)\s+(.+)", re.MULTILINE)
_LAUNCHED = re.compile(
    r"(?:\b(?:python[\d.]*|node|tsx|ruby|perl|uv run)(?:\s+-\S+)*|--settings|--agents|--mcp-config|\s-f)"
    r"[\s=]+(\S+)"
)
_IMPORT = re.compile(r"^\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+\(?\s*([\w., ]+)", re.MULTILINE)


def step_words(step: str) -> list[str]:
    """The words of a set-up step that may be paths."""
    return [word.strip("'\"") for word in _STEP_WORD.findall(step)]


def possible_paths(source: str) -> list[str]:
    """Each word of shell source, whole and in pieces."""
    whole = re.findall(r"""(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()='"])+""", source)
    return [*(re.sub(r"""["'\\]""", "", word) for word in whole), *pieces(source)]


def pieces(source: str) -> list[str]:
    """The text between blanks and punctuation, with no regard for quotes."""
    return re.split(r"[\s;&|<>()=`,\[\]]+", re.sub(r"""["']""", "", source))


def loaded_paths(source: str) -> set[str]:
    """The words that shell source gives to `source`, to an interpreter, or to a flag that reads a file."""
    targets = [*_SOURCED.findall(source), *_LAUNCHED.findall(source)]
    return {word for target in targets for word in possible_paths(target)}


def imports(source: str) -> Iterator[tuple[int, str, Iterable[str]]]:
    """For each import of Python source: its leading dots, the package after `from`, and the names."""
    for dots, package, names in _IMPORT.findall(source):
        yield len(dots), package, re.findall(r"[\w.]+", names)
