"""`pytest probes --lane FILE`: the engine of `forkprobe run`, under the user's own pytest."""

from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import pytest

from forkprobe.engine.collector import Collector
from forkprobe.engine.judging import holding_findings, publish
from forkprobe.engine.plan import Options, make_plan, parse_only
from forkprobe.engine.run import with_trials
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.errors import ForkprobeError, InputError
from forkprobe.lane.load import load_lanes
from forkprobe.output.report.summary import summary_lines
from forkprobe.output.scratch import scratch_store
from forkprobe.output.store import open_output
from forkprobe.text import printable

_RUNS_NOTHING = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("help", "markers", "cacheshow"),
)
"""With any of these options pytest runs no test, so the last report stays where it is."""
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Session:
    """The hooks that plan a run from pytest's options, and store and judge it at the end."""

    def __init__(self, config: pytest.Config) -> None:
        option, stack = config.option, ExitStack()
        config.add_cleanup(stack.close)
        self._lines: list[str] = []
        self._is_dry = any(getattr(option, name, None) for name in _RUNS_NOTHING)
        try:
            if any("popen" not in spec or "via=" in spec for spec in getattr(option, "tx", ())):
                raise InputError(
                    "--tx: pytest cannot send a lane to another machine; use `forkprobe run --tx`"
                )
            output = scratch_store() if self._is_dry else open_output(Path(option.forkprobe_out))
            self._store = stack.enter_context(output)
            options = Options(
                candidate=option.forkprobe_candidate,
                baseline=not option.forkprobe_no_baseline,
                only=parse_only(option.forkprobe_only),
                uncontained=option.forkprobe_uncontained,
            )
            sources = load_lanes([Path(path) for path in option.forkprobe_lanes])
            self._plan = make_plan(sources, options, snapshot=stack.enter_context(new_snapshot()))
            self._collector = Collector(self._plan, self._store)
        except ForkprobeError as error:
            pytest.exit("\n".join(map(printable, str(error).split("\n"))), returncode=error.exit_status)
        config.pluginmanager.register(self._collector)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        """Fail a test whose findings hold its lane. A baseline's own failures are only for comparison."""
        self._collector.pytest_runtest_logreport(report)
        results = self._collector.results.get(report.nodeid)
        is_judged = results and (results[0].role == "candidate" or any(each.problem for each in results))
        if results and is_judged and report.when != "teardown" and not report.failed:
            lane = next(t.source.lane for t in self._plan.targets if t.source.name == results[0].lane)
            held = holding_findings(lane, results)
            if lines := [f"{f.status}: {' '.join(filter(None, f.key))}: {f.reason}" for f in held]:
                report.outcome, report.longrepr = "failed", "\n".join(map(printable, lines))
        return (yield)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._is_dry or exitstatus not in _FINISHED or self._collector.errors:
            return
        runs = with_trials(self._plan, self._collector.trials())
        self._store.add_runs(runs)
        report = publish(runs, self._store.folder)
        self._lines = [*summary_lines(report), f"Report: {self._store.folder / 'report.html'}"]
        session.exitstatus = max(report.exit_status, exitstatus == pytest.ExitCode.TESTS_FAILED)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("forkprobe")
        for line in self._lines:
            terminalreporter.line(line)
