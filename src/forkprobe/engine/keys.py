"""The key under which a target's results are cached: a digest of all that its trials could have seen.

It covers more than the lane's fingerprint, because a hook can read any file and run any program.
"""

import hashlib
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from forkprobe.builds.preparations import preparation_of
from forkprobe.engine.plan import Options, as_probed, probes_folder
from forkprobe.errors import InputError
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.document import read_document
from forkprobe.lane.fingerprint.parts import exact_parts
from forkprobe.lane.inputs import SIGNOFFS
from forkprobe.lane.load import validate
from forkprobe.lane.schema import Upgrade
from forkprobe.lane.surroundings import git_files_read
from forkprobe.lane.tree import OUTPUT_MARK, list_files
from forkprobe.output.store import EVIDENCE, JOURNAL, REPORTS
from forkprobe.probing.target import Target, TargetFiles, file_state
from forkprobe.sandbox.containment import best_available
from forkprobe.sandbox.environment import search_path

_BY_PRODUCTS = (
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".forkprobe.lock",
    JOURNAL,
)


class Keys:
    """Makes targets' keys. It reads each file once, so make a new one to learn whether any has changed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._state = cache(file_state)

    def of(self, target: Target) -> str:
        """The key of one target."""
        return key_of(self.covered(target))

    def covered(self, target: Target) -> dict[str, object]:
        """All that the target's key is a digest of."""
        files = TargetFiles(target)
        # A candidate has its `upgrade` applied by now, and a baseline never runs it.
        unused = {"name": None, "version": "", "upgrade": Upgrade()}
        lane = as_probed(target.source.lane).model_copy(update=unused)
        covered: dict[str, object] = {
            "lane": exact_parts(lane, files.inputs),
            "secrets": sorted(files.secrets),
            "outside": {str(path): state for path, state in target.files.outside.items()},
            "checkout": [files.inputs.executable, files.inputs.doubts, files.inputs.lacks_repository],
            "installed": files.inputs.installed,
            "build": target.info.model_dump(),
            "harness": self._harness,
        }
        if self._options.probes:  # forkprobe's own never ask which lane this is.
            covered["name"] = target.source.name
        with suppress(InputError):  # Without its preparation a lane has only unknown results.
            if preparation := preparation_of(target.source, files.inputs):
                covered["preparation"] = preparation.name
        if lane.sdk.python and target.sdk:
            records = target.sdk.package.parent.glob("*.dist-info/RECORD")
            covered["packages"] = {record.parent.name: self._state(record) for record in records}
        if own_code(lane, files.inputs):
            covered["files"] = self._files(files.inputs.files, files.inputs.lane_file.parent)
            in_git = git_files_read(lane, files.inputs)
            covered["git"] = {place: self._state(path) for place, path in in_git.items()}
            covered["links"] = files.inputs.links
            covered["programs"] = self._programs
        return covered

    @cached_property
    def _harness(self) -> list[object]:
        options = self._options
        folders = (Path(__file__).parents[1], probes_folder(), *options.probes)
        code = [self._files(source_files(folder), None) for folder in folders]
        return [code, sys.version, best_available(), options.repeat, options.patience]

    @cached_property
    def _programs(self) -> dict[str, int]:
        """The size of each program on PATH. A guard that loses its `jq` lets everything through."""
        sizes: dict[str, int] = {}
        for folder in search_path():
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in (entry for entry in entries if entry.is_file()):
                    sizes.setdefault(entry.name, entry.stat().st_size)
        return sizes

    def _files(self, files: Mapping[str, Path], lanes_folder: Path | None) -> dict[str, str | None]:
        return {
            place: self._state(path)
            for place, path in files.items()
            if not _is_by_product(place, path) and not (lanes_folder and _is_paperwork(path, lanes_folder))
        }


def key_of(covered: Mapping[str, object]) -> str:
    """The key that stands for what `Keys.covered` gave."""
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()


def source_files(folder: Path) -> dict[str, Path]:
    """The files of a folder of code, without caches."""
    return list_files(folder, exclude=_BY_PRODUCTS)


def _is_by_product(place: str, path: Path) -> bool:
    """Files that change by themselves. Of git's, the one that names the branch counts: hooks read it."""
    *folders, name = place.split("/")
    if name in REPORTS:
        return (path.parent / EVIDENCE / OUTPUT_MARK).exists()
    is_history = ".git" in folders and (folders[-1], name) != (".git", "HEAD")
    return is_history or any(part in _BY_PRODUCTS for part in (*folders, name))


def _is_paperwork(path: Path, lanes_folder: Path) -> bool:
    """A project often holds its lane files and sign-offs, and a change to one is none to the other lanes."""
    if path.parent != lanes_folder:
        return path.parent == lanes_folder / SIGNOFFS
    try:
        return path.suffix.lower() in (".yaml", ".yml") and bool(validate(read_document(path)))
    except InputError:
        return False
