"""What a trial is run on: one lane on one build."""

from pathlib import Path

from forkprobe.builds.resolve import Build
from forkprobe.builds.sdks import Sdk
from forkprobe.evidence.observation import BuildInfo, Record, Role
from forkprobe.lane.fingerprint.parts import outside_files
from forkprobe.lane.inputs import Inputs, gather
from forkprobe.lane.load import LaneFile
from forkprobe.lane.secrets import lane_secrets


class Target(Record):
    source: LaneFile
    """For a candidate, with the lane's `upgrade` applied."""
    role: Role
    build: Build
    sdk: Sdk | None = None
    obstacle: str | None = None
    """Why nothing may be launched."""
    inputs: Inputs | None = None
    """On a machine that cannot see the lane's folder, the copies of its files."""

    @property
    def info(self) -> BuildInfo:
        sdk_version = self.sdk.version if self.sdk else None
        return BuildInfo(version=self.build.version, sha256=self.build.sha256, sdk_version=sdk_version)


class TargetFiles:
    """What every trial of a target needs from the lane's files."""

    def __init__(self, source: LaneFile, inputs: Inputs | None = None) -> None:
        self.inputs: Inputs = inputs or gather(source)
        self.outside: list[Path] = outside_files(source.lane, self.inputs)
        self.secrets: set[str] = lane_secrets(source.lane, self.inputs)
