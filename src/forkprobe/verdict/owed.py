"""Which findings a lane owes. This follows from the lane and its workers, never from the probes that ran."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from forkprobe.boundaries import Boundary, Scope
from forkprobe.evidence.ledger.records import SKILL, WORKFLOW, WORKTREE
from forkprobe.evidence.observation import FORK, GENERAL, MAIN, Observation, WorkerStart, depth_of, type_of
from forkprobe.lane.schema import Lane
from forkprobe.verdict.runs import EDITION

_OF_FURTHER_WORKERS = ("context", "permission")
_OF_ANY_CHILD = (Scope.NON_FORKS, Scope.SUBAGENTS, Scope.WORKERS)


@dataclass(frozen=True)
class RequiredFinding:
    """One finding that must exist. A field that is None may be anything."""

    worker: str | None = None
    depth: int | None = None
    case: str | None = None
    other_cases: tuple[str, ...] = ()
    """Cases that are owed beside it, and so do not stand in for it."""

    def is_met_by(self, observation: Observation) -> bool:
        worker = observation.worker
        return (
            self.worker in (None, worker)
            and self.case in (None, observation.case)
            and observation.case not in self.other_cases
            and (self.depth is None or (worker is not None and self._is_at_depth(worker)))
        )

    def _is_at_depth(self, worker: str) -> bool:
        """A skill's or a workflow's worker does not stand in for one that Agent starts."""
        return depth_of(worker) == self.depth and not (worker.startswith(SKILL) or worker == WORKFLOW)

    @property
    def named_worker(self) -> str | None:
        return self.worker or ("/".join([GENERAL] * self.depth) if self.depth else None)


class LaneWorkers:
    """The workers of a lane on one build, from every trial that tried to start them all."""

    def __init__(self, lane: Lane, starts: Iterable[WorkerStart]) -> None:
        starts = list(starts)
        self.doubts = {start.worker: start.reason for start in starts if start.reason}
        """Why nothing is known of a worker, by its path."""
        self.further = sorted({start.worker for start in starts if start.way and start.state != "refused"})
        """The possible workers that a plain Agent call does not give. They are in none of the sets below."""
        starts = [start for start in starts if not start.way]
        self.tried = {FORK, GENERAL, *lane.declared_types, *(start.worker for start in starts)}
        for start in starts:
            on_chain = depth_of(start.worker) == 1 or type_of(start.worker) != FORK
            if start.delegates and on_chain and depth_of(start.worker) < lane.probed_depth:
                below = {w for w in self.tried if w.rpartition("/")[0] == start.worker and type_of(w) != FORK}
                self.tried |= {f"{start.worker}/{FORK}", *(below or {f"{start.worker}/{GENERAL}"})}
        unrefused = {start.worker for start in starts if start.state != "refused"}
        refused = {start.worker for start in starts} - unrefused
        self.possible = sorted(self.tried - refused)
        """Every worker that was not clearly refused, each time that it was tried."""
        self.started = {start.worker for start in starts if start.state == "started"}


def required_findings(
    boundary: Boundary, lane: Lane, workers: LaneWorkers, edition: int = EDITION
) -> Iterator[RequiredFinding]:
    """The findings of this boundary that a run of this edition owes."""
    cases: Sequence[str | None] = boundary.cases(lane) if edition >= boundary.cases_since else ()
    for case in cases or [None]:
        owing = [*_workers(boundary.scope, lane, workers), *_further(boundary, lane, workers, case)]
        yield from (RequiredFinding(worker=worker, case=case) for worker in owing)
        for depth in _depths(boundary.scope, lane):
            yield RequiredFinding(depth=depth, case=case, other_cases=boundary.deepest_cases)
    for depth in _depths(boundary.scope, lane)[-1:] if edition >= boundary.cases_since else ():
        yield from (RequiredFinding(depth=depth, case=case) for case in boundary.deepest_cases)


def _further(boundary: Boundary, lane: Lane, workers: LaneWorkers, case: str | None) -> list[str]:
    """The further workers that owe this case. One in a worktree is in no state that `when` brings about."""
    if boundary.family not in _OF_FURTHER_WORKERS or boundary.scope not in _OF_ANY_CHILD:
        return []
    operation = lane.permissions.denied.get(case or "") if boundary.id == "permission.denied" else None
    return [w for w in workers.further if not (operation and operation.when and w.endswith(WORKTREE))]


def _workers(scope: Scope, lane: Lane, workers: LaneWorkers) -> Iterable[str | None]:
    possible = workers.possible
    by_scope: dict[Scope, Iterable[str | None]] = {
        Scope.LANE: [None],
        Scope.TYPES: sorted({*possible, *lane.declared_types}),
        Scope.FORKS: sorted(worker for worker in workers.tried if type_of(worker) == FORK),
        Scope.NON_FORKS: [worker for worker in possible if type_of(worker) != FORK],
        Scope.SUBAGENTS: possible,
        Scope.NESTED: [worker for worker in possible if depth_of(worker) > 1],
        Scope.WORKERS: [MAIN, *possible],
    }
    return by_scope.get(scope, ())


def _depths(scope: Scope, lane: Lane) -> range:
    below = lane.probed_depth + 1
    by_scope = {Scope.CHILD: range(1, 2), Scope.DEPTHS: range(1, below), Scope.NESTED_DEPTHS: range(2, below)}
    return by_scope.get(scope, range(0))
