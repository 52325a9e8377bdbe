"""Progress and results in a terminal. Progress goes to standard error, results to standard output."""

import shlex
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from forkprobe.evidence.observation import TrialResult
from forkprobe.output.report.summary import summary_lines
from forkprobe.remedies.diffs import apply_command
from forkprobe.text import printable
from forkprobe.verdict.findings import Report

_errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_INTERVAL = 5
_LONGEST_SILENCE = 15
_FEWEST_FOR_A_PACE = 3
_RECENT = 20


def say(message: str) -> None:
    """Print a line of progress."""
    _errors.print(printable(message))


def show(result: str) -> None:
    """Print a line of the result."""
    _output.print(printable(result))


@contextmanager
def busy(message: str) -> Iterator[None]:
    """Show a message for as long as the block takes."""
    if not _errors.is_terminal:
        say(f"{message}...")
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=_errors, transient=True, disable=not _errors.is_terminal) as progress:
        progress.add_task(printable(message), total=None)
        yield


class TrialProgress:
    """How many trials have ended, and the time left: a bar in a terminal, and lines in a log."""

    def __init__(self, bar: Progress, clock: Callable[[], float] = time.monotonic) -> None:
        self._bar = bar
        self._clock = clock
        self._task = bar.add_task("Collecting probes", total=None, left="")
        self._done = self._total = 0
        self._began = self._logged = clock()
        self._ends = [self._began]
        self._dues: dict[str, float] = {}
        """When each running trial that has said how far it has got is to end."""

    def expect(self, trials: int) -> None:
        """Add to the total."""
        self._total += trials
        self._bar.update(self._task, total=self._total, description="Probing")

    def advance(self, result: TrialResult) -> None:
        """Count a trial that has ended."""
        self._done += 1
        self._ends.append(self._clock())
        ended = printable(f"{result.lane} ({result.role}): {result.probe}")
        self._dues.pop(ended, None)
        self._bar.update(self._task, completed=self._done, description=ended, left=self._left())
        if self._done == 1 or self._clock() - self._logged > _LOG_INTERVAL:
            self._log(ended)

    def partway(self, trial: str, done: int, types: int, seconds_left: float) -> None:
        """Take a long trial's own estimate, and show it."""
        self._dues[printable(trial)] = self._clock() + seconds_left
        news = printable(f"{trial} has done {done} of {types} agent types")
        self._bar.update(self._task, description=news, left=self._left())
        if self._clock() - self._logged > _LOG_INTERVAL:
            self._log(news)

    def break_silence(self) -> None:
        """Write a line, if no trial has ended for a while."""
        if self._done < self._total and self._clock() - self._logged > _LONGEST_SILENCE:
            self._log("trials are running")

    def _log(self, news: str) -> None:
        if not _errors.is_terminal:
            self._logged = self._clock()
            times = ", ".join(filter(None, (f"{_duration(self._logged - self._began)} so far", self._left())))
            say(f"[{self._done}/{self._total}] {news} ({times})")

    def _left(self) -> str:
        """At the recent pace, without the longest waits: those trials give their own estimates."""
        if not _FEWEST_FOR_A_PACE <= self._done < self._total:
            return ""
        now = self._clock()
        waits = sorted(later - earlier for earlier, later in pairwise(self._ends[-_RECENT:]))
        left = fmean(waits[: len(waits) * 4 // 5]) * (self._total - self._done)
        longest = max(self._dues.copy().values(), default=now) - now
        is_overdue = longest <= 0 and now - self._ends[-1] > max(left, _LONGEST_SILENCE)
        return "longer than the others took" if is_overdue else f"about {_duration(max(left, longest))} left"


def _duration(seconds: float) -> str:
    return f"{round(seconds)} s" if seconds < 100 else f"{round(seconds / 60)} min"


@contextmanager
def trial_progress() -> Iterator[TrialProgress]:
    """Show the progress of trials for as long as the block takes."""
    columns = (
        BarColumn(24),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=_errors, transient=True, disable=not _errors.is_terminal) as bar:
        progress, ended = TrialProgress(bar), threading.Event()

        def keep_logging() -> None:
            while not ended.wait(_LOG_INTERVAL):
                progress.break_silence()

        threading.Thread(target=keep_logging, daemon=True).start()
        try:
            yield progress
        finally:
            ended.set()


def show_report(report: Report, folder: Path) -> None:
    """Print each lane's decision, and where the report is."""
    for reuse in _reuse_lines(report):
        show(reuse)
    for line in map(Text, summary_lines(report)):
        line.highlight_regex(r"(?<=: )hold(?= \(|$)", "bold red")
        line.highlight_regex(r"(?<=: )(accept-forks|retain-non-fork)(?= \(|$)", "bold green")
        _output.print(line)
    for cure in _cure_lines(report, folder):
        show(cure)
    show(f"Report: {folder / 'report.html'}")


def _cure_lines(report: Report, folder: Path) -> Iterator[str]:
    for lane in report.lanes:
        for remedy in lane.remedies:
            if remedy.decision != "hold" and remedy.patch_file and (folder / remedy.patch_file).is_file():
                command = apply_command(Path(lane.file), folder / remedy.patch_file)
                yield f"To apply {remedy.name} to {lane.name}: {shlex.join(command)}"


def _reuse_lines(report: Report) -> Iterator[str]:
    for lane in report.lanes:
        roles = [
            f"{reuse.trials} of {reuse.of} {reuse.role} trials, probed on {reuse.probed_on}"
            for reuse in lane.reused
        ]
        remedies = [f"trials of remedy {remedy.name}" for remedy in lane.remedies if remedy.reused]
        if roles or remedies:
            yield f"Reused for {lane.name}: {'; '.join([*roles, *remedies])}"
