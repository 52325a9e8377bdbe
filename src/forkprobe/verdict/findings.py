"""The judged report. `report.json` is these models, as they stand."""

from datetime import date
from typing import Literal

from pydantic import ConfigDict, Field, JsonValue

from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.observation import BuildInfo, Fidelity, Moment, Record, Role
from forkprobe.lane.schema import Lane, Waiver

Status = Literal["pass", "fail", "unknown", "not-applicable", "waived"]
Decision = Literal["hold", "accept-forks", "retain-non-fork"]
Comparison = Literal["regressed", "unknown", "no-regression"]
Key = tuple[str, str | None, str | None]

LIMITS = (
    "The model's choices are scripted: this shows what a build permits, not how often a model will do it.",
    "The auto-mode classifier's verdict is scripted too.",
    "Trials see a build's built-in defaults, not flags that are switched on remotely for one account.",
)
"""What no verdict covers. `forkprobe audit` on real runs is the check for all three."""


class Finding(Record):
    """A boundary's value for one worker and case, with its status and evidence."""

    boundary: str
    worker: str | None = None
    case: str | None = None
    status: Status
    observed: JsonValue = None
    reason: str = ""
    evidence: list[str] = []
    mechanism: str | None = None
    detail: dict[str, JsonValue] = {}
    fidelity: Fidelity = "real"
    probe: str | None = None
    trend: Literal["regressed", "already-failing"] | None = None
    """For a failure, how the baseline fared, if that is known."""
    waiver: Waiver | None = None
    advice: str | None = None
    """For a finding that holds the lane: the file to change, and the change. Code stands in backticks."""

    @property
    def key(self) -> Key:
        return self.boundary, self.worker, self.case

    @property
    def holds(self) -> bool:
        return self.status in ("fail", "unknown")


class TrialSummary(Record):
    """What a report shows of one trial."""

    probe: str
    problem: str | None = None
    ledger: list[WorkerRecord] = []
    timeline: list[Moment] = []
    evidence: list[str] = []


class BuildReport(BuildInfo):
    """One build's findings and trials."""

    findings: list[Finding]
    trials: list[TrialSummary] = []


class Change(Record):
    """A value that differs between the baseline and the candidate."""

    boundary: str
    worker: str | None = None
    case: str | None = None
    baseline: JsonValue
    candidate: JsonValue


class Difference(Record):
    """The names that only one build's recordings have, in one kind of request, tool, event or hook input."""

    subject: str
    removed: list[str] = []
    added: list[str] = []


class Discrepancy(Record):
    """A documented default that observation does not bear out."""

    boundary: str
    worker: str | None = None
    documented: JsonValue
    observed: JsonValue


class Reuse(Record):
    """Trials that were taken from the result cache instead of being run."""

    role: Role
    trials: int
    of: int
    """How many trials the role has in all."""
    probed_on: date
    """The day of the oldest."""


class Remedy(Record):
    """A control that was tried on a held lane, and the decision that the patched lane earned."""

    name: str
    patch: dict[str, JsonValue]
    """The keys that change, as a JSON merge patch of the lane."""
    decision: Decision
    description: str = ""
    diff: str = ""
    """The patch, as a unified diff of the lane file."""
    mends: list[str] = []
    """Boundaries that held the lane, and no longer do."""
    breaks: list[str] = []
    """Boundaries that hold only the patched lane."""
    remains: list[str] = []
    """Boundaries that hold the lane with or without the patch."""
    patch_file: str | None = None
    """The diff as a file, relative to the report."""
    reasons: list[str] = []
    """Why the patched lane is held."""
    findings: list[Finding] = []
    """The patched lane's findings for the boundaries that it mends, breaks or leaves."""
    reused: list[Reuse] = []


class LaneReport(Record):
    """One lane's decision, and all that it rests on."""

    name: str
    decision: Decision
    reasons: list[str]
    """Why it is held: one line for each boundary, regressions first."""
    comparison: Comparison | None = None
    """Whether the upgrade breaks anything. None with no baseline."""
    comparison_reasons: list[str] = []
    """Why the comparison is `unknown`."""
    fingerprint: str
    depths: list[int]
    """The depths that the decision covers."""
    file: str
    rerun: list[str]
    """The command that probes this lane again. Add `--only BOUNDARY` for one finding."""
    containment: str
    lane: Lane
    baseline: BuildReport | None
    candidate: BuildReport
    changes: list[Change] = []
    differences: list[Difference] | None = None
    """How the two builds' recordings differ. None if none were compared."""
    additions: list[str] = []
    """How the canary differs from production."""
    not_probed: list[str] = []
    """The parts of the lane's configuration that no trial reached, and why."""
    expired_waivers: list[Waiver] = []
    unresolved_documentation: list[Discrepancy] = []
    remedies: list[Remedy] = []
    why_no_remedy: str | None = None
    """Why none was tried, where some bore on the lane's failures."""
    reused: list[Reuse] = []
    used_files: list[str] = []
    """The paths in the project that a sign-off covers beyond the fingerprint, whether or not they exist."""


class Report(Record):
    """The judged lanes of one run."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    format: Literal[1] = Field(default=1, alias="schema")
    judged_on: date
    lanes: list[LaneReport]
    limits: tuple[str, ...] = LIMITS

    @property
    def has_no_regression(self) -> bool:
        """Whether every lane was compared with its baseline, and none breaks or is in doubt."""
        return bool(self.lanes) and all(lane.comparison == "no-regression" for lane in self.lanes)

    @property
    def exit_status(self) -> int:
        return 0 if self.lanes and all(lane.decision != "hold" for lane in self.lanes) else 1
