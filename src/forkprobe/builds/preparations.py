"""What a lane's `prepare` commands made: its entry in the cache, and how a trial gets it."""

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from forkprobe.builds.cache import cache_folder
from forkprobe.errors import InputError
from forkprobe.evidence.observation import Record
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane
from forkprobe.sandbox.files import Sandbox, naming_full_disk
from forkprobe.sandbox.package_managers import OFFLINE, is_manifest, is_package_setting

RECORD, FILES = "preparation.json", "files"
PACKAGE_FOLDERS = ("node_modules", ".venv", "venv")
_NEVER_A_SOURCE = re.compile(rf"/(\.git|__pycache__|{'|'.join(map(re.escape, PACKAGE_FOLDERS))})(/|$)")


class Preparation(Record):
    """The record of one run of a lane's `prepare` commands. Places are paths within a sandbox."""

    name: str
    """Its folder, within that of all preparations. Each run has a new one."""
    lane_file: Path
    root: str
    """The sandbox in which it was made."""
    registries: dict[str, str]
    """The variables that named its registries. Package managers look in their caches by these."""
    read: list[str]
    listed: list[str]
    """The folders whose entries the commands asked for."""
    sources: dict[str, str]
    """What `sources_of` gave when it was made."""
    folders: list[str]
    """Caches and folders of packages, which are kept whole."""
    changed: list[str]
    """The other files that it made, changed or removed."""
    naming_root: list[str]
    """The scripts and links that have `root` in them, such as a virtual environment's."""

    @property
    def files(self) -> Path:
        """The stored files, by place."""
        return preparations_folder() / self.name / FILES

    @property
    def variables(self) -> dict[str, str]:
        """What makes package managers use their caches, and never the network."""
        return self.registries | OFFLINE

    def has(self, place: str) -> bool:
        """Whether the commands left something at this place."""
        return os.path.lexists(self.files / place)

    @naming_full_disk()
    def fill(self, sandbox: Sandbox, inputs: Inputs, *, overlaid: bool) -> dict[Path, Path]:
        """Copy in the lane's files, and the prepared ones in place of any that those replace.

        With `overlaid`, `folders` are not copied. Each is returned, with the stored one to mount there.
        """
        sandbox.fill(without(inputs, [*self.folders, *self.changed]))
        for place in filter(self.has, self.changed):
            (sandbox.root / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.files / place, sandbox.root / place, follow_symlinks=False)
        for place in self.folders:
            if overlaid:
                (sandbox.root / place).mkdir(parents=True)
            else:
                shutil.copytree(self.files / place, sandbox.root / place, symlinks=True)
        for place in self.naming_root:
            self._move_root(self.files / place, sandbox.root / place, sandbox.root)
        return {sandbox.root / place: self.files / place for place in self.folders if overlaid}

    def _move_root(self, stored: Path, copy: Path, root: Path) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        if stored.is_symlink():
            copy.symlink_to(str(stored.readlink()).replace(self.root, str(root)))
        else:
            copy.write_bytes(stored.read_bytes().replace(os.fsencode(self.root), os.fsencode(root)))
            shutil.copystat(stored, copy)


def preparations_folder() -> Path:
    """The folder of all preparations, within the cache."""
    return cache_folder() / "prepared"


def package_settings(lane: Lane) -> dict[str, str]:
    """The part of the lane's `env` that its `prepare` commands get."""
    return {name: value for name, value in lane.env.items() if is_package_setting(name)}


def commands_key(lane: Lane) -> str:
    """The folder for the preparations that these commands make on this kind of machine."""
    covered = [lane.prepare, package_settings(lane), platform.system(), platform.machine()]
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()[:32]


def without(inputs: Inputs, places: Iterable[str]) -> Inputs:
    """The inputs without what lies at or under these places."""
    gone = tuple(f"{place}/" for place in places)
    return replace(
        inputs,
        files={place: path for place, path in inputs.files.items() if not f"{place}/".startswith(gone)},
        links={place: to for place, to in inputs.links.items() if not f"{place}/".startswith(gone)},
    )


def sources_of(inputs: Inputs, read: Collection[str], listed: Collection[str]) -> dict[str, str]:
    """What a preparation rests on: a digest of each file that it read, and each name that it listed.

    Manifests count too, since a package manager would have read one that was not there yet.
    """
    sources, read, listed = {}, set(read), set(listed)
    for place, path in inputs.files.items():
        folder, _, name = place.rpartition("/")
        if _NEVER_A_SOURCE.search(place) or inputs.is_paperwork(path):
            continue
        if place in read or is_manifest(name):
            sources[place] = hashlib.sha256(path.read_bytes()).hexdigest()
        elif folder in listed:
            sources[place] = "listed"
    return sources


def stored_preparations(key: str = "*") -> list[Preparation]:
    """The preparations in the cache, newest first. A damaged one counts as missing."""
    found = []
    for path in sorted(preparations_folder().glob(f"{key}/*[0-9]/{RECORD}"), reverse=True):
        try:
            preparation = Preparation.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            continue
        found += [preparation] if all(map(preparation.has, preparation.folders)) else []
    return found


def preparation_of(source: LaneFile, inputs: Inputs) -> Preparation | None:
    """What the lane's `prepare` made of today's files. One that is missing or stale is an error."""
    if not source.lane.prepare:
        return None
    problem = "these commands have not been run on this machine"
    for preparation in stored_preparations(commands_key(source.lane)):
        then, now = preparation.sources, sources_of(inputs, preparation.read, preparation.listed)
        if then == now:
            return preparation
        if preparation.lane_file == source.folder / source.path.name:
            place = min(place for place in then | now if then.get(place) != now.get(place))
            problem = f"{place.partition('/')[2]} has changed since these commands were run"
    command = f"forkprobe prepare {shlex.quote(str(source.path))}"
    raise InputError(f"{source.path}: prepare: {problem}; run `{command}`, which uses the network")
