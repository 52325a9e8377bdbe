"""The closing summary in a terminal."""

from collections.abc import Iterator

from forkprobe.report.lanes import CONTAINMENT
from forkprobe.text import count, printable
from forkprobe.verdict.findings import LaneReport, Report


def summary_lines(report: Report) -> Iterator[str]:
    """One line for each lane, then its reasons."""
    for lane in report.lanes:
        yield from map(printable, _lane_lines(lane))


def _lane_lines(lane: LaneReport) -> Iterator[str]:
    moves = lane.baseline and lane.baseline.sha256 != lane.candidate.sha256
    builds = (
        f"{lane.baseline.version} -> {lane.candidate.version}"
        if lane.baseline and moves
        else lane.candidate.version
    )
    waived = sum(finding.status == "waived" for finding in lane.candidate.findings)
    notes = [
        builds,
        *([count(len(lane.changes), "change")] if lane.changes else []),
        *([f"{waived} waived"] if waived else []),
    ]
    yield f"{lane.name}: {lane.decision} ({', '.join(notes)})"
    yield from (f"    {reason}" for reason in lane.reasons)
    if lane.containment == "none":
        yield f"    warning: {CONTAINMENT['none']}"
    yield from (f"    remedy {remedy.name}: {remedy.decision}" for remedy in lane.remedies)
