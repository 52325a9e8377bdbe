"""The one function through which a command gets a plan's trials."""

from collections.abc import Callable, Sequence

from forkprobe.engine.plan import Plan
from forkprobe.engine.reuse import ResultCache
from forkprobe.engine.specs import Progress
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store
from forkprobe.verdict.runs import LaneRun


def run_plan(
    plan: Plan,
    store: Store,
    progress: Progress | None = None,
    plugins: Sequence[object] = (),
    say: Callable[[str], None] = lambda line: None,
) -> list[LaneRun]:
    """Each lane with its trials, whose evidence is in `store`. Those that the cache lacks are run.

    `plugins` join this process's pytest session, so they see the trials only with one job. `say` is told
    why each target is not taken from the cache.
    """
    if plan.options.shard:
        from forkprobe.engine.shards import narrow

        plan = narrow(plan, plan.options.shard)
    cache = ResultCache(plan, store)
    trials = cache.trials()
    if (rest := cache.remaining_plan()).targets:
        from forkprobe.engine.execution import execute  # Importing pytest takes longer than a whole rerun.

        for line in cache.miss_lines():
            say(line)
        trials += execute(rest, store, progress, plugins)
        cache.save(trials)
    return [run.model_copy(update={"reused": cache.reused(run.name)}) for run in with_trials(plan, trials)]


def with_trials(plan: Plan, trials: Sequence[TrialResult]) -> list[LaneRun]:
    """The plan's runs, each with its own trials, in an order that does not depend on where they ran."""
    ordered = sorted(trials, key=lambda trial: (trial.role, trial.probe, trial.repeat))
    return [
        run.model_copy(update={"trials": [t for t in ordered if t.lane == run.name]}) for run in plan.runs
    ]
