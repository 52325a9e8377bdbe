"""Who received the answer to a follow-up, for each order of events. The answer is given at moment 5."""

import pytest

from forkprobe.evidence.ledger.facts import Facts, FollowUp
from forkprobe.evidence.ledger.follow_ups import arrival_of

DONE = ("completed", None)


def arrival(asker=None, main_woke_at=-1, reported_at=None, receiver=None, **more):
    facts = Facts()
    workers = {name: facts.worker(name, None) for name in ("asker", "worker", "other")} | {"main": facts.main}
    for key, value in (asker or {}).items():
        setattr(workers["asker"], key, value)
    facts.main.delivery_at, workers["worker"].reported_at = main_woke_at, reported_at
    given = {"asker": workers["asker"], "answered_at": 5, "received_by": workers.get(receiver)} | more
    return arrival_of(facts, workers["worker"], [FollowUp("call", "worker", **given)])


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ({"receiver": "asker"}, "launcher"),
        ({"receiver": "main"}, "main"),
        ({"receiver": "other"}, "unknown"),
        ({"answered_at": None}, "unknown"),
        ({}, "lost"),
        ({"asker": {"delivery_at": 6}}, "unknown"),
        ({"asker": {"delivery_at": 6}, "names_asker": True}, "launcher"),
        ({"asker": {"delivery_at": 6}, "left_main_idle": True}, "launcher"),
        ({"asker": {"delivery_at": 5}, "names_asker": True}, "lost"),
        ({"main_woke_at": 5}, "unknown"),
        ({"main_woke_at": 6, "asker": {"announced_at": 4}}, "main"),
        ({"main_woke_at": 6, "asker": {"announced_at": 5}}, "unknown"),
        ({"main_woke_at": 6, "asker": {"announced_at": 4, "transcribed": DONE}}, "main"),
        ({"main_woke_at": 6, "asker": {"transcribed": DONE}}, "lost"),
        ({"main_woke_at": 6, "asker": {"transcribed": DONE}, "reported_at": 4}, "unknown"),
    ],
)
def test_where_an_answer_arrives(run, expected):
    assert arrival(**run) == expected


def test_the_worst_of_several_answers_counts():
    facts = Facts()
    asker, worker = facts.worker("asker", None), facts.worker("worker", None)
    received, unasked = FollowUp("1", "worker", asker, received_by=asker), FollowUp("2", "worker")
    assert arrival_of(facts, worker, [received, unasked]) == "unknown"
