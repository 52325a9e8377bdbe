"""Lists the files of a folder that a lane has copied."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.globs import matcher

MAX_FILES = 20_000
MAX_BYTES = 500_000_000
OUTPUT_MARK = ".forkprobe-output"
"""A folder with this file in it holds forkprobe's own reports, and is never copied."""

_REPORTS = ("report.json", "report.html", "report.md", "junit.xml")
_INSTRUCTIONS = ("/CLAUDE.md", "/CLAUDE.local.md", "/AGENTS.md", "/.mcp.json")
INSTALLED = ("node_modules", ".venv", "venv", "__pycache__", ".git")
"""Folders that tools make. Even within `.claude`, they hold no configuration."""


@dataclass
class Listing:
    """A folder's files by relative path, as `include` and `exclude` sort them."""

    selected: dict[str, Path] = field(default_factory=dict)
    unselected: dict[str, Path] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """Excluded folders, which were not entered."""


def is_configuration(relative: str) -> bool:
    """Whether Claude Code reads this file of a project by itself."""
    path = f"/{relative}"
    # A worktree is a checkout of its own: the build puts them there, and reads nothing from them.
    return ("/.claude/" in path or path.endswith(_INSTRUCTIONS)) and "/.claude/worktrees/" not in path


def is_output(path: Path) -> bool:
    """Whether this is one of the files that a run leaves beside its evidence folder."""
    is_report = path.name in _REPORTS and (path.parent / "evidence" / OUTPUT_MARK).exists()
    return is_report or path.name in (".forkprobe-files", ".forkprobe.lock")


def list_files(folder: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> dict[str, Path]:
    """The files that the globs select, by relative path."""
    return list_tree(folder, include, exclude).selected


def list_tree(folder: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> Listing:
    """List a folder's regular files. Symlinks are followed: teams link agents in from elsewhere.

    An excluded folder is entered only if it holds configuration by its name, as `.claude/agents` does.
    """
    included, excluded = matcher(include), matcher(exclude)
    listing = Listing()
    visited = 0
    pending: list[tuple[str, Path, tuple[Path, ...]]] = [("", folder, (folder.resolve(),))]
    while pending:
        prefix, current, above = pending.pop()
        for entry in _entries(current):
            relative, path = prefix + entry.name, Path(entry.path)
            is_excluded = excluded(relative)
            visited += not is_excluded
            if _is_folder(entry) and not (path / OUTPUT_MARK).exists():
                real = path.resolve()
                is_loop = any(ancestor.is_relative_to(real) for ancestor in above)
                if is_excluded and (is_loop or not _holds_configuration(relative, path)):
                    listing.skipped.append(relative)
                elif is_loop:
                    raise InputError(f"{path} is a symlink loop; leave it out with `exclude`")
                else:
                    pending.append((f"{relative}/", path, (*above, real)))
            elif os.path.isfile(path):  # noqa: PTH113
                is_included = not include or included(relative) or is_configuration(relative)
                (listing.selected if is_included and not is_excluded else listing.unselected)[relative] = path
        if visited > 10 * MAX_FILES:
            seen = dict.fromkeys([*listing.selected, *listing.unselected], 1)
            raise _too_large(folder, f"{10 * MAX_FILES:,} entries", seen, "files", mend="`exclude`")
    _check_size(folder, listing.selected)
    listing.selected = dict(sorted(listing.selected.items()))
    return listing


def _holds_configuration(relative: str, path: Path) -> bool:
    return is_configuration(f"{relative}/") and path.name not in INSTALLED and os.access(path, os.R_OK)


def _check_size(folder: Path, files: Mapping[str, Path]) -> None:
    if len(files) > MAX_FILES:
        raise _too_large(folder, f"{MAX_FILES:,} files", dict.fromkeys(files, 1), "files")
    megabytes = {relative: path.stat().st_size / 10**6 for relative, path in files.items()}
    if sum(megabytes.values()) > MAX_BYTES / 10**6:
        raise _too_large(folder, f"{MAX_BYTES // 10**6} MB", megabytes, "MB")


def _too_large(
    folder: Path, limit: str, amounts: Mapping[str, float], unit: str, mend: str = "`include` or `exclude`"
) -> InputError:
    largest = ", ".join(f"{part} ({amount:,.0f} {unit})" for part, amount in _largest_parts(amounts))
    return InputError(f"{folder} holds more than {limit}, most of it in {largest}; narrow it with {mend}")


def _largest_parts(amounts: Mapping[str, float]) -> list[tuple[str, float]]:
    """The three largest entries at the top. For one that is mostly a single folder or file, that one."""
    totals: defaultdict[str, float] = defaultdict(float)
    for relative, amount in amounts.items():
        names = relative.split("/")
        for depth in range(len(names)):
            totals["/".join(names[: depth + 1])] += amount
    parts = []
    for top in sorted((part for part in totals if "/" not in part), key=lambda part: -totals[part])[:3]:
        most = [
            part for part in totals if f"{part}/".startswith(f"{top}/") and totals[part] >= 0.9 * totals[top]
        ]
        parts.append(max(most, key=len))
    return [(part, totals[part]) for part in parts]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry.path).is_dir() if entry.is_symlink() else entry.is_dir()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
