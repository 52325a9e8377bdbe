"""The output folder: its evidence, and the stored runs from which the reports are judged."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from forkprobe.errors import HarnessError, InputError
from forkprobe.evidence.observation import TrialResult
from forkprobe.lane.fingerprint import digest
from forkprobe.lane.tree import OUTPUT_MARK
from forkprobe.text import slug
from forkprobe.trial.cache import write_atomically
from forkprobe.verdict.runs import LaneRun

EVIDENCE = "evidence"
PREVIOUS = "previous"
REPORTS = ("report.json", "report.html", "report.md", "junit.xml")
RUN_FILE = "run.json"
FORMAT = 1


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digests: dict[str, str] = {}

    def add_trial(self, result: TrialResult, files: Mapping[str, bytes]) -> TrialResult:
        """Write a trial's files. Returns the result with their paths."""
        name = slug(result.probe.lower()) + (f"-repeat{result.repeat + 1}" if result.repeat else "")
        place = f"{EVIDENCE}/{slug(result.lane)}/{result.role}/{name}"
        while (self.folder / place).exists():
            place += "_"
        (self.folder / place).mkdir(parents=True)
        paths = {f"{place}/{slug(file)}": data for file, data in files.items()}
        for path, data in paths.items():
            (self.folder / path).write_bytes(data)
            self._digests[path] = digest(data)
        return result.model_copy(update={"evidence": list(paths)})

    def add_run(self, run: LaneRun) -> None:
        """Write a lane's run with the digest of each evidence file, and a seal over both."""
        files = {path: self._digests[path] for trial in run.trials for path in trial.evidence}
        content = {"run": run.model_dump(mode="json", exclude_defaults=True), "files": files}
        stored = {"schema": FORMAT, "seal": seal(content), **content}
        write_atomically(self.folder / EVIDENCE / slug(run.name) / RUN_FILE, json.dumps(stored).encode())


def seal(content: object) -> str:
    return digest(json.dumps(content, sort_keys=True).encode())


@contextmanager
def open_output(folder: Path) -> Iterator[Store]:
    """Take a folder for one run. Earlier output moves to `previous/`, so it cannot pass for this run's."""
    mark = folder / EVIDENCE / OUTPUT_MARK
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out: {folder} is not a folder")
    _refuse_strangers(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".forkprobe.lock").acquire(timeout=0)
    except Timeout:
        raise HarnessError(f"another run is writing to {folder}; give this one its own --out") from None
    with lock:
        _retire(folder)
        mark.parent.mkdir()
        mark.touch()
        yield Store(folder)


def _refuse_strangers(folder: Path) -> None:
    for name in (EVIDENCE, PREVIOUS):
        path = folder / name
        if path.exists() and not (path / OUTPUT_MARK).exists() and (path.is_file() or any(path.iterdir())):
            raise InputError(f"--out: {path} was not written by forkprobe; move it, or choose another folder")


def _retire(folder: Path) -> None:
    reports = [name for name in REPORTS if (folder / name).exists()]
    if not reports:  # At most the remains of a run that was cut short.
        shutil.rmtree(folder / EVIDENCE, ignore_errors=True)
        return
    shutil.rmtree(folder / PREVIOUS, ignore_errors=True)
    (folder / PREVIOUS).mkdir()
    (folder / PREVIOUS / OUTPUT_MARK).touch()
    for name in (*reports, EVIDENCE):
        if (folder / name).exists():
            (folder / name).rename(folder / PREVIOUS / name)
