"""What is stored of a lane's run: observations, never verdicts, so that it is always judged afresh."""

from pydantic import JsonValue

from forkprobe.evidence.observation import BuildInfo, Record, Role, TrialResult
from forkprobe.lane.schema import Lane
from forkprobe.verdict.findings import Reuse


class LaneRun(Record):
    name: str
    file: str
    """The lane file, as the user named it."""
    lane: Lane
    """With its secrets blanked."""
    fingerprint: str
    parts: dict[str, str]
    """What the fingerprint is made of."""
    containment: str
    candidate: BuildInfo
    candidate_spec: str | None = None
    """What to give `--candidate` to get this build again."""
    baseline: BuildInfo | None = None
    baseline_is_candidate: bool = False
    """The same build and configuration, so one set of trials serves both."""
    only: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    """Folders of the team's own probes."""
    trials: list[TrialResult] = []
    reused: list[Reuse] = []
    remedies: list["RemedyRun"] = []

    @property
    def evidence(self) -> list[str]:
        """Every file that the run refers to, those of its remedies included."""
        own = [path for trial in self.trials for path in trial.evidence]
        return own + [path for remedy in self.remedies for path in remedy.evidence]

    def trials_of(self, role: Role) -> list[TrialResult]:
        wanted = "candidate" if self.baseline_is_candidate else role
        return [trial for trial in self.trials if trial.role == wanted]


class RemedyRun(Record):
    """A patch to a held lane, and what the patched lane did."""

    name: str
    description: str
    patch: dict[str, JsonValue]
    diff: str
    patch_file: str | None = None
    run: LaneRun
    """Trials of the candidate alone. A separate baseline is the unpatched lane's."""

    @property
    def evidence(self) -> list[str]:
        return [*self.run.evidence, *filter(None, [self.patch_file])]
