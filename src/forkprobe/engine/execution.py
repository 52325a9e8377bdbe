"""Has pytest run a plan's trials: in this process for one job, and otherwise on pytest-xdist's nodes."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pytest

from forkprobe.engine.collector import Collector, Errors
from forkprobe.engine.node import pytest_arguments
from forkprobe.engine.plan import Plan
from forkprobe.engine.scheduler import Scheduler
from forkprobe.engine.specs import Progress, TrialSpec
from forkprobe.errors import HarnessError, InputError
from forkprobe.evidence.observation import TrialResult
from forkprobe.lane.load import LaneFile
from forkprobe.output.store import Store

_MANY_TYPES = 10


def execute(
    plan: Plan, store: Store, progress: Progress | None = None, plugins: Sequence[object] = ()
) -> list[TrialResult]:
    """Every trial of the plan, with its evidence in `store`. One that gave no result has a problem.

    When xdist loses a node, the others finish their trials, and a new session takes the rest.
    """
    plan = plan.model_copy(update={"shares_launches": not (plan.options.tx or plan.options.attended)})
    collector = Collector(plan, store, progress)
    jobs = plan.options.jobs or _cores() + spare_nodes([target.source for target in plan.targets])
    if plan.options.tx:
        from forkprobe.engine.machines import Machines

        Machines(plan, list_trials(plan), collector).run(partial(_run_nodes, plan, collector, 1))
    elif jobs == 1:
        _run_pytest(plan, collector, *plugins)
    else:
        while _run_nodes(plan, collector, jobs) and collector.waiting():
            pass
        if collector.expected is None:
            raise HarnessError("the probes could not be run: a process ended while it loaded them")
    return collector.trials()


def list_trials(plan: Plan) -> dict[str, TrialSpec]:
    """The trials that the plan calls for, by test id. None is run."""
    listing = _Listing(plan)
    _run_pytest(plan, listing)
    return listing.specs


class _Listing(Errors):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.specs: dict[str, TrialSpec] = {}
        self._plan = plan

    def pytest_configure(self, config: pytest.Config) -> None:
        from forkprobe.engine.trials import Trials

        self._trials = Trials.join(config, self._plan)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.specs = self._trials.specs(session.items)
        return True


def _run_nodes(plan: Plan, collector: Collector, count: int, *plugins: object) -> bool:
    """Run one session on xdist's nodes. Returns whether it settled any trial."""
    before = len(collector.results)
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as folder:
        flags = [f"--numprocesses={count}", "--max-worker-restart=0", f"--basetemp={folder}/pytest"]
        _run_pytest(plan, collector, Scheduler(collector), *plugins, flags=flags)
    return len(collector.results) > before


def _run_pytest(plan: Plan, errors: Errors, *plugins: object, flags: Sequence[str] = ()) -> None:
    with _own_environment():
        status = pytest.main([*pytest_arguments(plan), *flags], plugins=[errors, *plugins])
    if errors.fatal:
        raise errors.fatal
    if errors.errors:
        own = plan.options.probes and status != pytest.ExitCode.INTERNAL_ERROR
        raise (InputError if own else HarnessError)("the probes could not be run:\n" + errors.errors[0])
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if status == pytest.ExitCode.USAGE_ERROR:
        raise HarnessError(f"pytest ended with {status!r}")


def spare_nodes(sources: Sequence[LaneFile]) -> int:
    """Some trials mostly wait, and would leave a core idle. More do with a person.

    With many agent types, the trial that starts each of them ends last, and every other one slows it.
    """
    if all(source.lane.approval_destination == "person" for source in sources):
        return 3
    return 1 if all(_count_agent_files(source) >= _MANY_TYPES for source in sources) else 2


def _count_agent_files(source: LaneFile) -> int:
    project = source.lane.project
    return len([*source.resolve(project).glob(".claude/agents/**/*.md")]) if project else 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _own_environment() -> Iterator[None]:
    """Ignore the user's pytest variables, and let no module in the current folder load in a node."""
    before = {
        name: os.environ.pop(name, None) for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTHONSAFEPATH")
    }
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTHONSAFEPATH"]
        os.environ.update({name: value for name, value in before.items() if value is not None})
