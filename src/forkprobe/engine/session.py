"""`pytest probes --lane FILE`: the engine of `forkprobe run`, under the user's own pytest."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path

import pytest

from forkprobe.engine import trials
from forkprobe.engine.collector import Collector
from forkprobe.engine.plan import Options, make_plan, parse_only
from forkprobe.errors import ForkprobeError, InputError
from forkprobe.lane.load import load_lanes
from forkprobe.output.report.summary import summary_lines
from forkprobe.output.report.write import write_reports
from forkprobe.output.store import open_output
from forkprobe.text import printable
from forkprobe.verdict.decide import judge


class Session:
    def __init__(self, config: pytest.Config) -> None:
        option, stack = config.option, ExitStack()
        config.add_cleanup(stack.close)
        self._lines: list[str] = []
        try:
            if any("popen" not in spec or "via=" in spec for spec in getattr(option, "tx", ())):
                raise InputError(
                    "--tx: pytest cannot send a lane to another machine; use `forkprobe run --tx`"
                )
            self._store = stack.enter_context(open_output(Path(option.forkprobe_out)))
            options = Options(
                candidate=option.forkprobe_candidate,
                baseline=not option.forkprobe_no_baseline,
                only=parse_only(option.forkprobe_only),
                uncontained=option.forkprobe_uncontained,
            )
            plan = make_plan(load_lanes([Path(path) for path in option.forkprobe_lanes]), options)
        except ForkprobeError as error:
            pytest.exit("\n".join(map(printable, str(error).split("\n"))), returncode=error.exit_status)
        self._collector = Collector(plan, self._store)
        config.pluginmanager.register(self._collector)
        config.pluginmanager.register(trials.Trials(plan), trials.NAME)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ran = exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        if session.config.option.collectonly or not ran or self._collector.errors:
            return
        runs = self._collector.runs()
        for run in runs:
            self._store.add_run(run)
        report = judge(runs, date.today())
        write_reports(report, self._store.folder)
        self._lines = [*summary_lines(report), f"Report: {self._store.folder / 'report.html'}"]
        session.exitstatus = max(report.exit_status, exitstatus == pytest.ExitCode.TESTS_FAILED)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("forkprobe")
        for line in self._lines:
            terminalreporter.line(line)
