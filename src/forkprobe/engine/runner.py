"""Has pytest play a plan, untouched by whatever pytest settings the current folder has."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from forkprobe.engine import crew, trials
from forkprobe.engine.collector import Collector, Mishaps
from forkprobe.engine.plan import Plan, probes_folder
from forkprobe.engine.reuse import Progress
from forkprobe.errors import HarnessError, InputError
from forkprobe.output.store import Store
from forkprobe.verdict.runs import LaneRun

_PLUGINS = ("forkprobe.plugin", "pytest_asyncio.plugin", "xdist.plugin")
_UNUSED = (
    "cacheprovider",
    "terminal",
    "junitxml",
    "doctest",
    "unittest",
    "pastebin",
    "stepwise",
    "faulthandler",
    "unraisableexception",
    "threadexception",
)


def play(
    plan: Plan, store: Store, progress: Progress | None = None, plugins: Sequence[object] = ()
) -> list[LaneRun]:
    """Run every trial of the plan, with its evidence going to `store`."""
    plan = plan.model_copy(update={"pools": True})
    collector = Collector(plan, store, progress)
    jobs = plan.options.jobs or _cores()
    if jobs > 1 and crew.CAN_FORK:
        jobs, plugins = 1, [*plugins, crew.Crew(collector, jobs)]
    run_pytest(plan, jobs, collector, *plugins)
    return collector.runs()


def survey(plan: Plan) -> list[trials.TrialSpec]:
    """The trials that the plan calls for. None is played."""
    surveyor = _Surveyor(plan)
    run_pytest(plan, 1, surveyor)
    return surveyor.trial_specs


def run_pytest(plan: Plan, jobs: int, mishaps: Mishaps, *plugins: object) -> None:
    with _without("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        status = pytest.main(_arguments(plan, jobs), plugins=[mishaps, _Registrar(plan), *plugins])
    if mishaps.system_error:
        raise HarnessError(f"the run could not go on: {mishaps.system_error}")
    if mishaps.errors:
        own = plan.options.probes and status != pytest.ExitCode.INTERNAL_ERROR
        raise (InputError if own else HarnessError)("the probes could not be run:\n" + mishaps.errors[0])
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise HarnessError(f"pytest ended with {status!r}")


class _Surveyor(Mishaps):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.trial_specs: list[trials.TrialSpec] = []
        self._plan = plan

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.trial_specs = list(trials.trial_specs(self._plan, session.items).values())
        return True


class _Registrar:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.register(trials.Trials(self._plan), trials.NAME)


def _arguments(plan: Plan, jobs: int) -> list[str]:
    own = [str(folder.resolve()) for folder in plan.options.probes]
    return [
        *(str(probes_folder()), *own),
        # So that a team's probes can import the modules beside them.
        *("--override-ini", f"pythonpath={shlex.join(own)}"),
        *("--config-file", str(Path(__file__).with_name("pytest.ini")), "--rootdir", str(probes_folder())),
        *(
            "--noconftest",
            "--disable-plugin-autoload",
            "--import-mode=importlib",
            "--assert=plain",
            "--capture=no",
        ),
        *(f"-p{plugin}" for plugin in _PLUGINS),
        *(f"-pno:{plugin}" for plugin in _UNUSED),
        *(("--numprocesses", str(jobs), "--maxschedchunk", "1") if jobs > 1 else ()),
    ]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _without(*names: str) -> Iterator[None]:
    removed = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(removed)
