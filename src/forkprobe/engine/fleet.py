"""Deals a plan's trials to remote workers, one at a time, and deals again what a lost worker had."""

import logging
import time
from collections import deque
from queue import Empty, Queue
from typing import Any

from forkprobe.engine.division import NoWorker
from forkprobe.engine.plan import LOST, Plan
from forkprobe.engine.remote import Event, Remote
from forkprobe.engine.reuse import Progress
from forkprobe.engine.runner import survey
from forkprobe.engine.shipment import Shipment, code_digest
from forkprobe.errors import HarnessError
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store
from forkprobe.sandbox.containment import best_available
from forkprobe.text import printable
from forkprobe.verdict.runs import LaneRun

_GRACE = 10
"""Seconds beyond `--patience` for which a worker may be silent. It has to start, and then it has a pulse."""

_log = logging.getLogger(__name__)


def play(plan: Plan, store: Store, progress: Progress | None = None) -> list[LaneRun]:
    """Each lane with all its trials. One that no worker finished is there too, as a problem."""
    trials = sorted(_Fleet(plan, store, progress).play(), key=lambda t: (t.role, t.probe, t.repeat))
    return [run.model_copy(update={"trials": [t for t in trials if t.lane == run.name]}) for run in plan.runs]


class _Fleet:
    def __init__(self, plan: Plan, store: Store, progress: Progress | None) -> None:
        self._options = plan.options
        self._store = store
        self._progress = progress
        self._specs = survey(plan)
        self._shipment = Shipment.of(plan)
        self._waiting = deque(range(len(self._specs)))
        self._results: dict[int, TrialResult] = {}
        self._cut_short: set[int] = set()
        self._live: list[Remote] = []
        self._greeted: set[Remote] = set()
        self._hands: dict[Remote, int | None] = {}
        """Each worker that is ready, with the trial that it is playing."""
        self._losses: list[str] = []

    def play(self) -> list[TrialResult]:
        if self._progress:
            self._progress.expect(len(self._specs))
        events: Queue[Event] = Queue()
        self._live = [Remote(spec, events) for spec in self._options.tx if self._specs]
        try:
            while self._live and len(self._results) < len(self._specs):
                self._attend(events)
                self._deal()
        finally:
            deadline = time.monotonic() + 1.5
            for thread in [remote.hang_up() for remote in self._live]:
                thread.join(deadline - time.monotonic())
        if self._specs and not self._greeted:
            raise NoWorker("--tx: no worker could be reached")
        for number in self._waiting:
            self._give_up(number, f"no worker was left to run it ({'; '.join(self._losses)})")
        return [self._results[number] for number in range(len(self._specs))]

    def _attend(self, events: Queue[Event]) -> None:
        try:
            remote, message = events.get(timeout=1)
            if remote in self._live:
                self._handle(remote, message)
        except Empty:
            pass
        limit = self._options.patience + _GRACE
        for remote in [remote for remote in self._live if time.monotonic() - remote.heard_at > limit]:
            self._lose(remote, f"it was silent for {limit:g} seconds")

    def _handle(self, remote: Remote, message: tuple[Any, ...]) -> None:
        match message:
            case ("hello", code, containment):
                _vet(remote, code, containment)
                self._greeted.add(remote)
                remote.ship(self._shipment)
            case ("ready", trial_specs):
                if trial_specs != [spec.model_dump() for spec in self._specs]:
                    raise _refusal(remote, "the probes give other trials there, or in another order")
                self._hands[remote] = None
            case ("played", payload) if payload and (number := self._hands[remote]) is not None:
                (result,) = self._store.add_payload(payload)
                self._record(number, result)
                self._hands[remote] = None
            case ("played", _):
                self._lose(remote, "a trial gave no result")
            case ("failed", cause) if remote not in self._hands:
                raise _refusal(remote, cause)
            case ("ended", status) if status > 0 and remote not in self._greeted:
                raise _refusal(remote, "its Python could not start forkprobe; install this forkprobe there")
            case ("ended", status):
                self._lose(remote, f"its process ended with status {status}")
            case ("lost" | "failed", cause):
                self._lose(remote, cause)

    def _deal(self) -> None:
        """Nothing starts until every worker is accepted or lost, so a refusal does not depend on speed."""
        if len(self._hands) == len(self._live):
            for remote, number in self._hands.items():
                if number is None and self._waiting:
                    self._hands[remote] = self._waiting.popleft()
                    remote.send("play", self._hands[remote])

    def _lose(self, remote: Remote, cause: str) -> None:
        self._live.remove(remote)
        remote.hang_up()
        self._losses.append(f"{remote.name}: {cause}")
        _log.warning("Lost worker %s", printable(self._losses[-1]))
        number = self._hands.pop(remote, None)
        if number in self._cut_short:  # It may be what ends them, and must not end the whole fleet.
            self._give_up(number, f"two workers were lost while running it ({self._losses[-1]})")
        elif number is not None:
            self._cut_short.add(number)
            self._waiting.append(number)

    def _give_up(self, number: int, problem: str) -> None:
        spec = self._specs[number]
        fields = spec.model_dump() | {"boundaries": [*spec.boundaries, LOST]}
        self._record(number, TrialResult(**fields, problem=problem))

    def _record(self, number: int, result: TrialResult) -> None:
        self._results[number] = result
        if self._progress:
            self._progress.advance(result)


def _vet(remote: Remote, code: str, containment: str) -> None:
    if code != code_digest():
        raise _refusal(remote, "its forkprobe differs from this one; install the same on both")
    if containment != best_available():
        raise _refusal(remote, f"its containment is `{containment}`, and this run's is `{best_available()}`")


def _refusal(remote: Remote, cause: str) -> HarnessError:
    return HarnessError(f"--tx {remote.name}: {cause}")
