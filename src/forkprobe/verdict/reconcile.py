"""Makes one account of a boundary out of all the trials that speak of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from forkprobe.evidence.observation import Observation, TrialResult
from forkprobe.verdict.findings import Key
from forkprobe.verdict.rules import shown


@dataclass(frozen=True)
class Sighting:
    observation: Observation
    trials: tuple[TrialResult, ...] = ()


def reconcile(trials: Sequence[TrialResult]) -> dict[str, list[Sighting]]:
    """Sightings by boundary, one for each worker and case. Whatever conflicts or broke is unknown."""
    by_key: defaultdict[Key, list[Sighting]] = defaultdict(list)
    for trial in trials:
        for seen in _observations(trial):
            by_key[seen.boundary, seen.worker, seen.case].append(Sighting(seen, (trial,)))
    by_boundary: defaultdict[str, list[Sighting]] = defaultdict(list)
    for (boundary, _, _), sightings in by_key.items():
        sources = tuple({id(trial): trial for sighting in sightings for trial in sighting.trials}.values())
        by_boundary[boundary].append(Sighting(_agreed([s.observation for s in sightings]), sources))
    return by_boundary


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
    accounts = [(seen.state, seen.observed, bool(seen.fault)) for seen in observations]
    if all(account == accounts[0] for account in accounts):
        return first
    values = sorted(
        {shown(seen.observed) if seen.state == "observed" else seen.state for seen in observations}
    )
    reason = f"trials disagree: {' against '.join(values)}"
    return Observation(
        boundary=first.boundary, worker=first.worker, case=first.case, state="unknown", reason=reason
    )
