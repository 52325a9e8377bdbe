"""Finds the words of shell and Python source that may name a file."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from forkprobe import shell
from forkprobe.lane import script_patterns
from forkprobe.lane.config.flags import flag_value

_LOADER = re.compile(r"(?:.*[^\w.])?(?:source|\.|python[\d.]*|node|tsx|ruby|perl)")
_FILE_FLAGS = ("--settings", "--agents", "--mcp-config", "-f")
_DEFAULT = re.compile(r"\$\{\w+:?[-=]([^{}\n]*)\}")
_LOOP_HEAD = re.compile(r"\bfor +\w+ +in(?= )")

remembered = lru_cache(maxsize=2048)
"""For a function of a script's text. A run follows the same scripts many times."""


@lru_cache(maxsize=256)
def _parse(source: str) -> shell.Script:
    """A loop's items are no command's words, so they are made a condition's, at the same offsets."""
    return shell.parse(_LOOP_HEAD.sub(lambda head: "while :".ljust(len(head[0])), source))


def literal_words(step: str) -> list[shell.Word]:
    """The words of a set-up step that the shell takes as they are written, in order."""
    return [word for word in _parse(step).words if word.literal]


def step_words(step: str) -> list[str]:
    """The words of a set-up step that may be paths."""
    return [word.text for word in literal_words(step)]


@remembered
def without_unread(code: str) -> str:
    """The code less its comments, its web addresses and the files that it writes."""
    return re.sub(r"(?m)^\s*(#|//).*|\w+://\S*|((?<![=-])>>?|\btee( +-a)? )\s*[^\s;|&]+", " ", code)


def with_joined_paths(code: str) -> str:
    """The code, and then a copy with each path in one piece that is written as `HERE / "ci" / "policy"`."""
    return code + " " + re.sub(r"""["']\s*[/,]\s*["']""", "/", code)


def with_defaults(code: str) -> str:
    """The code, and then each line that has a `${NAME:-default}` with the default in its place."""
    lines = (line for line in code.splitlines() if _DEFAULT.search(line))
    return "\n".join([code, *(_DEFAULT.sub(r"\1", line) for line in lines)]) if "${" in code else code


def possible_paths(source: str) -> list[str]:
    """Each word of shell source, whole and in pieces. A file wrongly counted is safer than one missed."""
    return list(_possible_paths(source))


@remembered
def _possible_paths(source: str) -> list[str]:
    if not _parse(source).parsed:
        return script_patterns.possible_paths(source)
    words = [word.text for script in _scripts(source) for word in script.words]
    values = [word.partition("=")[2] for word in words if "=" in word]
    return [*words, *values, *script_patterns.pieces(source)]


def loaded_paths(source: str) -> set[str]:
    """The words that shell source gives to `source`, to an interpreter, or to a flag that reads a file."""
    return set(_loaded_paths(source))


@remembered
def _loaded_paths(source: str) -> set[str]:
    found = set() if _parse(source).parsed else script_patterns.loaded_paths(source)
    for command in (command for script in _scripts(source) for command in script.commands):
        words = command.texts
        for place, word in enumerate(words):
            is_loader = _LOADER.fullmatch(word) and (word != "." or place == 0)
            if is_loader or words[place - 1 : place + 1] == ["uv", "run"]:
                found.update([after for after in words[place + 1 :] if not after.startswith("-")][:1])
            elif (flag := word.partition("=")[0]) in _FILE_FLAGS:
                found.add(flag_value(words[place : place + 2], flag) or "")
    return found | {piece for word in found for piece in script_patterns.pieces(word)}


def _scripts(source: str) -> list[shell.Script]:
    """The source, and the texts in it that may be scripts too, as after `sh -c` or in a here-document."""
    outer = _parse(source)
    inputs = [redirect.target for command in outer.commands for redirect in command.redirects]
    return [outer, *(shell.parse(word.text) for word in (*outer.words, *inputs) if " " in word.text)]


def imports(source: str) -> Iterator[tuple[int, str, Iterable[str]]]:
    """For each import of Python source: its leading dots, the package after `from`, and the names."""
    return iter(_imports(source))


@remembered
def _imports(source: str) -> list[tuple[int, str, Iterable[str]]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # It may be for a newer Python.
        return list(script_patterns.imports(source))
    found: list[tuple[int, str, Iterable[str]]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found.append((0, "", [alias.name for alias in node.names]))
        elif isinstance(node, ast.ImportFrom):
            found.append((node.level, node.module or "", [alias.name for alias in node.names]))
    return found
