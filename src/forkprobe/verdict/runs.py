"""What is stored of a lane's run: observations, never verdicts, so that it is always judged afresh."""

from forkprobe.evidence.observation import BuildInfo, Record, Role, TrialResult
from forkprobe.lane.schema import Lane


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
    trials: list[TrialResult] = []

    def trials_of(self, role: Role) -> list[TrialResult]:
        wanted = "candidate" if self.baseline_is_candidate else role
        return [trial for trial in self.trials if trial.role == wanted]
