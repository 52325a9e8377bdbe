"""Answers the first question about a candidate: does the upgrade break anything?"""

from pydantic import JsonValue

from forkprobe.boundaries import lookup
from forkprobe.lane.schema import Lane
from forkprobe.verdict import rules
from forkprobe.verdict.findings import Change, Comparison, Finding

_UNANSWERED = "the lane does not give `"
"""Opens the reason of a finding that is unknown for want of an inventory key."""


def compare_builds(
    lane: Lane, baseline: list[Finding], candidate: list[Finding], changes: list[Change]
) -> tuple[Comparison, list[str]]:
    """The comparison and, if it is `unknown`, the reasons. The candidate's findings are already waived."""
    if any(finding.status == "fail" and finding.trend == "regressed" for finding in candidate):
        return "regressed", []
    doubts = [*_undecided(lane, changes), *_unknown("candidate", candidate), *_unknown("baseline", baseline)]
    return ("unknown", doubts) if doubts else ("no-regression", [])


def _unknown(role: str, findings: list[Finding]) -> list[str]:
    probed = (f for f in findings if not f.boundary.startswith("inventory."))
    unknown = (f for f in probed if f.status == "unknown" and not f.reason.startswith(_UNANSWERED))
    boundaries = list(dict.fromkeys(finding.boundary for finding in unknown))
    return [f"{rules.listed(boundaries)} unknown on the {role}"] if boundaries else []


def _undecided(lane: Lane, changes: list[Change]) -> list[str]:
    """A line for each boundary that changed, where an answer that the lane lacks would decide it."""
    lines: dict[str, str] = {}
    for change in changes:
        if key := lookup(change.boundary).undecided(lane, change.candidate):
            moves = f"from {_shown(change.baseline)} to {_shown(change.candidate)}"
            lines.setdefault(
                change.boundary, f"{change.boundary} changes {moves}; answer `{key}` to judge it"
            )
    return list(lines.values())


def _shown(value: JsonValue) -> str:
    return "nothing" if value is None else rules.shown(value)
