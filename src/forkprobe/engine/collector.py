"""The pytest hooks that gather results. They run in the controlling process."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import pytest

from forkprobe.engine.plan import LOST, Plan, label
from forkprobe.engine.reuse import Progress
from forkprobe.engine.trials import probe_name
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store, TrialPayload
from forkprobe.verdict.runs import LaneRun

PLAN_KEY = "forkprobe_plan"


class Mishaps:
    """What went wrong outside any trial."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.system_error: OSError | None = None
        """Such as a full disk. It is no bug, so it needs no traceback."""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.errors.append(f"{report.nodeid}: {report.longreprtext}")

    def pytest_internalerror(self, excrepr: object, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.errors.append(str(excrepr))
        if isinstance(excinfo.value, OSError):
            self.system_error = excinfo.value
        return True


class Collector(Mishaps):
    def __init__(self, plan: Plan, store: Store, progress: Progress | None = None) -> None:
        super().__init__()
        self._plan = plan
        self._store = store
        self._progress = progress
        self._expected: list[str] = []
        self._results: dict[str, list[TrialResult]] = {}
        self._workers: dict[object, int] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[PLAN_KEY] = self._plan.model_dump_json(exclude_defaults=True)
        if node.gateway.spec.popen and not node.gateway.spec.via:
            self._workers[node] = node.gateway._rinfo().pid

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._expect(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._expect([item.nodeid for item in session.items])

    def _expect(self, ids: Sequence[str]) -> None:
        if not self._expected:
            self._expected = list(ids)
            if self._progress:
                self._progress.expect(len(ids))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._workers.pop(node, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Workers are still there if the run was cut short, and xdist would wait for their trials."""
        for pid in self._workers.values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the session ends.
        self.take(report.nodeid, vars(report).pop("forkprobe", None))

    def take(self, node_id: str, payload: TrialPayload | None) -> None:
        if payload:
            self._results[node_id] = self._store.add_payload(payload)
            if self._progress:
                self._progress.advance(self._results[node_id][0])

    def runs(self) -> list[LaneRun]:
        """Each lane with its trials. One that never reported is there too, as a problem."""
        trials = [*chain.from_iterable(self._results.values()), *self._lost()]
        trials.sort(key=lambda trial: (trial.role, trial.probe, trial.repeat))
        return [
            run.model_copy(update={"trials": [t for t in trials if t.lane == run.name]})
            for run in self._plan.runs
        ]

    def _lost(self) -> list[TrialResult]:
        return [
            TrialResult(
                lane=target.source.name,
                role=target.role,
                probe=probe_name(node_id),
                boundaries=[LOST],
                problem=f"{probe_name(node_id)} never reported: its process was lost or cut short",
            )
            for node_id in self._expected
            if node_id not in self._results
            for target in self._plan.targets
            if f"[{label(target)}" in node_id
        ]
