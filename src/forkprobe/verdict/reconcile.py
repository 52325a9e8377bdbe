"""Makes one account of a boundary out of all the trials that speak of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from forkprobe.evidence.observation import Observation, TrialResult
from forkprobe.verdict.findings import Key
from forkprobe.verdict.rules import shown

NOT_DONE = "this step was not done"
"""Opens the problem of an attended trial that says nothing of the lane's application."""

_FIDELITY = "surface.fidelity"


@dataclass(frozen=True)
class SourcedObservation:
    """An observation, with the trials that it comes from."""

    observation: Observation
    trials: tuple[TrialResult, ...] = ()


def reconcile(trials: Sequence[TrialResult]) -> dict[str, list[SourcedObservation]]:
    """Observations by boundary, one for each worker and case. Whatever conflicts or broke is unknown."""
    by_key: defaultdict[Key, list[SourcedObservation]] = defaultdict(list)
    for trial in _without_undone(trials):
        for seen in _observations(trial):
            by_key[seen.boundary, seen.worker, seen.case].append(SourcedObservation(seen, (trial,)))
    by_boundary: defaultdict[str, list[SourcedObservation]] = defaultdict(list)
    for (boundary, _, _), all_sourced in by_key.items():
        by_boundary[boundary].append(_joined(all_sourced))
    fidelity = by_key.get((_FIDELITY, None, None), [])
    if real := [sourced for sourced in fidelity if sourced.observation.observed == "real"]:
        others = [s for boundary, group in by_boundary.items() if boundary != _FIDELITY for s in group]
        unknown = [sourced for sourced in fidelity if sourced.observation.state == "unknown"]
        by_boundary[_FIDELITY] = [_overall_fidelity(_joined(unknown or real), others)]
    return by_boundary


def _without_undone(trials: Sequence[TrialResult]) -> list[TrialResult]:
    """A step that an operator did not do is unknown only for as long as no other trial has done it."""
    undone = [trial for trial in trials if (trial.problem or "").startswith(NOT_DONE)]
    done = {(t.probe, boundary) for t in trials if t not in undone for boundary in t.boundaries}
    return [
        trial.model_copy(update={"boundaries": [b for b in trial.boundaries if (trial.probe, b) not in done]})
        if trial in undone
        else trial
        for trial in trials
    ]


def _joined(all_sourced: list[SourcedObservation]) -> SourcedObservation:
    sources = tuple({id(trial): trial for sourced in all_sourced for trial in sourced.trials}.values())
    return SourcedObservation(_agreed([sourced.observation for sourced in all_sourced]), sources)


def _overall_fidelity(real: SourcedObservation, others: list[SourcedObservation]) -> SourcedObservation:
    """One trial with the real application speaks for the lane only if no finding rests on emulation alone."""
    emulated = [s for s in others if {trial.fidelity for trial in s.trials} == {"emulated"}]
    emulated = [s for s in emulated if s.observation.state != "unknown"]
    if not emulated or real.observation.state == "unknown":
        return real
    families = ", ".join(sorted({sourced.observation.boundary.partition(".")[0] for sourced in emulated}))
    reason = f"the application was attended, but findings of {families} still rest on emulation alone"
    return SourcedObservation(
        Observation(boundary=_FIDELITY, observed="emulated", reason=reason), emulated[0].trials
    )


def _observations(trial: TrialResult) -> list[Observation]:
    if trial.problem is None:
        return trial.observations
    return [
        Observation(boundary=boundary, state="unknown", reason=trial.problem) for boundary in trial.boundaries
    ]


def _agreed(observations: list[Observation]) -> Observation:
    first = observations[0]
    if unknown := next((seen for seen in observations if seen.state == "unknown"), None):
        return unknown
    accounts = [(seen.state, seen.observed, bool(seen.fault), bool(seen.absence)) for seen in observations]
    if all(account == accounts[0] for account in accounts):
        return first
    values = sorted(
        {shown(seen.observed) if seen.state == "observed" else seen.state for seen in observations}
    )
    reason = f"trials disagree: {' against '.join(values)}"
    return Observation(
        boundary=first.boundary, worker=first.worker, case=first.case, state="unknown", reason=reason
    )
