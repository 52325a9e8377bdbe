"""A judged lane, arranged for reading: why it is held, what changed and what to do."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from forkprobe.boundaries import is_known
from forkprobe.lane.schema import Waiver
from forkprobe.output.report.anchors import boundary_anchor, finding_anchor, lane_anchor
from forkprobe.output.report.escaping import command
from forkprobe.output.report.groups import NONE, SEVERITY, Alike, Shift, alike, gravity, grouped, shifts
from forkprobe.text import count
from forkprobe.verdict.findings import Discrepancy, Finding, Key, LaneReport, Remedy, Report, Status

DECISIONS = {
    "hold": "Stay on the approved build.",
    "accept-forks": "May be promoted. Forks start, and the lane accepts them.",
    "retain-non-fork": "May be promoted. No fork starts.",
}
COMPARISONS = {
    "regressed": "The upgrade breaks this lane.",
    "unknown": "Whether the upgrade breaks this lane is unknown.",
    "no-regression": "The upgrade breaks nothing.",
}
CONTAINMENT = {
    "bubblewrap": "Trials had loopback as their only network, and could write only to their sandbox.",
    "network": "Trials had loopback as their only network, but could write outside their sandbox.",
    "none": "Trials ran uncontained: the lane's hooks and commands could reach the network and this "
    "machine's files.",
}
EMULATED = (
    "Emulated: the lane's own application was not driven, only its engine. What the application shows, "
    "asks or stops was not observed."
)


@dataclass(frozen=True)
class Cause:
    """One reason for a hold: a boundary that fails, or whatever left some boundaries unknown."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def boundaries(self) -> list[str]:
        return list(dict.fromkeys(finding.boundary for finding in self.findings))

    @property
    def workers(self) -> list[str]:
        return list(dict.fromkeys(finding.worker for finding in self.findings if finding.worker))

    @property
    def advice(self) -> str:
        return self.first.advice or ""


@dataclass(frozen=True)
class WaiverUse:
    """A waiver, and how many findings it let through."""

    waiver: Waiver
    expired: bool
    findings: int

    @property
    def state(self) -> str:
        if self.expired:
            return "expired"
        return f"waives {count(self.findings, 'finding')}" if self.findings else "unused"


class LaneView:
    """A judged lane, arranged for the reports."""

    def __init__(self, judged: LaneReport, number: int) -> None:
        self.judged = judged
        self.number = number
        self.anchor = lane_anchor(judged.name)
        self.name = judged.name
        self.findings = judged.candidate.findings
        self.is_held = judged.decision == "hold"

    def anchor_of(self, subject: str | Finding) -> str:
        """The id of a boundary's findings, or of one of them."""
        if isinstance(subject, str):
            return boundary_anchor(self.anchor, subject)
        return finding_anchor(self.anchor, subject)

    @property
    def builds(self) -> str:
        baseline, candidate = self.judged.baseline, self.judged.candidate
        moves = baseline and baseline.sha256 != candidate.sha256
        return f"{baseline.version} → {candidate.version}" if baseline and moves else candidate.version

    @property
    def comparison(self) -> str | None:
        """What the upgrade does, in a sentence. None where there is no upgrade to speak of."""
        baseline, candidate = self.judged.baseline, self.judged.candidate
        is_upgrade = baseline and (baseline.sha256, baseline.trials) != (candidate.sha256, candidate.trials)
        return COMPARISONS[self.judged.comparison] if is_upgrade and self.judged.comparison else None

    @property
    def tally(self) -> dict[Status, int]:
        counts = Counter(finding.status for finding in self.findings)
        return {status: counts[status] for status in SEVERITY if counts[status]}

    @property
    def is_emulated(self) -> bool:
        declared = (finding.observed for finding in self.by_boundary.get("surface.fidelity", []))
        return "emulated" in (*declared, *(finding.fidelity for finding in self.findings))

    @cached_property
    def by_boundary(self) -> dict[str, list[Finding]]:
        return grouped(self.findings, lambda finding: finding.boundary)

    def groups(self, boundary: str) -> list[Alike]:
        """The gravest first. Among those that are as grave, what changed or has a limit leads."""
        groups = alike(self.by_boundary.get(boundary, []))
        return sorted(groups, key=lambda g: (gravity(g.first), not self.has_changed(g), not g.has_caveat))

    def has_changed(self, group: Alike) -> bool:
        """Whether the baseline had another value for any of these findings."""
        return any(finding.key in self._changed for finding in group.findings)

    @cached_property
    def _changed(self) -> set[Key]:
        return {(c.boundary, c.worker, c.case) for c in self.judged.changes if c.baseline is not None}

    @cached_property
    def shifts(self) -> list[Shift]:
        """Those of boundaries that hold the lane come first, and those of workers that are new come last."""
        holding = {finding.boundary for finding in self.findings if finding.holds}
        return sorted(
            shifts(self.judged.changes), key=lambda s: (s.text.startswith(NONE), s.boundary not in holding)
        )

    def shifts_of(self, boundary: str) -> list[Shift]:
        return [shift for shift in self.shifts if shift.boundary == boundary]

    @property
    def without_changes(self) -> str:
        """What it means that no change is listed."""
        if self.judged.baseline is None:
            return "No baseline was probed."
        baseline, candidate = self.judged.baseline, self.judged.candidate
        if (baseline.sha256, baseline.trials) == (candidate.sha256, candidate.trials):
            return "Nothing: the candidate is the baseline."
        if any(f.status == "unknown" for f in (*self.findings, *baseline.findings)):
            return "Nothing, among the values known on both builds."
        return "Nothing."

    @cached_property
    def causes(self) -> list[Cause]:
        """Regressions first, then other failures, then unknowns."""
        holding = sorted((finding for finding in self.findings if finding.holds), key=gravity)
        groups = grouped(
            holding, lambda f: (f.status, f.trend, f.boundary if f.status == "fail" else f.reason)
        )
        return [Cause(findings) for findings in groups.values()]

    def causes_with(self, trend: str | None) -> list[Cause]:
        """The causes that are `regressed`, `already-failing`, or with None neither."""
        return [cause for cause in self.causes if cause.first.trend == trend]

    @property
    def remedies(self) -> list[Remedy]:
        """Those that earn a promotion come first, then those that help."""
        return sorted(
            self.judged.remedies, key=lambda r: (r.decision == "hold", bool(r.breaks), -len(r.mends))
        )

    @property
    def cures(self) -> list[Remedy]:
        return [remedy for remedy in self.remedies if remedy.decision != "hold"]

    @property
    def advice(self) -> dict[str, list[str]]:
        """Each piece of advice, with the boundaries that it is for."""
        groups = grouped(self.causes, lambda cause: cause.advice)
        return {
            text: list(dict.fromkeys(boundary for cause in causes for boundary in cause.boundaries))
            for text, causes in groups.items()
        }

    @property
    def waivers(self) -> list[WaiverUse]:
        return [
            WaiverUse(w, w in self.judged.expired_waivers, sum(f.waiver == w for f in self.findings))
            for w in self.judged.lane.waivers
        ]

    @property
    def discrepancies(self) -> list[tuple[Discrepancy, list[str]]]:
        """Each disagreement with the documentation, and the workers that show it."""
        groups = grouped(
            self.judged.unresolved_documentation, lambda d: d.model_dump_json(exclude={"worker"})
        )
        return [(group[0], [d.worker for d in group if d.worker]) for group in groups.values()]

    def reproduce(self, boundary: str | None = None) -> str:
        """`--only` cannot name a boundary of the harness's own, so for those it is the whole lane."""
        return command(
            [*self.judged.rerun, *(["--only", boundary] if boundary and is_known(boundary) else [])]
        )


def lane_views(report: Report) -> list[LaneView]:
    """A view of each lane, the held ones first, and among them those that regressed."""
    views = [LaneView(lane, number) for number, lane in enumerate(report.lanes, 1)]
    return sorted(views, key=lambda view: (not view.is_held, view.judged.comparison != "regressed"))


def headline(report: Report) -> str:
    """One line that says how many lanes are held."""
    held, total = sum(lane.decision == "hold" for lane in report.lanes), len(report.lanes)
    if total == 0:
        return "No lane was probed"
    if total == 1:
        return "The lane is held" if held else "The lane may be promoted"
    if held in (0, total):
        return f"{'Both' if total == 2 else f'All {total}'} lanes {'are held' if held else 'may be promoted'}"
    return f"{held} of {total} lanes {'is' if held == 1 else 'are'} held"


def upgrade_headline(lanes: list[LaneView]) -> str | None:
    """One line that says what the upgrade breaks. None if no lane was compared with another build."""
    tally = Counter(lane.judged.comparison for lane in lanes if lane.comparison)
    if len(lanes) == 1 or not tally:
        return next((lane.comparison for lane in lanes), None)
    broken = count(tally["regressed"], "lane") if tally["regressed"] else "no lane"
    doubt = f"; for {count(tally['unknown'], 'lane')} that is unknown" if tally["unknown"] else ""
    return (
        f"The upgrade {'breaks' if tally['regressed'] or not doubt else 'is known to break'} {broken}{doubt}."
    )
