"""Gets a plan's trials: from the result cache where it has them, and by probing where it does not."""

from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

from forkprobe.engine import results
from forkprobe.engine.keys import Keys
from forkprobe.engine.plan import LOST, Plan, label
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store
from forkprobe.probing.target import Target
from forkprobe.verdict.findings import Reuse
from forkprobe.verdict.judge import judge_build
from forkprobe.verdict.runs import LaneRun


class Progress(Protocol):
    def expect(self, trials: int) -> None: ...

    def advance(self, result: TrialResult) -> None: ...


@dataclass
class _Share:
    """One target's part of a run."""

    target: Target
    key: str | None
    """None if its results are neither to be taken from the cache nor put there."""
    cached: results.Index | None = None
    trials: list[TrialResult] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return bool(self.cached and self.cached.is_complete)


def obtain(plan: Plan, store: Store, progress: Progress | None = None) -> list[LaneRun]:
    """Each lane with its trials, whose evidence is in `store`."""
    if plan.options.shard or plan.options.tx:
        return _spread(plan, store, progress)
    keys = Keys(plan.options)
    shares = [_recall(target, plan, keys, store) for target in plan.targets]
    if pending := [share for share in shares if not share.is_done]:
        _probe(pending, plan, store, progress)
    return [_assemble(run, [s for s in shares if s.target.source.name == run.name]) for run in plan.runs]


def _spread(plan: Plan, store: Store, progress: Progress | None) -> list[LaneRun]:
    """Never cached: a shard is partial, and a key says nothing of a remote worker's machine."""
    from forkprobe.engine import fleet, runner, shards

    if plan.options.shard:
        plan = shards.narrow(plan, plan.options.shard)
    return (fleet.play if plan.options.tx else runner.play)(plan, store, progress)


def _recall(target: Target, plan: Plan, keys: Keys, store: Store) -> _Share:
    if plan.options.only or target.obstacle:
        return _Share(target, None)
    key = keys.of(target)
    if not plan.options.cache:
        # An entry that is there is replaced, or the next run would bring back what this one disproved.
        return _Share(target, key if results.entry_path(key).exists() else None)
    entry = results.load(key)
    if entry is None:
        return _Share(target, key)
    owner = {"lane": target.source.name, "role": target.role}
    trials = [store.add_trial(trial.model_copy(update=owner), files) for trial, files in entry.payloads()]
    return _Share(target, key, entry.index, trials)


def _probe(shares: list[_Share], plan: Plan, store: Store, progress: Progress | None) -> None:
    from forkprobe.engine.runner import play  # It imports pytest, which takes longer than a whole rerun.

    settled = {label(share.target): sorted({trial.probe for trial in share.trials}) for share in shares}
    rest = plan.model_copy(update={"targets": [share.target for share in shares], "settled": settled})
    runs = {run.name: run for run in play(rest, store, progress)}
    keys = Keys(plan.options)
    for share in shares:
        target = share.target
        share.trials += [trial for trial in runs[target.source.name].trials if trial.role == target.role]
        kept = settled_trials(target, share.trials)
        # If a file was edited meanwhile, nobody knows which version each trial saw.
        if share.key and share.key == keys.of(target):
            index = results.Index(
                key=share.key,
                probed_on=share.cached.probed_on if share.cached and share.cached.trials else date.today(),
                is_complete=bool(kept) and len(kept) == len(share.trials),
                trials=kept,
            )
            results.save(index, store.folder)
        if plan.options.repeat > 1 and len(kept) < len(share.trials):
            # Repeats that disagree disprove the pass of a single run.
            once = Keys(plan.options.model_copy(update={"repeat": 1})).of(target)
            results.entry_path(once).unlink(missing_ok=True)


def settled_trials(target: Target, trials: list[TrialResult]) -> list[TrialResult]:
    """The trials that had no part in an unknown. The inventory is exempt: only an edit can settle it."""
    findings = judge_build(target.source.lane, trials)
    unknown = {
        f.boundary for f in findings if f.status == "unknown" and not f.boundary.startswith("inventory.")
    }
    if LOST in unknown:
        return []
    unsettled = {
        trial.probe
        for trial in trials
        if trial.problem or unknown & {*trial.boundaries} or any(s.state == "unknown" for s in trial.roster)
    }
    return [trial for trial in trials if trial.probe not in unsettled]


def _assemble(run: LaneRun, shares: list[_Share]) -> LaneRun:
    trials = [trial for share in shares for trial in share.trials]
    trials.sort(key=lambda trial: (trial.role, trial.probe, trial.repeat))
    reused = [
        Reuse(role=s.target.role, trials=len(s.cached.trials), of=len(s.trials), probed_on=s.cached.probed_on)
        for s in shares
        if s.cached and s.cached.trials
    ]
    return run.model_copy(update={"trials": trials, "reused": reused})
