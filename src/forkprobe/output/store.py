"""The output folder: its evidence, and the stored runs from which the reports are judged."""

import errno
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NotRequired, TypedDict

from filelock import FileLock, Timeout

from forkprobe.builds.cache import write_atomically
from forkprobe.errors import HarnessError, InputError
from forkprobe.evidence.observation import Role, TrialResult
from forkprobe.lane.fingerprint.parts import digest
from forkprobe.lane.tree import OUTPUT_MARK
from forkprobe.output.archives import EVIDENCE as EVIDENCE
from forkprobe.output.archives import SUFFIX, Archive, ArchiveWriter, EvidenceFiles, build_folder, is_archive
from forkprobe.text import slug
from forkprobe.verdict.runs import LaneRun

PREVIOUS = "previous"
OLDER = f"{PREVIOUS}/{PREVIOUS}"
"""The run before the last, until a new one has its report."""
REPORTS = ("report.json", "report.html", "report.md", "junit.xml")
RUN_FILE = "run.json"
OBSERVATIONS = "observations.json"
"""A probe's own file. Its others are the recording of its launch."""
INDEX = f"{EVIDENCE}/@lanes.json"
"""Each lane's seal. No lane's folder can have this name, and it is not hidden: CI artifacts drop those."""
FORMAT = 1

JOURNAL = ".forkprobe-files"
"""Lists the files that forkprobe wrote in a folder. No other is ever moved or deleted."""

_BLOCK = 4096
"""A file that fits in one block of a disk stays a plain file."""
_READ_BY_PEOPLE = (f"/{OBSERVATIONS}", "/screen.txt", ".patch")
"""So do these, at any size."""
_OF_EVERY_LAUNCH = "/notes.jsonl"
"""This one is archived at any size, since each of the many would take a block for a line or two."""
_MOST_WRITERS = 8
"""Each open archive takes 20 MB of memory."""


class TrialPayload(TypedDict):
    """What one launch sends to the controller, in types that travel."""

    results: list[tuple[str, dict[str, bytes]]]
    """For each probe, its result as JSON and its own file."""
    recording: dict[str, bytes]
    deflated: NotRequired[dict[str, bytes]]
    """More files of the recording, compressed with zlib."""


class _Files(Mapping[str, bytes]):
    """A trial's files. One that is deflated is inflated only while it is in use."""

    def __init__(self, plain: dict[str, bytes], deflated: dict[str, bytes]) -> None:
        self._all, self._deflated = plain | deflated, deflated

    def __getitem__(self, name: str) -> bytes:
        return zlib.decompress(self._all[name]) if name in self._deflated else self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


class Store:
    """Writes evidence and runs into an output folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digests: dict[str, str] = {}
        self._seals: dict[str, str | None] = {}
        self._archived: dict[tuple[str, str], str] = {}
        """The archive that has a file, by its build's folder and its digest."""
        self._writers: dict[str, tuple[str, ArchiveWriter]] = {}
        """The open archive of each build's folder, with its path."""

    def add_payload(self, payload: TrialPayload) -> list[TrialResult]:
        """Write the files of one launch. Returns its probes' results."""
        return [
            self.add_trial(
                TrialResult.model_validate_json(result),
                _Files(own | payload["recording"], payload.get("deflated", {})),
            )
            for result, own in payload["results"]
        ]

    def add_trial(self, result: TrialResult, files: Mapping[str, bytes]) -> TrialResult:
        """Write a trial's files. Returns the result with their paths, which are all in its own folder.

        Large files go into an archive. Probes that shared a launch have the same, and it is stored once.
        """
        name = slug(result.probe.lower()) + (f"-repeat{result.repeat + 1}" if result.repeat else "")
        # Should the run end before this lane's is written, the index still shows that it is owed.
        self._seals.setdefault(result.lane, None)
        paths = self._write(f"{EVIDENCE}/{slug(result.lane)}/{result.role}/{name}", files)
        return result.model_copy(update={"evidence": paths})

    def add_file(self, lane: str, name: str, data: bytes) -> str:
        """Write a file that is no trial's, such as a remedy's patch. Returns its path."""
        return self._write(f"{EVIDENCE}/{slug(lane)}/files/{slug(Path(name).stem)}", {name: data})[0]

    def _write(self, place: str, files: Mapping[str, bytes]) -> list[str]:
        # An artifact store drops the empty folder of a trial whose files are all in an archive.
        while (self.folder / place).exists() or any(f"{place}/{slug(f)}" in self._digests for f in files):
            place += "_"
        paths = {f"{place}/{slug(file)}": file for file in files}
        with writing_to(self.folder):
            if paths:
                (self.folder / place).mkdir(parents=True)
            _note(self.folder, paths)
            for path, file in paths.items():
                data = files[file]
                self._digests[path] = digest(data)
                if path.endswith(_OF_EVERY_LAUNCH) or (
                    len(data) > _BLOCK and not path.endswith(_READ_BY_PEOPLE)
                ):
                    self._archive(path, data)
                else:
                    (self.folder / path).write_bytes(data)
        return list(paths)

    def _archive(self, path: str, data: bytes) -> None:
        place = build_folder(path)
        if (place, self._digests[path]) in self._archived:
            return
        if place not in self._writers:
            self._finish(list(self._writers)[: 1 - _MOST_WRITERS])
            archive = self._new_archive(place)
            self._writers[place] = archive, ArchiveWriter(self.folder / archive)
        archive, writer = self._writers[place]
        writer.add(path.removeprefix(f"{place}/"), data)
        self._archived[place, self._digests[path]] = archive

    def _new_archive(self, place: str) -> str:
        names = (f"{place}/recordings-{number}{SUFFIX}" for number in count(1))
        path = next(name for name in names if name not in self._digests and not (self.folder / name).exists())
        (self.folder / place).mkdir(parents=True, exist_ok=True)
        _note(self.folder, [path])
        return path

    def _finish(self, places: Iterable[str]) -> None:
        """Close these folders' archives. None is ever added to, so a seal over one stays true."""
        with writing_to(self.folder):
            for path, writer in map(self._writers.pop, list(places)):
                writer.close()
                self._digests[path] = digest((self.folder / path).read_bytes())

    def close(self) -> None:
        """Finish every open archive. A later trial starts another."""
        self._finish(self._writers)

    def files(self) -> EvidenceFiles:
        """What has been written so far, for reading."""
        self.close()
        return EvidenceFiles(self.folder, self._digests)

    def archived(self, paths: Iterable[str]) -> tuple[dict[str, str], list[Archive]]:
        """The digest of each of these files that is in an archive, and the archives that hold them."""
        self.close()
        homes = {path: self._archived.get((build_folder(path), self._digests[path])) for path in paths}
        archives = dict.fromkeys(filter(None, homes.values()))
        digests = {path: self._digests[path] for path, home in homes.items() if home}
        return digests, [Archive((self.folder / archive).read_bytes()) for archive in archives]

    def add_archives(self, lane: str, role: Role, archives: Iterable[Archive]) -> None:
        """Copy in another store's archives, so that the files in them need not be compressed again."""
        place = f"{EVIDENCE}/{slug(lane)}/{role}"
        with writing_to(self.folder):
            for archive in archives:
                path = self._new_archive(place)
                (self.folder / path).write_bytes(archive.data)
                self._digests[path] = digest(archive.data)
                self._archived |= {(place, key): path for key in archive.files}

    def add_runs(self, runs: Sequence[LaneRun]) -> None:
        """Write several lanes' runs. The index owes them all from the first, so half cannot pass for all."""
        self._seals |= {run.name: None for run in runs if run.name not in self._seals}
        for run in runs:
            self.add_run(run)

    def add_run(self, run: LaneRun) -> None:
        """Write a lane's run with the digest of each evidence file and archive, and a seal over both."""
        self.close()
        own = f"{EVIDENCE}/{slug(run.name)}/"
        archives = [path for path in self._digests if path.startswith(own) and is_archive(path)]
        files = {path: self._digests[path] for path in (*run.evidence, *archives)}
        content = {"run": run.model_dump(mode="json", exclude_defaults=True), "files": files}
        self._seals[run.name] = seal(content)
        with writing_to(self.folder):
            _note(self.folder, [run_file(run.name), INDEX, *REPORTS])
            self._save(run_file(run.name), seal=self._seals[run.name], **content)
            self._save(INDEX, seal=seal(self._seals), lanes=self._seals)

    def _save(self, path: str, **content: object) -> None:
        write_atomically(self.folder / path, json.dumps({"schema": FORMAT, **content}).encode())

    def adopt(self, lane: str, lane_seal: str, files: Mapping[str, str]) -> None:
        """Keep a run that is in the folder already, with the digests of its evidence."""
        self._seals[lane] = lane_seal
        self._digests |= files


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Name the folder if its disk is full. The system's own error for a failed write names no path."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HarnessError(f"could not write to {folder}: {error.strerror}; make room there") from None


def run_file(lane: str) -> str:
    """Where in an output folder a lane's run is stored."""
    return f"{EVIDENCE}/{slug(lane)}/{RUN_FILE}"


def seal(content: object) -> str:
    """The digest of a JSON value, by which an edit is noticed."""
    return digest(json.dumps(content, sort_keys=True).encode())


@contextmanager
def lock_output(folder: Path) -> Iterator[Store]:
    """Take a folder as it stands, against other processes."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"--out: {folder} is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".forkprobe.lock").acquire(timeout=0)
    except Timeout:
        raise HarnessError(f"another run is writing to {folder}; give this one its own --out") from None
    with lock, closing(Store(folder)) as store:
        yield store


@contextmanager
def open_output(folder: Path) -> Iterator[Store]:
    """Take a folder for one run. Earlier output moves to `previous/`, so it cannot pass for this run's."""
    with lock_output(folder) as store:
        written = _written(folder)
        _refuse_strangers(folder, written)
        with writing_to(folder):
            _retire(folder, written)
            _mark(folder / EVIDENCE)
        yield store
        if (folder / REPORTS[0]).exists():
            _delete(folder, {path for path in _written(folder) if path.startswith(f"{OLDER}/")})


def _note(folder: Path, paths: Iterable[str]) -> None:
    with (folder / JOURNAL).open("a") as journal:
        journal.writelines(f"{path}\n" for path in paths)


def _written(folder: Path) -> set[str]:
    """The files that are there now and that forkprobe wrote."""
    journal = folder / JOURNAL
    noted = set(journal.read_text(errors="replace").splitlines()) if journal.exists() else set()
    paths = [*map(folder.joinpath, REPORTS), *(folder / EVIDENCE).rglob("*"), *(folder / PREVIOUS).rglob("*")]
    return noted & {str(path.relative_to(folder)) for path in paths if path.is_file()}


def _refuse_strangers(folder: Path, written: set[str]) -> None:
    """Refuse a folder in which a name that a run needs is taken."""
    taken = [name for name in REPORTS if (folder / name).exists() and name not in written]
    moved = {f"{PREVIOUS}/{path}" for path in written}
    taken += sorted(path for path in moved - written if (folder / path).exists())
    for name in (EVIDENCE, PREVIOUS):
        path = folder / name
        if path.exists() and not (path / OUTPUT_MARK).exists() and (path.is_file() or any(path.iterdir())):
            taken.append(name)
    if taken:
        raise InputError(
            f"--out: {folder / taken[0]} was not written there by forkprobe; "
            "move it, or choose another folder"
        )


def _retire(folder: Path, written: set[str]) -> None:
    last = {path for path in written if not path.startswith(f"{PREVIOUS}/")}
    if last.isdisjoint(REPORTS):  # At most the remains of a run that was cut short.
        _delete(folder, last)
        return
    _note(folder, (f"{PREVIOUS}/{path}" for path in written))
    _mark(folder / PREVIOUS)
    for path in sorted(written, key=lambda path: (path in last, path not in REPORTS, -len(path))):
        (folder / PREVIOUS / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).rename(folder / PREVIOUS / path)
    _delete(folder, set())


def _delete(folder: Path, paths: set[str]) -> None:
    """Delete files, and leave no trace of any that have gone: a line in the journal, or an empty folder."""
    for path in paths:
        (folder / path).unlink()
    write_atomically(folder / JOURNAL, "".join(f"{path}\n" for path in sorted(_written(folder))).encode())
    for left in sorted([*(folder / EVIDENCE).rglob("*/"), *(folder / PREVIOUS).rglob("*/")], reverse=True):
        with suppress(OSError):  # Only an empty folder goes.
            left.rmdir()


def _mark(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (folder / OUTPUT_MARK).touch()
