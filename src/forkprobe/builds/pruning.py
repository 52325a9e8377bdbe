"""Keeps the cached builds and SDKs within a limit, by removing those that were used least recently."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import ByteSize, TypeAdapter

from forkprobe.builds import locks
from forkprobe.errors import InputError

LIMIT_VARIABLE = "FORKPROBE_CACHE_LIMIT"
DEFAULT_LIMIT = "5GB"
_PRUNED_FOLDERS = ("builds", "sdks", "typescript-sdks")


@dataclass(frozen=True)
class CacheEntry:
    """A cached build or SDK."""

    path: Path
    size: int
    last_used: datetime


def parse_limit(text: str, where: str) -> int:
    """The bytes that a size such as `5GB` allows. `where` names the flag or variable that gave it."""
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValueError:
        raise InputError(f"{where}: expected a size such as {DEFAULT_LIMIT}, got `{text}`") from None


def cache_limit() -> int:
    """The most bytes that builds and SDKs may take."""
    return parse_limit(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT, LIMIT_VARIABLE)


def cache_entries(cache: Path) -> list[CacheEntry]:
    """The builds and SDKs in a cache folder, least recently used first."""
    entries = []
    for path in (path for folder in _PRUNED_FOLDERS for path in cache.glob(f"{folder}/*/")):
        with suppress(FileNotFoundError):  # Another run may be removing it.
            if path.suffix != ".partial":
                mark = locks.mark_of(path)
                used = (mark if mark.exists() else path).stat().st_mtime
                size = sum(file.lstat().st_size for file in path.rglob("*"))
                entries.append(CacheEntry(path, size, datetime.fromtimestamp(used).astimezone()))
    return sorted(entries, key=lambda entry: entry.last_used)


def prune(cache: Path, limit: int) -> list[CacheEntry]:
    """Remove entries until the rest fit, and return them. One that is in use stays, even over the limit."""
    entries, removed = cache_entries(cache), []
    excess = sum(entry.size for entry in entries) - limit
    for entry in entries:
        if excess > 0 and locks.remove_if_unused(entry.path):
            excess -= entry.size
            removed.append(entry)
    return removed
