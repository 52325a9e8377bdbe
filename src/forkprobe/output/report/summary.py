"""The closing summary in a terminal."""

from collections.abc import Iterator

from forkprobe.output.report.groups import gravity, grouped
from forkprobe.output.report.lanes import CONTAINMENT, LaneView
from forkprobe.text import count, printable
from forkprobe.verdict.decide import reasons
from forkprobe.verdict.findings import Report
from forkprobe.verdict.rules import listed

_HEADINGS = {"regressed": "", "already-failing": "Standing risks, as on the baseline:", None: "Held by:"}
_MOST_ADVICE = 12


def summary_lines(report: Report) -> Iterator[str]:
    """One line for each lane, then its reasons and the command that reproduces the gravest."""
    for number, lane in enumerate(report.lanes, 1):
        yield from map(printable, _lane_lines(LaneView(lane, number)))


def _lane_lines(view: LaneView) -> Iterator[str]:
    lane, waived = view.judged, view.tally.get("waived")
    notes = [
        view.builds.replace("→", "->"),
        *([count(len(lane.changes), "change")] if lane.changes else []),
        *([f"{waived} waived"] if waived else []),
    ]
    yield f"{lane.name}: {lane.decision} ({', '.join(notes)})"
    yield from _reason_lines(view)
    yield from _advice_lines(view)
    if probed := _first_probed_cause(view):
        yield f"    reproduce: {view.reproduce(probed)}"
    if lane.containment == "none":
        yield f"    warning: {CONTAINMENT['none']}"
    yield from (f"    remedy {remedy.name}: {remedy.decision}" for remedy in lane.remedies)
    if lane.why_no_remedy:
        yield f"    {lane.why_no_remedy}"


def _reason_lines(view: LaneView) -> Iterator[str]:
    """What the upgrade breaks, then the standing risks, then the rest."""
    if view.comparison:
        yield f"  {view.comparison}"
        yield from (f"    {doubt}" for doubt in view.judged.comparison_reasons)
    for trend, heading in _HEADINGS.items():
        lines = reasons([finding for finding in view.findings if finding.holds and finding.trend == trend])
        yield from [f"  {heading}"] if lines and heading and view.comparison else []
        yield from (f"    {line}" for line in lines)


def _advice_lines(view: LaneView) -> Iterator[str]:
    """Each piece of advice once, that for the gravest finding first."""
    holding = sorted((finding for finding in view.findings if finding.advice), key=gravity)
    pieces = list(grouped(holding, lambda finding: finding.advice).items())
    yield from ["  What to do:"] if pieces else []
    for advice, findings in pieces[:_MOST_ADVICE]:
        yield f"    For {listed(dict.fromkeys(finding.boundary for finding in findings))}: {advice}"
    if rest := pieces[_MOST_ADVICE:]:
        yield f"    The report has {len(rest)} more."


def _first_probed_cause(view: LaneView) -> str | None:
    """A missing answer needs an edit, and what no trial spoke of has nothing to reproduce."""
    gravest = (cause.first for cause in view.causes if cause.first.probe)
    return next((f.boundary for f in gravest if not f.boundary.startswith(("inventory.", "harness."))), None)
