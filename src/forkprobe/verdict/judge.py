"""Holds one build's observations against the lane."""

from collections.abc import Iterator, Sequence
from datetime import date

from forkprobe.boundaries import BOUNDARIES, Boundary, Scope, is_selected, lookup
from forkprobe.evidence.observation import Observation, TrialResult, depth_of
from forkprobe.lane.schema import Lane, Waiver
from forkprobe.verdict import rules
from forkprobe.verdict.findings import Finding, Status
from forkprobe.verdict.owed import LaneWorkers, RequiredFinding, required_findings
from forkprobe.verdict.reconcile import SourcedObservation, reconcile
from forkprobe.verdict.runs import EDITION


def judge_build(
    lane: Lane, trials: Sequence[TrialResult], only: tuple[str, ...] = (), edition: int = EDITION
) -> list[Finding]:
    """Every finding that the lane owes, and any more that the trials gave. Waivers are not applied."""
    workers = LaneWorkers(
        lane, (start for trial in trials if trial.problem is None for start in trial.roster)
    )
    by_boundary = reconcile(trials)
    pinned = [key.partition("@")[0] for key in lane.expect]
    findings: list[Finding] = []
    owed_then = [boundary.id for boundary in BOUNDARIES.values() if boundary.since <= edition]
    for boundary in map(lookup, dict.fromkeys([*owed_then, *pinned, *sorted(by_boundary)])):
        seen = [_checked(sourced, workers, edition) for sourced in by_boundary.get(boundary.id, [])]
        owed = list(required_findings(boundary, lane, workers, edition))
        gaps = _gaps(boundary, lane, owed, [sourced.observation for sourced in seen], only)
        seen += [SourcedObservation(_explained(gap, workers)) for gap in gaps]
        findings += sorted((judge_one(lane, sourced) for sourced in seen), key=_reading_order)
    return _controlled(findings)


def _controlled(findings: list[Finding]) -> list[Finding]:
    """The findings, with each pass whose control failed made unknown."""
    failed = {f.boundary for f in findings if f.observed in lookup(f.boundary).failing}
    return [
        f.model_copy(update={"status": "unknown", "observed": None, "reason": lookup(f.boundary).void_reason})
        if f.status == "pass" and lookup(f.boundary).control in failed
        else f
        for f in findings
    ]


def _reading_order(finding: Finding) -> tuple[bool, list[str], str]:
    return finding.worker not in (None, "main"), (finding.worker or "").lower().split("/"), finding.case or ""


def _checked(sourced: SourcedObservation, workers: LaneWorkers, edition: int) -> SourcedObservation:
    """The observation, made unknown if it claims an absence that does not stand."""
    seen = sourced.observation
    if seen.state != "not-applicable":
        return sourced
    depth = depth_of(seen.worker) if seen.worker and seen.detail.get("no_path") else None
    if others := sorted(worker for worker in workers.started if depth_of(worker) == depth):
        reason = f"{seen.reason}; yet `{others[0]}` starts there, and was not probed for this"
    elif edition > 1 and not rules.is_allowed_absence(seen):
        reason = f"{seen.reason}; that does not show that `{seen.boundary}` does not apply"
    else:
        return sourced
    return SourcedObservation(seen.model_copy(update={"state": "unknown", "reason": reason}), sourced.trials)


def _explained(gap: Observation, workers: LaneWorkers) -> Observation:
    """A missing finding, with the reason why its worker was not probed if a trial gave one."""
    reason = workers.doubts.get(gap.worker or "")
    return gap.model_copy(update={"reason": reason}) if reason else gap


def _gaps(
    boundary: Boundary,
    lane: Lane,
    owed: list[RequiredFinding],
    seen: list[Observation],
    only: tuple[str, ...],
) -> Iterator[Observation]:
    """What is owed and was not observed."""
    if any(s.worker is None and s.case is None and s.state != "observed" for s in seen):
        return
    if not seen and not owed:
        is_shallow = lane.probed_depth == 1 and boundary.scope in (Scope.NESTED, Scope.NESTED_DEPTHS)
        if is_shallow or is_selected(boundary.id, only):
            reason = (
                "the lane allows no nested worker" if is_shallow else "no such worker starts in this lane"
            )
            yield Observation(boundary=boundary.id, state="not-applicable", reason=reason)
            return
    if not seen:
        reason = "no probe reported it" if is_selected(boundary.id, only) else "left out by --only"
        yield Observation(boundary=boundary.id, state="unknown", reason=reason)
        return
    for required in owed:
        if not any(required.is_met_by(observation) for observation in seen):
            reason = "no trial reported it for this worker"
            yield Observation(
                boundary=boundary.id,
                worker=required.named_worker,
                case=required.case,
                state="unknown",
                reason=reason,
            )


def judge_one(lane: Lane, sourced: SourcedObservation) -> Finding:
    """The finding for one observation."""
    seen = sourced.observation
    status, reason = _status(lane, seen)
    return Finding(
        boundary=seen.boundary,
        worker=seen.worker,
        case=seen.case,
        status=status,
        observed=None if status in ("unknown", "not-applicable") else seen.observed,
        reason=reason,
        evidence=[path for trial in sourced.trials for path in trial.evidence],
        mechanism=seen.mechanism,
        detail=seen.detail,
        fidelity="emulated" if {trial.fidelity for trial in sourced.trials} == {"emulated"} else "real",
        probe=sourced.trials[0].probe if sourced.trials else None,
    )


def _status(lane: Lane, seen: Observation) -> tuple[Status, str]:
    if seen.state != "observed":
        return seen.state, seen.reason
    if not rules.is_well_formed(seen):
        return "unknown", f"`{rules.shown(seen.observed)}` is not a value of this boundary"
    if failure := rules.own_failure(lane, seen):
        return "fail", failure
    pin = rules.pin_for(lane.expect, seen.boundary, seen.worker)
    if pin is not None and not rules.meets_pin(seen.boundary, pin, seen.observed):
        return "fail", f"observed {rules.shown(seen.observed)}, {rules.UNEXPECTED} {rules.shown(pin)}"
    return "pass", seen.reason or f"observed {rules.shown(seen.observed)}"


def waive(lane: Lane, finding: Finding, today: date) -> Finding:
    """The finding, waived if it is an observed failure that an unexpired waiver names."""
    if finding.status != "fail":
        return finding
    fitting = [waiver for waiver in lane.waivers if _fits(waiver, finding)]
    if valid := next((waiver for waiver in fitting if today <= waiver.expires), None):
        return finding.model_copy(update={"status": "waived", "waiver": valid})
    if fitting:
        return finding.model_copy(
            update={"reason": f"{finding.reason} ({rules.WAIVER_EXPIRED} {fitting[0].expires})"}
        )
    return finding


def _fits(waiver: Waiver, finding: Finding) -> bool:
    return (
        waiver.boundary == finding.boundary
        and rules.same_value(waiver.observed, finding.observed)
        and waiver.worker in (None, finding.worker)
        and waiver.case in (None, finding.case)
    )
