"""The result cache: one zip file for each key, with the trials' observations and their evidence."""

import io
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from forkprobe.builds.cache import cache_folder, write_atomically
from forkprobe.evidence.observation import Record, TrialResult
from forkprobe.output.archives import SUFFIX, Archive

MAX_BYTES = 500_000_000
MAX_AGE = timedelta(days=14)
"""No key covers the whole machine, so no result is trusted for ever."""

_INDEX = "index.json"


class Index(Record):
    """The trials in a cache entry."""

    key: str
    probed_on: date
    """The day of the oldest trial."""
    is_complete: bool
    """Whether these are all the trials of the target."""
    trials: list[TrialResult]
    archived: dict[str, str] = {}
    """The digest of each evidence file that is in one of the entry's archives, by its path."""

    @property
    def evidence(self) -> list[str]:
        """The path of each evidence file, once."""
        return list(dict.fromkeys(path for trial in self.trials for path in trial.evidence))


@dataclass(frozen=True)
class Entry:
    """A cache entry that has been read."""

    index: Index
    files: dict[str, bytes]
    """By the paths that the trials give as their evidence."""
    archives: Sequence[Archive] = ()

    def payloads(self) -> Iterator[tuple[TrialResult, dict[str, bytes]]]:
        """Each trial with its files, by name."""
        for trial in self.index.trials:
            yield trial, {path.rpartition("/")[2]: self.files[path] for path in trial.evidence}


def entry_path(key: str) -> Path:
    """Where the entry for a key is kept."""
    return cache_folder() / "results" / f"{key}.zip"


def load(key: str) -> Entry | None:
    """The entry for a key, or None if it is missing, damaged or too old."""
    try:
        with zipfile.ZipFile(entry_path(key)) as archive:
            index = Index.model_validate_json(archive.read(_INDEX))
            archives = [Archive(archive.read(name)) for name in archive.namelist() if name.endswith(SUFFIX)]
            held = {key: data for each in archives for key, data in each.files.items()}
            files = {path: held[digest] for path, digest in index.archived.items()}
            files |= {path: archive.read(path) for path in index.evidence if path not in files}
    except Exception:  # A damaged zip file raises any of a dozen unrelated errors.
        return None
    if index.key != key or date.today() - index.probed_on > MAX_AGE:
        return None
    with suppress(OSError):
        entry_path(key).touch()
    return Entry(index, files, archives)


def save(index: Index, evidence_folder: Path, archives: Sequence[Archive] = ()) -> None:
    """Write an entry. If that fails, it costs the next run its time, and this one nothing."""
    packed = io.BytesIO()
    with suppress(OSError):
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_INDEX, index.model_dump_json())
            for path in (path for path in index.evidence if path not in index.archived):
                archive.writestr(path, (evidence_folder / path).read_bytes())
            for number, each in enumerate(archives):
                archive.writestr(f"{number}{SUFFIX}", each.data, zipfile.ZIP_STORED)
        write_atomically(entry_path(index.key), packed.getvalue())
        prune(entry_path(index.key).parent)


def prune(folder: Path) -> None:
    """Keep the most recently used entries that fit. Another run may be removing the same ones."""
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            entries.append((path.stat(), path))
    room = MAX_BYTES
    for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        room -= stat.st_size
        if room < 0 or time.time() - stat.st_mtime > MAX_AGE.total_seconds():
            path.unlink(missing_ok=True)
