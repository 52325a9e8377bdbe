"""A worker is sent a follow-up only once its transcript is whole."""

import json
from types import SimpleNamespace

from forkprobe.model.wire import HANDBACK, Call
from forkprobe.probing.launching import is_saved

ENTRIES = [
    {"type": "text", "text": "REPORT"},
    {"type": "tool_use", "id": "back", "name": HANDBACK, "input": {"message": "REPORT"}},
    {"tool_use_id": "back", "type": "tool_result"},
]


def saved_after_each_entry(*last_calls):
    worker = SimpleNamespace(output="REPORT", last_calls=last_calls)
    return [is_saved(worker, json.dumps(ENTRIES[:count], separators=(",", ":"))) for count in range(4)]


def test_a_report_in_text_is_saved_once_it_is_written():
    assert saved_after_each_entry() == [False, True, True, True]


def test_a_report_that_is_handed_back_is_saved_only_with_the_result_of_its_call():
    assert saved_after_each_entry(Call(HANDBACK, {}, "back")) == [False, False, False, True]
