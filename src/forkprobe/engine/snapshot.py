"""Copies the lanes' files once, so that the fingerprint, the cache key and every trial see the same ones.

Files that neither digest depends on, such as the source code of a lane that runs no code of its own, are
copied only when the first trial needs them. So an unchanged rerun does not copy a large project.
"""

import atexit
import pickle
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.config.settings import configuration_texts, own_code
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import PROGRAMS, Covered
from forkprobe.lane.fingerprint.python_modules import PythonModules
from forkprobe.lane.gathering import gather, watched_files
from forkprobe.lane.inputs import WORKSPACE, Inputs, lane_words
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane
from forkprobe.lane.tree import OUTPUT_MARK, is_configuration
from forkprobe.output.store import EVIDENCE, REPORTS, writing_to
from forkprobe.probing.target import LaneCopy, file_state

_REST = ".rest"
"""Beside a listing that lacks some files: the lane's inputs, with the originals' paths."""


class Snapshot:
    """A folder with one copy of each file that a command's lanes use, under the file's own absolute path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lanes: dict[Path, LaneCopy] = {}
        self._watched: dict[Path, list[Path]] = {}
        self._listings = 0
        self._copy_of = cache(self._copy)
        self._folder_for = cache(self._make_folder)
        self._first_state = cache(file_state)

    def of(self, source: LaneFile) -> LaneCopy:
        """The lane's files as they were when first asked for. A remedy's patched lane gets the same."""
        with writing_to(self.folder):
            if source.path not in self._lanes:
                self._lanes[source.path] = self._take(source)
            first = self._lanes[source.path]
            unnamed = first.inputs().named.keys() - {*lane_words(source.lane)}
            return self._listed(source, _without(completed(first).inputs(), unnamed)) if unnamed else first

    def _take(self, source: LaneFile) -> LaneCopy:
        self._watched[source.path] = watched_files(source)
        lane, found = source.lane, gather(source)
        if not own_code(lane, found):
            places, texts = _what_counts(lane, found)
            part = self._copied(replace(found, files={p: found.files[p] for p in places if p in found.files}))
            if _what_counts(lane, part) == (places, texts):
                files = self._listed(source, part)
                files.listing.with_suffix(_REST).write_bytes(pickle.dumps(found))
                return files
        return self._listed(source, self._copied(found))

    def _copied(self, found: Inputs) -> Inputs:
        files = {place: copy for place, path in found.files.items() if (copy := self._copy_of(path))}
        lane_file = self._folder_for(found.lane_file.parent) / found.lane_file.name
        return replace(found, lane_file=lane_file, files=files)

    def _listed(self, source: LaneFile, inputs: Inputs) -> LaneCopy:
        covered = covered_files(source.lane, inputs)
        in_place = sorted(Path(place) for place in covered if place.startswith("/"))
        outside = {path: self._first_state(path) for path in in_place}
        self._listings += 1
        files = LaneCopy.write(self.folder / f"lane-{self._listings}", inputs, outside)
        copies = _read_in_place(source.lane, inputs, covered)
        originals = {"/" / copy.relative_to(self.folder / "files"): file_state(copy) for copy in copies}
        watched = self._watched.get(source.path) if copies else None
        return files.model_copy(update={"originals": originals, "watched": watched})

    def _copy(self, path: Path) -> Path | None:
        """None for a file that has gone since it was listed, as an editor's do."""
        copy = self._folder_for(path.parent) / path.name
        try:
            if not copy.exists():  # The first copy stands, also for a file that a link gives two paths.
                shutil.copy(path, copy)
        except FileNotFoundError:
            return None
        except PermissionError:
            raise InputError(f"{path} cannot be read; allow that, or leave it out with `exclude`") from None
        if path.name in REPORTS and (path.parent / EVIDENCE / OUTPUT_MARK).exists():
            # The cache key knows forkprobe's own reports by this mark.
            (self._folder_for(path.parent / EVIDENCE) / OUTPUT_MARK).touch()
        return copy

    def _make_folder(self, original: Path) -> Path:
        folder = mirrored(self.folder / "files", original.resolve())
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def completed(files: LaneCopy) -> LaneCopy:
    """Copy whatever of a lane's files was left until a trial needs it."""
    if (rest := files.listing.with_suffix(_REST)).exists():
        with writing_to(rest.parent):
            inputs = Snapshot(rest.parent)._copied(pickle.loads(rest.read_bytes()))
            LaneCopy.write(files.listing, inputs, files.outside)
        rest.unlink()
    return files


def _what_counts(lane: Lane, inputs: Inputs) -> tuple[list[str], list[tuple[str, str]]]:
    """The places that the fingerprint covers, and the texts in which secrets and commands are looked for."""
    return list(covered_files(lane, inputs)), sorted(configuration_texts(lane, inputs))


def _read_in_place(lane: Lane, inputs: Inputs, files: Mapping[str, Covered]) -> list[Path]:
    """The copies whose originals a trial may read: by a name that is computed, or by an editable install.

    A program that runs where it is may read any that lie beside it.
    """
    if not own_code(lane, inputs):
        return []
    covered = [place for place in files if place in inputs.files]
    if any(place.startswith("/") and file.kind in PROGRAMS for place, file in files.items()):
        return [inputs.files[place] for place in covered]
    packages = (place.removesuffix("__init__.py") for place in covered if place.endswith("/__init__.py"))
    whole = (*(f"{place}/" for place in (*inputs.watched, f"{WORKSPACE}/src")), *packages)
    projects = tuple(f"{place.rpartition('/')[0]}/" for place in PythonModules(inputs.files).project_files)
    modules = (place for place in covered if place.endswith(".py") and not is_configuration(place))
    installed = {place for place in modules if lane.sdk.python or place.startswith(projects)}
    return [inputs.files[place] for place in covered if f"{place}/".startswith(whole) or place in installed]


def _without(inputs: Inputs, words: set[str]) -> Inputs:
    """The inputs without the files beside the lane that only these words named, such as a consumer's."""
    named = {word: place for word, place in inputs.named.items() if word not in words}
    kept = tuple(f"{place}/" for place in (*named.values(), *inputs.watched))
    files = {
        p: path for p, path in inputs.files.items() if not p.startswith("lane/") or f"{p}/".startswith(kept)
    }
    return replace(inputs, named=named, files=files)


@contextmanager
def new_snapshot() -> Iterator[Snapshot]:
    """An empty snapshot, which lasts for the block."""
    with tempfile.TemporaryDirectory(prefix="forkprobe-snapshot-") as name:
        folder = Path(name).resolve()
        (folder / OUTPUT_MARK).touch()  # A project may hold the temporary folder.
        yield Snapshot(folder)


def lasting_snapshot() -> Snapshot:
    """An empty snapshot that lasts until the process ends, for a caller that brings none."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(new_snapshot())


def mirrored(root: Path, path: Path) -> Path:
    """Where an absolute path lies in a copy of the file system that starts at `root`."""
    return root.joinpath(*path.parts[1:])
