"""Matches paths against the globs of a lane file."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from pathspec import GitIgnoreSpec

_PIECE = re.compile(r"(?<![^/])\*\*/|\*\*|\[\w[\w-]*\]|.", re.DOTALL)


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of relative paths.

    As in .gitignore, a glob with no slash matches at any depth, and a folder's match covers its files.
    Unlike there, `**` crosses folders wherever it stands, and `!`, `#` and `\\` are plain characters.
    """
    return GitIgnoreSpec.from_lines([line for glob in globs for line in _gitignore_lines(glob)]).match_file


def _gitignore_lines(glob: str) -> Iterator[str]:
    start = "/" if "/" in glob.rstrip("/") else "**/"
    pieces = _PIECE.findall(glob.removeprefix("./").strip("/"))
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
