"""What is stored of a lane's run: observations, never verdicts, so that it is always judged afresh."""

from pydantic import JsonValue

from forkprobe.evidence.observation import BuildInfo, Record, Role, TrialResult
from forkprobe.lane.fingerprint.used_files import NOT_EMPTY, PRESENT
from forkprobe.lane.schema import Lane
from forkprobe.verdict.findings import Reuse

MISSING_SHARD = "harness.shard"
"""The boundary under which a shard that has not been merged in holds its lanes."""

EDITION = 2
"""Counts the releases that made a lane owe more. A stored run is judged by what its own edition owed."""


class Maker(Record):
    """The forkprobe that made a run."""

    version: str
    commit: str | None = None
    """Known for a git checkout, and for an install from a repository. It ends in `-dirty` after an edit."""


class Shard(Record):
    """One of the parts into which `--shard` splits a run."""

    number: int
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Absent(Record):
    """A probe that fell to another shard."""

    shard: Shard
    role: Role
    probe: str
    boundaries: list[str]

    def is_met_by(self, trial: TrialResult) -> bool:
        """Whether this trial is the one that was absent."""
        is_same = (trial.role, trial.probe) == (self.role, self.probe)
        return is_same and {*self.boundaries} <= {*trial.boundaries}


class LaneRun(Record):
    """One lane's trials, with what they ran on."""

    name: str
    file: str
    """The lane file, as the user named it."""
    lane: Lane
    """With its secrets blanked."""
    fingerprint: str
    parts: dict[str, str]
    """What the fingerprint is made of."""
    edition: int = 1
    """The `EDITION` of the release that made the run."""
    made_by: tuple[Maker, ...] = ()
    """Several for a run that was merged from different ones, and none for one of an early release."""
    not_probed: list[str] = []
    """Configuration that was left out of every trial."""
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
    flags: tuple[str, ...] = ()
    """Any others that it takes to repeat the run."""
    trials: list[TrialResult] = []
    absent: list[Absent] = []
    reused: list[Reuse] = []
    remedies: list["RemedyRun"] = []
    why_no_remedy: str | None = None
    """Why none was tried, where some bore on the lane's failures."""

    @property
    def evidence(self) -> list[str]:
        """Every file that the run refers to, those of its remedies included."""
        own = [path for trial in self.trials for path in trial.evidence]
        return own + [path for remedy in self.remedies for path in remedy.evidence]

    @property
    def used_files(self) -> dict[str, str | None]:
        """What the lane's own code was seen to use beyond the fingerprint, in any trial."""
        noted = (pair for trial in self.trials for pair in trial.used_files.items())
        # The last one stays, and a digest says the most.
        return dict(sorted(noted, key=lambda pair: (pair[1] != PRESENT, pair[1] != NOT_EMPTY)))

    def trials_of(self, role: Role) -> list[TrialResult]:
        """The trials that speak for one build, with a problem for each that fell to a missing shard."""
        wanted = "candidate" if self.baseline_is_candidate else role
        return [trial for trial in [*self.trials, *self._stand_ins()] if trial.role == wanted]

    def _stand_ins(self) -> list[TrialResult]:
        """A problem for each absent probe, and one that holds the lane even if all are the baseline's."""
        shards = sorted({absent.shard for absent in self.absent}, key=lambda shard: (shard.of, shard.number))
        if not shards:
            return []
        names = ", ".join(map(str, shards))
        problem = f"shards {names} are missing" if len(shards) > 1 else f"shard {names} is missing"
        hold = Absent(shard=shards[0], role="candidate", probe=MISSING_SHARD, boundaries=[MISSING_SHARD])
        return [
            TrialResult(lane=self.name, problem=problem, **absent.model_dump(exclude={"shard"}))
            for absent in [*self.absent, hold]
        ]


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
        """Every file that the remedy refers to."""
        return [*self.run.evidence, *filter(None, [self.patch_file])]
