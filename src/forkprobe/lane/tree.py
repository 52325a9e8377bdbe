"""Lists the files of a folder that a lane has copied."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path

from forkprobe.errors import InputError

MAX_FILES = 20_000
MAX_BYTES = 500_000_000
OUTPUT_MARK = ".forkprobe-output"
"""A folder with this file in it holds forkprobe's own reports, and is never copied."""

_INSTRUCTIONS = ("/CLAUDE.md", "/CLAUDE.local.md", "/AGENTS.md", "/.mcp.json")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_configuration(relative: str) -> bool:
    """Whether Claude Code reads this file of a project by itself."""
    path = f"/{relative}"
    # A worktree is a checkout of its own: the build puts them there, and reads nothing from them.
    return ("/.claude/" in path or path.endswith(_INSTRUCTIONS)) and "/.claude/worktrees/" not in path


def _matcher(globs: Sequence[str]) -> re.Pattern[str]:
    """As in .gitignore: a glob with no slash matches at any depth, and a folder's match covers its files."""
    patterns = []
    for glob in globs:
        anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
        pieces = re.findall(r"\*\*/|\*\*|\[\w[\w-]*\]|.", glob.removeprefix("./").strip("/"))
        patterns.append(anywhere + "".join(map(_pattern, pieces)))
    return re.compile(f"(?:{'|'.join(patterns) or '(?!)'})(?:/.*)?", re.DOTALL)


def _pattern(piece: str) -> str:
    if piece.startswith("[") and piece.endswith("]"):
        # A folder may really be called `[id]`, so the brackets also match as they stand.
        return f"(?:{fnmatch.translate(piece)[:-2]}|{re.escape(piece)})"
    return _WILDCARDS.get(piece, re.escape(piece))


def list_files(folder: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> dict[str, Path]:
    """Regular files by relative path. Symlinks are followed: teams link agents in from elsewhere."""
    included, excluded = _matcher(include or ["**"]), _matcher(exclude)
    files: dict[str, Path] = {}
    size = visited = 0
    pending: list[tuple[str, Path, tuple[Path, ...]]] = [("", folder, (folder.resolve(),))]
    while pending:
        prefix, current, above = pending.pop()
        for entry in _entries(current):
            relative, path = prefix + entry.name, Path(entry.path)
            if excluded.fullmatch(relative):
                continue
            visited += 1
            if _is_folder(entry) and not (path / OUTPUT_MARK).exists():
                real = path.resolve()
                if any(ancestor.is_relative_to(real) for ancestor in above):
                    raise InputError(f"{path} is a symlink loop; leave it out with `exclude`")
                pending.append((f"{relative}/", path, (*above, real)))
            elif (included.fullmatch(relative) or is_configuration(relative)) and path.is_file():
                files[relative] = path
                size += entry.stat().st_size
            if len(files) > MAX_FILES or visited > 10 * MAX_FILES or size > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES // 10**6} MB"
                raise InputError(f"{folder} holds more than {limit}; narrow it with `include` or `exclude`")
    return dict(sorted(files.items()))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry.path).is_dir() if entry.is_symlink() else entry.is_dir()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
