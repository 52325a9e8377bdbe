"""What the HTML page shows of a lane beyond its decision: its trials and their evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from forkprobe.output.report import tables
from forkprobe.output.report.anchors import trial_anchor
from forkprobe.output.report.brief import Brief
from forkprobe.output.report.escaping import lines
from forkprobe.output.report.excerpts import LaneExcerpts
from forkprobe.output.report.groups import Alike
from forkprobe.output.report.lanes import LaneView
from forkprobe.output.report.next_step import next_step
from forkprobe.output.report.timing import Diagram, diagram
from forkprobe.verdict.findings import BuildReport, Finding, TrialSummary

SCREEN = "screen.txt"
"""The one evidence file that the page embeds. Requests hold the build's own prompts, and are only linked."""
SCREEN_LINES, SCREEN_COLUMNS = 60, 240
LANES_IN_FULL = 3
"""In a report of more lanes, a trial whose findings all pass unchanged is linked, and not drawn."""
_ORDERED = ("wait.", "interrupt.")


@dataclass(frozen=True)
class Wait:
    """One build's part of a comparison of who waited."""

    role: str
    version: str
    findings: list[Finding]
    diagram: Diagram


class LanePage:
    """What one lane's section of report.html shows."""

    def __init__(self, lane: LaneView, folder: Path, *, among: int, judged_on: date | None = None) -> None:
        self.lane = lane
        self.judged_on = judged_on or date.today()
        self.brief = Brief(lane)
        self.step = next_step(lane, folder, self.judged_on, is_alone=among == 1)
        self.trials = lane.judged.candidate.trials
        self.cells = tables.lane_cells(lane)
        self.markers = tables.markers_by_worker(lane)
        self.depths, self.permissions = tables.permissions_by_depth(lane)
        self._folder = folder.resolve()
        self._is_crowded = among > LANES_IN_FULL
        self.excerpts = LaneExcerpts(lane, folder, in_full=not self._is_crowded)

    def boundaries(self, *statuses: str) -> list[str]:
        """Those whose gravest finding has one of these statuses."""
        return [name for name, cell in self.cells.items() if cell.status in statuses]

    def trials_behind(self, findings: Iterable[Finding]) -> dict[int, TrialSummary]:
        """By their place in `trials`."""
        return _behind(findings, self.lane.judged.candidate)

    @cached_property
    def trial_anchors(self) -> list[str]:
        """The id of each of `trials`."""
        probes = [trial.probe for trial in self.trials]
        return [
            trial_anchor(self.lane.anchor, probe, probes[:n].count(probe)) for n, probe in enumerate(probes)
        ]

    def ordered(self, boundary: str) -> list[TrialSummary]:
        """The trials to draw within a finding that is about the order of events."""
        behind = self.trials_behind(self.lane.by_boundary[boundary] if boundary.startswith(_ORDERED) else [])
        return [trial for number, trial in behind.items() if trial.timeline and number in self.drawn]

    @cached_property
    def drawn(self) -> set[int]:
        """The trials whose timeline and ledger are on the page."""
        notable = (
            f
            for f in self.lane.findings
            if not self._is_crowded or f.holds or f.waiver or self.cells[f.boundary].changed
        )
        return set(self.trials_behind(notable))

    def baseline_trials(self, boundary: str) -> list[TrialSummary]:
        baseline = self.lane.judged.baseline
        if baseline is None:
            return []
        return list(_behind((f for f in baseline.findings if f.boundary == boundary), baseline).values())

    @cached_property
    def tree(self) -> TrialSummary | None:
        """The trial that tries to start every worker or, without it, the one that started most."""
        launching = self.trials_behind(self.lane.by_boundary.get("context.fork", [])).values()
        candidates = [t for t in launching if t.ledger] or [t for t in self.trials if t.ledger]
        return max(candidates, key=lambda trial: len(trial.ledger), default=None)

    @cached_property
    def waits(self) -> dict[str, list[Wait]]:
        """By probe. The baseline is left out where the same trials served both.

        A trial of single cases, such as one fault of the API, is left out unless one changed or holds.
        """
        baseline, candidate = self.lane.judged.baseline, self.lane.judged.candidate
        earlier = dict(_waits("Baseline", baseline)) if baseline and baseline.trials != self.trials else {}
        return {
            probe: [earlier[probe], wait] if probe in earlier else [wait]
            for probe, wait in _waits("Candidate", candidate)
            if any(not f.case or f.holds or self.lane.has_changed(Alike([f])) for f in wait.findings)
        }

    def screen(self, trial: TrialSummary) -> list[str]:
        """The last lines of what a terminal showed, if this report's folder has them."""
        paths = ((self._folder / path).resolve() for path in trial.evidence if path.endswith(f"/{SCREEN}"))
        path = next((p for p in paths if p.is_relative_to(self._folder) and p.is_file()), None)
        text = path.read_text(encoding="utf-8", errors="replace") if path else ""
        return [
            line[:SCREEN_COLUMNS].rstrip()
            for line in lines(text.replace("\N{NO-BREAK SPACE}", " "))[-SCREEN_LINES:]
        ]


def _behind(findings: Iterable[Finding], build: BuildReport) -> dict[int, TrialSummary]:
    findings = list(findings)
    paths = {path for finding in findings for path in finding.evidence}
    probes = {finding.probe for finding in findings}
    return {
        number: trial
        for number, trial in enumerate(build.trials)
        if trial.probe in probes or not paths.isdisjoint(trial.evidence[:1])
    }


def _waits(role: str, build: BuildReport) -> Iterator[tuple[str, Wait]]:
    findings = [finding for finding in build.findings if finding.boundary.startswith("wait.")]
    for trial in _behind(findings, build).values():
        if trial.timeline:
            own = [finding for finding in findings if finding.probe == trial.probe]
            yield trial.probe, Wait(role, build.version, own, diagram(trial))
