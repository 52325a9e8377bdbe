"""A lane's brief: what an owner needs in order to decide, in the boundary table's plain words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import JsonValue

from forkprobe.boundaries import lookup
from forkprobe.boundaries.row import joined
from forkprobe.lane.schema import Lane, Waiver
from forkprobe.output.report.anchors import RECORDINGS
from forkprobe.output.report.escaping import clip
from forkprobe.output.report.groups import Alike, difference, grouped, has_caveat, some
from forkprobe.output.report.lanes import LaneView
from forkprobe.text import count
from forkprobe.verdict.findings import Change, Difference, Finding, Key, Status
from forkprobe.verdict.rules import shown

_NAMES = 32
"""The most characters in a list of workers. A longer one is counted."""
_CONSUMERS = {
    "exit-code": "the check of the exit code",
    "permission-denials": "the check for permission denials",
    "audit": "forkprobe audit",
    "person": "the person who reads the result",
}


@dataclass(frozen=True)
class Point:
    """One thing that the brief tells the owner."""

    text: str
    boundary: str
    status: Status | None = None
    """None for what holds nothing."""
    before: str = ""
    """What was so on the baseline, if that differs."""
    reason: str = ""
    """What the probe adds."""
    why: str = ""
    workers: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    waiver: Waiver | None = None
    is_new: bool = False

    @property
    def scope(self) -> str:
        """The first cases, and the workers: by name if that is short."""
        workers = ", ".join(self.workers)
        if len(workers) > _NAMES and self.workers[1:]:
            workers = count(len(self.workers), "worker")
        cases = some([clip(case, 60) for case in self.cases], 3, "; ")
        return " · ".join(filter(None, dict.fromkeys((cases, clip(workers, 100)))))


@dataclass(frozen=True)
class Section:
    """The points under one heading."""

    key: str
    title: str
    note: str
    points: list[Point]


class Brief:
    """A lane's points, by what they mean for the decision."""

    def __init__(self, lane: LaneView) -> None:
        self.lane = lane
        self._findings = {finding.key: finding for finding in lane.findings}
        self._changes: dict[Key, Change] = {(c.boundary, c.worker, c.case): c for c in lane.judged.changes}

    @property
    def verdict(self) -> str:
        """The decision, as a sentence that names the build."""
        baseline, version = self.lane.judged.baseline, self.lane.judged.candidate.version
        if not self.lane.is_held:
            return f"This lane may run on {version}."
        if baseline is None or baseline.version == version:
            return f"This lane cannot be signed off on {version} yet."
        if self.holding == self.standing_risks:
            return f"This lane is held by risks that it has on {baseline.version} too."
        return f"Stay on {baseline.version} for now."

    @property
    def sections(self) -> list[Section]:
        """Those that have a point, the gravest first."""
        judged = self.lane.judged
        approved = (judged.baseline or judged.candidate).version
        sections = (
            Section("regressions", "Regressions", f"new in {judged.candidate.version}", self.regressions),
            Section("unknown", "Unknown", "whatever is unknown holds the lane", self.unknowns),
            Section("failures", "Failures", "whether they are new is not known", self.failures),
            Section("standing-risks", "Standing risks", f"already so on {approved}", self.standing_risks),
            Section("waived", "Waived", "these fail, and to sign is to accept them", self.waived),
            Section("different", "Different after the upgrade", "none holds the lane", self.differences),
            Section("limits", "Passes, with a limit", "know these before you sign", self.caveats),
        )
        return [section for section in sections if section.points]

    @cached_property
    def regressions(self) -> list[Point]:
        """What the upgrade breaks."""
        return self._failures("regressed")

    @cached_property
    def standing_risks(self) -> list[Point]:
        """What fails on the baseline too."""
        return self._failures("already-failing")

    @cached_property
    def failures(self) -> list[Point]:
        """What fails, where the baseline's value is not known."""
        return self._failures(None)

    @cached_property
    def unknowns(self) -> list[Point]:
        """A point for each cause of unknowns."""
        return [
            Point(
                f"Not known: {_titles(cause.boundaries)}.",
                cause.first.boundary,
                "unknown",
                reason=cause.first.reason,
                why="" if cause.boundaries[1:] else self._why(cause.first.boundary),
                workers=cause.workers,
            )
            for cause in self.lane.causes
            if cause.first.status == "unknown"
        ]

    @cached_property
    def waived(self) -> list[Point]:
        """What fails, and is let through."""
        return self._points(finding for finding in self.lane.findings if finding.status == "waived")

    @cached_property
    def differences(self) -> list[Point]:
        """The changes that no failure tells of. Workers that come or go are one point."""
        failing = {key for key, finding in self._findings.items() if finding.status in ("fail", "waived")}
        changes = [change for key, change in self._changes.items() if key not in failing]
        of_values = [change for change in changes if not _is_of_roster(change)]
        groups = grouped(of_values, lambda c: (c.boundary, difference(c.baseline, c.candidate)))
        names = _name_changes(self.lane.judged.differences or [])
        return [*map(self._difference, groups.values()), *_roster_changes(changes), *names]

    @cached_property
    def caveats(self) -> list[Point]:
        """What passes, and still bears on the decision. A new one is among the differences."""
        unchanged = (f for f in self.lane.findings if f.key not in self._changes)
        return self._points(filter(has_caveat, unchanged))

    @property
    def holding(self) -> list[Point]:
        """Why the lane is held, in the order in which to deal with it."""
        return [*self.regressions, *self.unknowns, *self.failures, *self.standing_risks]

    def _failures(self, trend: str | None) -> list[Point]:
        return self._points(f for f in self.lane.findings if f.status == "fail" and f.trend == trend)

    def _points(self, findings: Iterable[Finding]) -> list[Point]:
        groups = grouped(findings, lambda f: (f.boundary, shown(f.observed), repr(f.waiver), f.trend))
        return list(map(self._point, groups.values()))

    def _point(self, findings: list[Finding]) -> Point:
        first = findings[0]
        earlier = [self._changes[f.key].baseline for f in findings if f.key in self._changes]
        before = next((value for value in earlier if value is not None), None)
        return Point(
            lookup(first.boundary).says(first.observed),
            first.boundary,
            None if first.status == "pass" else first.status,
            before="" if before is None else lookup(first.boundary).says(before),
            reason=_shared_reason(findings) or _first_reason(findings),
            why=self._why(first.boundary),
            workers=_distinct(finding.worker for finding in findings),
            cases=_cases(findings),
            waiver=first.waiver,
            is_new=first.trend == "regressed",
        )

    def _difference(self, changes: list[Change]) -> Point:
        first, row = changes[0], lookup(changes[0].boundary)
        is_in_parts = isinstance(first.baseline, list | dict) and isinstance(first.candidate, list | dict)
        found = filter(None, (self._findings.get((c.boundary, c.worker, c.case)) for c in changes))
        return Point(
            f"{row.title}: {difference(first.baseline, first.candidate)}."
            if is_in_parts
            else _says(first.boundary, first.candidate),
            first.boundary,
            before="" if is_in_parts else _says(first.boundary, first.baseline),
            reason=_shared_reason(list(filter(has_caveat, found))),
            why=self._why(first.boundary),
            workers=_distinct(change.worker for change in changes),
            cases=_cases(changes),
        )

    def _why(self, boundary: str) -> str:
        lane = self.lane.judged.lane
        return lookup(boundary).why(_data(lane), _consumer(lane))


def _shared_reason(findings: list[Finding]) -> str:
    """What the probe adds, if it is the same for each worker."""
    reasons = _distinct(Alike([finding]).explanation for finding in findings)
    return reasons[0] if len(reasons) == 1 else ""


def _first_reason(findings: list[Finding]) -> str:
    remarked = (finding for finding in findings if Alike([finding]).explanation)
    return next((f"For {f.worker or f.case}: {f.reason}" for f in remarked), "")


def _is_of_roster(change: Change) -> bool:
    """Whether it says no more than that one build lacks the worker."""
    row = lookup(change.boundary)
    return (
        row.lists_workers
        and None in (change.baseline, change.candidate)
        and change.candidate not in row.caveats
    )


def _roster_changes(changes: list[Change]) -> Iterator[Point]:
    defined = [change for change in changes if change.boundary == "config.definition"]
    for text, workers in (
        ("Workers start that did not before.", [c.worker for c in defined if c.baseline is None]),
        ("Workers no longer start.", [c.worker for c in defined if c.candidate is None]),
    ):
        if workers:
            yield Point(text, "config.definition", workers=_distinct(workers))


def _name_changes(differences: list[Difference]) -> Iterator[Point]:
    """One point for all the names that only one build's recordings have. Those that go can break a script."""
    if differences:
        added = {name for each in differences for name in each.added}
        gone = _distinct(name for each in differences for name in each.removed)
        yield Point(
            f"The build's events, requests and hook inputs gain {count(len(added), 'name')} "
            f"and lose {len(gone) or 'none'}.",
            RECORDINGS,
            reason=f"Gone: {some(gone, 2)}" if gone else "",
            why="No probe judges these, but a script or a hook of yours may read one.",
        )


def _says(boundary: str, value: JsonValue) -> str:
    row = lookup(boundary)
    return f"“{row.title}” does not apply." if value is None else row.says(value)


def _titles(boundaries: list[str]) -> str:
    return some([f"“{lookup(boundary).title}”" for boundary in boundaries], 2)


def _distinct(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _cases(items: Sequence[Finding] | Sequence[Change]) -> list[str]:
    """To list only the named cases would say that the one without a name is not meant."""
    named = _distinct(item.case for item in items)
    return ["the plain case", *named] if named and not all(item.case for item in items) else named


def _data(lane: Lane) -> str:
    if lane.context is None:
        return "data that the lane has not named"
    return joined(name.replace("-", " ") for name in lane.context) or "no data of any named class"


def _consumer(lane: Lane) -> str:
    if isinstance(lane.consumer, str):
        return _CONSUMERS[lane.consumer]
    return "the lane's own check of the result" if lane.consumer else "whatever checks the result"
