"""What a trial is run on: one lane on one build."""

import hashlib
import pickle
import time
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import Field

from forkprobe.builds.preparations import preparation_of
from forkprobe.builds.resolve import Build
from forkprobe.builds.sdks import Sdk
from forkprobe.builds.typescript_sdks import TypescriptSdk
from forkprobe.evidence.observation import BuildInfo, Record, Role
from forkprobe.lane.config.bash_sandbox import names_bash_sandbox
from forkprobe.lane.fingerprint.coverage import covered_files, may_reach_outside
from forkprobe.lane.fingerprint.kinds import Covered
from forkprobe.lane.fingerprint.parts import outside_files
from forkprobe.lane.gathering import watched_files
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.secrets import lane_secrets


class LaneCopy(Record):
    """One lane's files in a snapshot. A file lists them, so that a plan stays small enough to send."""

    listing: Path
    """Its paths are relative to its folder, so the snapshot can move to another machine."""
    outside: dict[Path, str | None]
    """The state of each file that the lane names by absolute path. A trial uses these where they are."""
    originals: dict[Path, str | None] = {}
    """The state of each file in the snapshot whose original a program may read instead."""

    watched: list[Path] | None = None
    """The files that `watch` matched, if a program may read one that appears there."""

    taken_at: int = Field(default_factory=time.time_ns)
    """In nanoseconds, by the clock of the machine that has the snapshot."""

    @classmethod
    def write(cls, listing: Path, inputs: Inputs, outside: dict[Path, str | None]) -> "LaneCopy":
        """List these inputs, whose files lie under the listing's folder."""
        root = f"{listing.parent}/"
        files = {place: str(path).removeprefix(root) for place, path in inputs.files.items()}
        paths = {"files": files, "lane_file": str(inputs.lane_file).removeprefix(root)}
        listing.write_bytes(pickle.dumps(vars(inputs) | paths))
        _read_listing.cache_clear()
        return cls(listing=listing, outside=outside)

    def inputs(self) -> Inputs:
        """The lane's inputs, with the copies in place of its files."""
        return _read_listing(self.listing)

    def changed_outside(self) -> list[str]:
        """The files outside the snapshot that are no longer as they were when it was taken."""
        states = self.originals | self.outside
        return [str(path) for path, state in states.items() if file_state(path) != state]


@lru_cache(maxsize=2)
def _read_listing(listing: Path) -> Inputs:
    fields = pickle.loads(listing.read_bytes())
    root = listing.parent
    files = {place: root / path for place, path in fields["files"].items()}
    return Inputs(**fields | {"files": files, "lane_file": root / fields["lane_file"]})


def file_state(path: Path) -> str | None:
    """A file's execute bit and digest, or None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return f"{path.stat().st_mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError:
        return None


class Target(Record):
    """One lane on one build, as its baseline or its candidate."""

    source: LaneFile
    """For a candidate, with the lane's `upgrade` applied."""
    files: LaneCopy
    role: Role
    build: Build
    sdk: Sdk | None = None
    obstacle: str | None = None
    """Why nothing may be launched."""
    typescript_sdk: TypescriptSdk | None = None

    @property
    def info(self) -> BuildInfo:
        """What a stored run records of the build."""
        sdk_version = self.sdk.version if self.sdk else None
        return BuildInfo(version=self.build.version, sha256=self.build.sha256, sdk_version=sdk_version)

    def changed_outside(self) -> list[str]:
        """The files outside the snapshot that have changed, gone or appeared since it was taken."""
        now = outside_files(self.source.lane, self.files.inputs())
        return [*self.changed_known(), *(str(path) for path in now if path not in self.files.outside)]

    def changed_known(self) -> list[str]:
        """Those that can be found without following the lane's scripts again."""
        before = self.files.watched
        appeared = {*watched_files(self.source)} - {*before} if before is not None else ()
        return [*self.files.changed_outside(), *sorted(map(str, appeared))]


class TargetFiles:
    """What every trial of a target needs from the lane's files."""

    def __init__(self, target: Target) -> None:
        self.inputs: Inputs = target.files.inputs()
        self.outside: list[Path] = list(target.files.outside)
        self.secrets: set[str] = lane_secrets(target.source.lane, self.inputs)
        self.names_bash_sandbox: bool = names_bash_sandbox(target.source.lane, self.inputs)
        self._source = target.source

    @cached_property
    def prepared(self) -> list[str]:
        """The project's folders and files that the lane's `prepare` made, in place of the clone's own."""
        made = preparation_of(self._source, self.inputs)
        places = [*made.folders, *made.changed] if made else []
        return [place.removeprefix(f"{WORKSPACE}/") for place in places]

    @cached_property
    def covered(self) -> dict[str, Covered]:
        """The files that the fingerprint covers."""
        return covered_files(self._source.lane, self.inputs)

    @cached_property
    def reaches_outside(self) -> bool:
        """Whether a file that appears outside the project could come to be covered."""
        return may_reach_outside(self._source.lane, self.inputs, self.covered)
