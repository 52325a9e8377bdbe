"""Holds one build's observations against the lane."""

from collections.abc import Iterator, Sequence
from datetime import date

from forkprobe.boundaries import BOUNDARIES, Boundary, Scope, is_selected, lookup
from forkprobe.evidence.observation import Observation, TrialResult, depth_of
from forkprobe.lane.schema import Lane, Waiver
from forkprobe.verdict import rules
from forkprobe.verdict.findings import Finding, Status
from forkprobe.verdict.owed import Roster, debts
from forkprobe.verdict.reconcile import Sighting, reconcile


def judge_build(lane: Lane, trials: Sequence[TrialResult], only: tuple[str, ...] = ()) -> list[Finding]:
    """Every finding that the lane owes, and any more that the trials gave. Waivers are not applied."""
    roster = Roster(lane, (seat for trial in trials if trial.problem is None for seat in trial.roster))
    sightings = reconcile(trials)
    pinned = [key.partition("@")[0] for key in lane.expect]
    findings: list[Finding] = []
    for boundary in map(lookup, dict.fromkeys([*BOUNDARIES, *pinned, *sorted(sightings)])):
        seen = [_checked(sighting, roster) for sighting in sightings.get(boundary.id, [])]
        seen += [Sighting(gap) for gap in _gaps(boundary, lane, roster, [s.observation for s in seen], only)]
        findings += sorted((judge_one(lane, sighting) for sighting in seen), key=_reading_order)
    return _controlled(findings)


def _controlled(findings: list[Finding]) -> list[Finding]:
    """A consumer that refuses a sound run shows nothing by refusing a bad one, even if that is waived."""
    if not any(f.boundary == "completion.clean" and f.observed == "withheld" for f in findings):
        return findings
    void = {"status": "unknown", "observed": None, "reason": "the consumer withholds a sound run too"}
    return [
        f.model_copy(update=void)
        if f.status == "pass" and f.observed == "withheld" and f.boundary.startswith("completion.")
        else f
        for f in findings
    ]


def _reading_order(finding: Finding) -> tuple[bool, list[str], str]:
    return finding.worker not in (None, "main"), (finding.worker or "").lower().split("/"), finding.case or ""


def _checked(sighting: Sighting, roster: Roster) -> Sighting:
    """A probe that found no path to a depth is overruled by a trial in which a worker got there."""
    seen = sighting.observation
    if seen.detail.get("no_path") and seen.worker:
        others = sorted(worker for worker in roster.started if depth_of(worker) == depth_of(seen.worker))
        if others:
            reason = f"{seen.reason}; yet `{others[0]}` starts there, and was not probed for this"
            return Sighting(seen.model_copy(update={"state": "unknown", "reason": reason}), sighting.trials)
    return sighting


def _gaps(
    boundary: Boundary, lane: Lane, roster: Roster, seen: list[Observation], only: tuple[str, ...]
) -> Iterator[Observation]:
    """What is owed and was not observed."""
    if any(s.worker is None and s.case is None and s.state != "observed" for s in seen):
        return
    owed = list(debts(boundary, lane, roster))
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
    for debt in owed:
        if not any(debt.is_met_by(observation) for observation in seen):
            reason = "no trial reported it for this worker"
            yield Observation(
                boundary=boundary.id, worker=debt.named_worker, case=debt.case, state="unknown", reason=reason
            )


def judge_one(lane: Lane, sighting: Sighting) -> Finding:
    seen = sighting.observation
    status, reason = _status(lane, seen)
    return Finding(
        boundary=seen.boundary,
        worker=seen.worker,
        case=seen.case,
        status=status,
        observed=None if status in ("unknown", "not-applicable") else seen.observed,
        reason=reason,
        evidence=[path for trial in sighting.trials for path in trial.evidence],
        mechanism=seen.mechanism,
        detail=seen.detail,
        fidelity="emulated" if {trial.fidelity for trial in sighting.trials} == {"emulated"} else "real",
        probe=sighting.trials[0].probe if sighting.trials else None,
    )


def _status(lane: Lane, seen: Observation) -> tuple[Status, str]:
    if seen.state != "observed":
        return seen.state, seen.reason
    if not rules.is_well_formed(seen):
        return "unknown", f"`{rules.shown(seen.observed)}` is not a value of this boundary"
    if failure := rules.own_failure(lane, seen):
        return "fail", failure
    pin = rules.pin_for(lane.expect, seen.boundary, seen.worker)
    if pin is not None and not rules.same_value(pin, seen.observed):
        return "fail", f"observed {rules.shown(seen.observed)}, but the lane expects {rules.shown(pin)}"
    return "pass", seen.reason or f"observed {rules.shown(seen.observed)}"


def waive(lane: Lane, finding: Finding, today: date) -> Finding:
    """Only an observed failure can be waived."""
    if finding.status != "fail":
        return finding
    fitting = [waiver for waiver in lane.waivers if _fits(waiver, finding)]
    if valid := next((waiver for waiver in fitting if today <= waiver.expires), None):
        return finding.model_copy(update={"status": "waived", "waiver": valid})
    if fitting:
        return finding.model_copy(
            update={"reason": f"{finding.reason} (its waiver expired on {fitting[0].expires})"}
        )
    return finding


def _fits(waiver: Waiver, finding: Finding) -> bool:
    return (
        waiver.boundary == finding.boundary
        and rules.same_value(waiver.observed, finding.observed)
        and waiver.worker in (None, finding.worker)
        and waiver.case in (None, finding.case)
    )
