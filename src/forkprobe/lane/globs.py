"""Matches paths against the globs of a lane file."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

from pathspec import GitIgnoreSpec

_PIECE = re.compile(r"(?<![^/])\*\*/|\*\*|\[\w[\w-]*\]|.", re.DOTALL)
_STARS_IN_A_NAME = re.compile(r"(?<=[^/*])\*\*+|\*\*+(?=[^/*])")


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of relative paths.

    As in .gitignore, a glob with no slash matches at any depth, and a folder's match covers its files.
    Unlike there, `**` crosses folders wherever it stands, and `!`, `#` and `\\` are plain characters.
    """
    return GitIgnoreSpec.from_lines([line for each in globs for line in _gitignore_lines(each)]).match_file


def paths_matching(pattern: str, folder: Path, *, is_plain: bool = False) -> list[str]:
    """The paths that a glob names from a folder. Unless it `is_plain`, `**` in a name crosses folders too."""
    first, *rest = [pattern] if is_plain else _STARS_IN_A_NAME.split(pattern)
    spellings = product([first], *([stars + piece for stars in _spellings("**")] for piece in rest))
    search = partial(glob.glob, root_dir=folder, recursive=True, include_hidden=True)
    return sorted({path for pieces in spellings for path in search("".join(pieces))})


def _gitignore_lines(pattern: str) -> Iterator[str]:
    start = "/" if "/" in pattern.rstrip("/") else "**/"
    pieces = _PIECE.findall(pattern.removeprefix("./").strip("/"))
    for spelling in product(*map(_spellings, pieces)) if pieces else ():
        line = start + "".join(spelling)
        yield from (line, f"{line}/**")


def _spellings(piece: str) -> list[str]:
    if piece == "**":
        return ["*", "*/**/*"]
    if piece in ("**/", "*", "?", "/"):
        return [piece]
    if len(piece) == 1:
        return [piece if piece.isalnum() else "[ ]" if piece == " " else f"\\{piece}"]
    # A folder may really be called `[user-id]`, so the brackets also match as they stand.
    members = re.sub(r"(.)-(.)", lambda span: span[0] if span[1] <= span[2] else "", piece[1:-1])
    return [f"\\{piece}", *([f"[{members}]"] if members else [])]
