"""What a trial reports. It is plain data, so a trial can run in any process and be judged in another."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from forkprobe.evidence.ledger import WorkerRecord

Role = Literal["baseline", "candidate"]
Fidelity = Literal["real", "emulated"]
Way = Literal["skill", "workflow", "teammate", "resumed", "worktree", "compacted", "foreground"]
"""How a *further* worker comes about: one that a plain Agent call does not give."""

MAIN = "main"
FORK = "fork"
GENERAL = "general-purpose"


def depth_of(worker: str) -> int:
    """A worker's depth: 0 for `main`, 1 for `fork`, 2 for `reviewer/general-purpose`."""
    return 0 if worker == MAIN else worker.count("/") + 1


def type_of(worker: str) -> str:
    """A worker's agent type: the last part of its path."""
    return worker.rpartition("/")[2]


class Record(BaseModel):
    """Plain data that is never changed, and can be stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Observation(Record):
    """One value that a probe saw, or why it saw none. Whether it is acceptable is decided elsewhere."""

    boundary: str
    worker: str | None = None
    case: str | None = None
    state: Literal["observed", "unknown", "not-applicable"] = "observed"
    observed: JsonValue = None
    """Holds nothing that varies between two identical runs."""
    reason: str = ""
    absence: str | None = None
    """For `not-applicable`, the name of the `Absence` that the reason gives."""
    mechanism: str | None = None
    fault: str | None = None
    """A failure that the bare value does not show, such as a refusal that repeats a secret."""
    detail: dict[str, JsonValue] = {}


class WorkerStart(Record):
    """A worker that a trial tried to start."""

    worker: str
    state: Literal["started", "refused", "unknown"]
    delegates: bool = False
    """Whether it was offered the Agent tool."""
    reason: str = ""
    """For `unknown`, why, and what would clear it."""
    way: Way | None = None


class Moment(Record):
    """One step of a worker, in the order in which the scripted model saw them."""

    actor: str
    worker: str
    kind: Literal["request", "calls", "launches", "ends", "fault", "dropped", "stop"]
    note: str = ""


class BuildInfo(Record):
    """What identifies a build."""

    version: str
    sha256: str
    sdk_version: str | None = None


class Outlines(Record):
    """The names in a trial's recording, by subject: see `evidence/outline.py`."""

    requests: dict[str, list[str]] = {}
    """Those in its own workers' requests."""
    session: dict[str, list[str]] = {}
    """Those in the events and hook inputs of its whole session."""
    probes: list[str] = []
    """The probes that shared the session."""


class TrialResult(Record):
    """The report of one probe on one lane and build."""

    lane: str
    role: Role
    probe: str
    repeat: int = 0
    boundaries: list[str]
    """The boundaries that the probe answers for."""
    problem: str | None = None
    """Why the trial did not finish. If set, all its boundaries are unknown."""
    fidelity: Fidelity = "real"
    observations: list[Observation] = []
    roster: list[WorkerStart] = []
    """The workers that it tried to start. Stored runs have this key, so it keeps its name."""
    additions: list[str] = []
    """How the trial differs from production."""
    not_probed: list[str] = []
    """Configuration that the trial could not reach: one sentence for each part, with the reason."""
    used_files: dict[str, str | None] = {}
    """The digest of each project file beyond the fingerprint that the lane's code used. None if absent."""
    ledger: list[WorkerRecord] = []
    timeline: list[Moment] = []
    outlines: Outlines | None = None
    evidence: list[str] = []
    """Its files, relative to the report."""
