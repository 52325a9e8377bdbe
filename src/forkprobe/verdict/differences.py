"""Lists how two builds' recordings of the same script differ. No difference holds a lane."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from forkprobe.evidence.observation import TrialResult
from forkprobe.evidence.outline import SOMETIMES, Outline
from forkprobe.verdict.findings import Difference


def differences(baseline: Sequence[TrialResult], candidate: Sequence[TrialResult]) -> list[Difference] | None:
    """One entry for each subject whose names differ. None if no recording has a counterpart."""
    pairs = list(_counterparts(baseline, candidate))
    if not pairs:
        return None
    removed, added = _lost(pairs), _lost([(after, before) for before, after in pairs])
    return [
        Difference(subject=subject, removed=sorted(removed[subject]), added=sorted(added[subject]))
        for subject in sorted({*removed, *added})
        if removed[subject] or added[subject]
    ]


def _counterparts(
    baseline: Sequence[TrialResult], candidate: Sequence[TrialResult]
) -> Iterator[tuple[Outline, Outline]]:
    """A session's events depend on which probes shared it, and the cache or a shard may have split them."""
    earlier = {(trial.probe, trial.repeat): trial.outlines for trial in baseline if not trial.problem}
    for trial in candidate:
        before, after = earlier.get((trial.probe, trial.repeat)), trial.outlines
        if before and after and not trial.problem:
            if before.requests:
                yield before.requests, after.requests
            if before.probes == after.probes:
                yield before.session, after.session


def _lost(pairs: Sequence[tuple[Outline, Outline]]) -> dict[str, set[str]]:
    """For each subject, the names that one side always has in some launch, and the other has in none."""
    always: dict[str, set[str]] = defaultdict(set)
    ever: dict[str, set[str]] = defaultdict(set)
    for one, other in pairs:
        for subject in one.keys() & other.keys():
            always[subject].update(name for name in one[subject] if not name.endswith(SOMETIMES))
            ever[subject].update(name.removesuffix(SOMETIMES) for name in other[subject])
    return {subject: names - ever[subject] for subject, names in always.items()}
