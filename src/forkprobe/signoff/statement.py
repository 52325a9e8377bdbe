"""A sign-off: an in-toto Statement v1 about a lane's configuration and a build."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from forkprobe.evidence.observation import Record
from forkprobe.lane.fingerprint.coverage import RULES
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETTINGS
from forkprobe.lane.fingerprint.parts import KEY, file_parts, key_parts, named_files
from forkprobe.lane.inputs import SIGNOFF_SUFFIX, SIGNOFFS, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane, Waiver
from forkprobe.text import slug

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:forkprobe:sign-off:v1"
BUILD = "build"

Parts = dict[str, dict[str, str]]
"""The digests that make a fingerprint, under the words by which an owner knows them."""

_KEY_KINDS = {
    **dict.fromkeys(("args", "env", "upgrade", "permission_mode", "trusted"), SETTINGS),
    **dict.fromkeys(("surface", "command", "sdk", "prompt", "job", "job_values", "job_facts"), ENTRY_POINT),
    **dict.fromkeys(("consumer", "output_format", "job_gate"), CONSUMER),
    **dict.fromkeys(("version", "job_action"), BUILD),
}


class SignedBuild(Record):
    """A build, as a sign-off names it."""

    version: str
    sha256: str | None = None
    """None for a rollback version that was not probed."""
    published: bool = False
    """It was asked for by number, so that number names it on every platform."""
    bundled_with: str | None = None
    """The SDK release whose own build it is."""
    sdk_version: str | None = None


class Configuration(Record):
    """The lane's keys and files, as they were probed."""

    fingerprint: str
    parts: Parts
    promoted_keys: Parts
    """The lane's keys once `upgrade` is folded into `args` and `env`."""
    rules: int = 1
    """The edition of the rules that chose its files."""
    used_files: dict[str, str | None] = {}
    """The digest of each other file that the lane's code was seen to use. None for one that it missed."""


class Rollback(Record):
    """What to return to, and who does it."""

    owner: str | None
    version: str
    """As the lane file had it. So were `args` and `env`."""
    args: list[str]
    env: dict[str, str]
    build: SignedBuild


class Evidence(Record):
    """The stored run that a sign-off rests on."""

    folder: str
    """Where the run was, relative to the lane file."""
    seal: str
    files: dict[str, str]


class SignOff(Record):
    """What an owner signs: the statement's predicate."""

    lane: str
    owner: str
    decision: Literal["accept-forks", "retain-non-fork"]
    signed_on: date
    depths: list[int]
    containment: str
    compared_with_baseline: bool
    """Without a baseline, nothing was checked for widening."""
    waivers: list[Waiver]
    """Those that the decision relies on."""
    build: SignedBuild
    rollback: Rollback
    configuration: Configuration
    evidence: Evidence


class Subject(Record):
    """Something that the statement is about, known by its digest."""

    name: str
    digest: dict[str, str]


class Statement(Record):
    """The signed file."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    type: str = Field(default=STATEMENT_TYPE, alias="_type")
    subject: list[Subject]
    predicate_type: str = Field(default=PREDICATE_TYPE, alias="predicateType")
    predicate: SignOff


def statement_path(source: LaneFile, folder: Path | None = None) -> Path:
    """Where the lane's sign-off is kept."""
    return (folder or source.path.parent / SIGNOFFS) / f"{slug(source.name)}{SIGNOFF_SUFFIX}"


def lane_parts(lane: Lane, inputs: Inputs | None = None, rules: int = RULES) -> Parts:
    """The digests of the lane's keys and, given `inputs`, of its files."""
    parts: Parts = {}
    for key, value in key_parts(lane, rules).items():
        parts.setdefault(_KEY_KINDS.get(key.removeprefix(KEY), "lane"), {})[key] = value
    files = named_files(lane, inputs, rules) if inputs else {}
    for place, value in file_parts(files).items():
        parts.setdefault(files[place].kind, {})[place] = value
    return parts
