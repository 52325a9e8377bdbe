"""Finds the pins and the documented defaults that no observation bears out."""

from pydantic import JsonValue

from forkprobe.errors import suggest
from forkprobe.lane.schema import Lane
from forkprobe.verdict import rules
from forkprobe.verdict.findings import Discrepancy, Finding

_CASE = "expect"
"""The case of the finding that stands for a pin which was held against nothing."""


def with_idle_pins(lane: Lane, findings: list[Finding]) -> list[Finding]:
    """The findings, with an unknown one for each pin that was held against no value."""
    findings = list(findings)
    for key in _idle(lane.expect, findings):
        boundary, _, worker = key.partition("@")
        places = [place for place, finding in enumerate(findings) if finding.boundary == boundary]
        reason = f"`expect` pins `{key}`, but {_why_idle(key, [findings[place] for place in places])}"
        idle = Finding(boundary=boundary, worker=worker or None, case=_CASE, status="unknown", reason=reason)
        findings.insert(max(places, default=len(findings)) + 1, idle)
    return findings


def discrepancies(lane: Lane, findings: list[Finding]) -> list[Discrepancy]:
    """The documented defaults that differ from what was observed, or that match no observation."""
    defaults = lane.documentation.defaults if lane.documentation else {}
    differing = [
        Discrepancy(boundary=f.boundary, worker=f.worker, documented=documented, observed=f.observed)
        for f in findings
        if f.observed is not None
        and (documented := rules.pin_for(defaults, f.boundary, f.worker)) is not None
        and not rules.same_value(documented, f.observed)
    ]
    unmatched = [(key, *key.partition("@")) for key in _idle(defaults, findings)]
    return differing + [
        Discrepancy(boundary=boundary, worker=worker or None, documented=defaults[key], observed="nothing")
        for key, boundary, _, worker in unmatched
    ]


def _idle(pins: dict[str, JsonValue], findings: list[Finding]) -> list[str]:
    """The keys that cover no observed value. Where their boundary is unknown, they may yet cover one."""
    unknown = {finding.boundary for finding in findings if finding.status == "unknown"}
    return [
        key
        for key in pins
        if key.partition("@")[0] not in unknown
        and not any(f.observed is not None and rules.pin_covers(key, f.boundary, f.worker) for f in findings)
    ]


def _why_idle(key: str, findings: list[Finding]) -> str:
    boundary, _, worker = key.partition("@")
    if absent := next((f for f in findings if not worker or f.worker == worker), None):
        return f"it is not observed in this lane ({absent.reason}); take the pin out"
    if workers := sorted({finding.worker for finding in findings if finding.worker}):
        return f"`{boundary}` is observed for no such worker; {suggest(worker, workers)}"
    return f"`{boundary}` is observed for no worker in this lane; take `@{worker}` or the pin out"
