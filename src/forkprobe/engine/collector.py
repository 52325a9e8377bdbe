"""The pytest hooks of the controlling process: they start a plan's trials, and gather the results."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import pytest

from forkprobe.engine.node import LINE, PADDING, PARTWAY, PLAN
from forkprobe.engine.plan import LOST, Plan, label
from forkprobe.engine.snapshot import completed
from forkprobe.engine.specs import Progress, TypesProgress, probe_name
from forkprobe.errors import HarnessError
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store


class Errors:
    """What went wrong in a pytest session, outside any trial."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.fatal: HarnessError | None = None
        """Such as a full disk. It is no bug, so it needs no traceback."""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.errors.append(f"{report.nodeid}: {report.longreprtext}")

    def pytest_internalerror(self, excrepr: object, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.errors.append(str(excrepr))
        if isinstance(excinfo.value, OSError | HarnessError):
            self.fatal = HarnessError(f"the run could not go on: {excinfo.value}")
        return True


class Collector(Errors):
    """Makes a pytest session run a plan's trials, and stores each result. Every trial passes through one."""

    def __init__(self, plan: Plan, store: Store, progress: Progress | None = None) -> None:
        super().__init__()
        self.expected: list[str] | None = None
        """The id of each test, once they have been collected."""
        self.results: dict[str, list[TrialResult]] = {}
        """By test id. A shared launch gives several."""
        self._plan = plan
        self._store = store
        self._progress = progress
        for target in plan.targets:
            completed(target.files)

    def pytest_configure(self, config: pytest.Config) -> None:
        has_nodes = config.getoption("dist", "no") != "no" and config.getoption("tx")
        if not has_nodes or config.option.collectonly:
            from forkprobe.engine.trials import Trials  # With xdist, only its nodes load what runs a trial.

            Trials.join(config, self._plan).send_partway = self._show_partway

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_configure_node(self, node: Any) -> None:
        plan = self._plan.model_copy(update={"runs": []}).model_dump_json(exclude_defaults=True)
        partway = node.gateway.newchannel()
        partway.setcallback(self._show_partway)
        node.workerinput.update({PLAN: plan, LINE: node.gateway.newchannel(), PARTWAY: partway})

    def _show_partway(self, news: tuple[str, int, int, float]) -> None:
        if isinstance(self._progress, TypesProgress):
            self._progress.partway(*news)

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.expect([test_id for test_id in ids if not test_id.endswith(PADDING)])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.expect([item.nodeid for item in session.items])

    def expect(self, ids: list[str]) -> None:
        """Note the tests that are to run. Every node must have collected the same."""
        if self.expected is None:
            self.expected = ids
            if self._progress:
                self._progress.expect(len(ids))
        elif ids != self.expected:
            self.errors.append("they give other trials, or another order, each time that they are loaded")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the session ends.
        if payload := vars(report).pop("forkprobe", None):
            self.record(report.nodeid, self._store.add_payload(payload))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        if not self._plan.options.tx:  # There another machine gets the trial.
            self.results.setdefault(crashitem, self._never_reported(crashitem))

    def record(self, test_id: str, results: list[TrialResult]) -> None:
        """Settle a test."""
        self.results[test_id] = results
        if self._progress:
            self._progress.advance(results[0])

    def waiting(self) -> list[str]:
        """The ids of the tests that are not settled."""
        return [test_id for test_id in self.expected or () if test_id not in self.results]

    def trials(self) -> list[TrialResult]:
        """Every result, with a problem for each test that has none."""
        return [*chain(*self.results.values(), *map(self._never_reported, self.waiting()))]

    def _never_reported(self, test_id: str) -> list[TrialResult]:
        probe = probe_name(test_id)
        problem = f"{probe} never reported: its process was lost or cut short"
        return [
            TrialResult(lane=t.source.name, role=t.role, probe=probe, boundaries=[LOST], problem=problem)
            for t in self._plan.targets
            if f"[{label(t)}" in test_id
        ]
