"""Decides who received a worker's answers to its follow-ups. Each is owed to the worker that asked."""

from collections.abc import Iterable

from forkprobe.evidence.ledger.facts import Facts, FollowUp, WorkerFacts
from forkprobe.evidence.ledger.records import Arrival

_WORST_FIRST: tuple[Arrival, ...] = ("main", "lost", "unknown", "launcher")


def arrival_of(facts: Facts, worker: WorkerFacts, follow_ups: Iterable[FollowUp]) -> Arrival:
    """The worst arrival among these answers. `launcher` stands for the worker that asked."""
    return min((_arrival(facts, worker, each) for each in follow_ups), key=_WORST_FIRST.index)


def _arrival(facts: Facts, worker: WorkerFacts, follow_up: FollowUp) -> Arrival:
    asker = follow_up.asker
    if receiver := facts.answered.get(follow_up.call) or follow_up.received_by:
        return "launcher" if receiver is asker else "main" if receiver is facts.main else "unknown"
    if asker is None:
        return "unknown"
    in_stream = _in_stream(facts, asker, follow_up)
    # A transcript has each notice that its worker was given. A report that is sent with a tool needs none.
    if asker.transcribed and worker.reported_at is None:
        return "main" if in_stream == "main" else "lost"
    return in_stream


def _in_stream(facts: Facts, asker: WorkerFacts, follow_up: FollowUp) -> Arrival:
    """Some builds give a subagent's answers to main, and their stream does not say so."""
    answered_at, main = follow_up.answered_at, facts.main
    if answered_at is None:
        return "unknown"
    if asker.delivery_at > answered_at:
        is_shown = asker is main or follow_up.names_asker or follow_up.left_main_idle
        return "launcher" if is_shown else "unknown"
    if main.delivery_at < answered_at:
        return "lost"
    return "main" if asker.announced_at is not None and asker.announced_at < answered_at else "unknown"
