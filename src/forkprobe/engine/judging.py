"""The one place from which the commands and the pytest plugin have trials judged."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from forkprobe.evidence.observation import TrialResult
from forkprobe.lane.schema import Lane
from forkprobe.output.report.write import write_reports
from forkprobe.output.store import writing_to
from forkprobe.verdict.decide import judge, judge_lane
from forkprobe.verdict.findings import Finding, LaneReport, Report
from forkprobe.verdict.judge import judge_build, judge_one, waive
from forkprobe.verdict.reconcile import reconcile
from forkprobe.verdict.runs import LaneRun


def publish(runs: Sequence[LaneRun], folder: Path) -> Report:
    """Decide on runs that are stored in `folder`, and write its reports."""
    report = judge(runs, date.today())
    with writing_to(folder):
        write_reports(report, folder)
    return report


def decided(run: LaneRun) -> LaneReport:
    """One lane's findings and decision, with no report written."""
    return judge_lane(run, date.today())


def findings_of(lane: Lane, trials: Sequence[TrialResult], only: tuple[str, ...] = ()) -> list[Finding]:
    """What one build did, with no baseline and no waivers. The inventory is the lane's, and is left out."""
    return [f for f in judge_build(lane, trials, only) if not f.boundary.startswith("inventory.")]


def holding_findings(lane: Lane, trials: Sequence[TrialResult]) -> list[Finding]:
    """The findings of these trials alone that hold the lane, for pytest to show as a test's failure."""
    observations = (sourced for group in reconcile(trials).values() for sourced in group)
    findings = (waive(lane, judge_one(lane, sourced), date.today()) for sourced in observations)
    return [finding for finding in findings if finding.holds]
