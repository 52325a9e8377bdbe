import json

import pytest

from forkprobe.evidence import signs
from forkprobe.evidence.recording import Recording


@pytest.mark.parametrize(
    ("error", "is_for_good"),
    [
        ("Agent type 'fork' not found. Available agents: Plan", True),
        ("Agent type 'fork' has been denied by permission rule 'Agent(fork)'", True),
        ("Agent type 'Plan' is not offered in this session.", True),
        ("Agent type 'Plan' is unavailable because every tool it may use is denied", True),
        ("Fork is not available inside a forked worker.", True),
        ("Subagent nesting limit reached (depth 2 of 2).", True),
        ("Agent type 'Plan' could not be loaded from its plugin.", False),
        ("git: command not found", False),
        ("The model is not available", False),
    ],
)
def test_only_a_launch_that_can_never_succeed_shows_that_there_is_no_such_worker(error, is_for_good):
    assert signs.is_no_such_worker(error) == is_for_good


def test_the_first_line_is_one_short_sentence_without_markup():
    assert signs.first_line(" <tool_use_error>No v1.2 here. Try again.</tool_use_error>") == "No v1.2 here."
    assert signs.first_line("one\ntwo") == "one"
    assert signs.first_line("x" * 300) == "x" * 200


def result(denials):
    return {"type": "result", "permission_denials": [{}] * denials}


@pytest.mark.parametrize(
    ("output", "denials"),
    [
        (json.dumps(result(2), indent=1), 2),
        (json.dumps([result(2), result(1), {"type": "system"}, 7]), 1),
        (f"{json.dumps(result(2))}\n{json.dumps({'type': 'result'})}\n", 0),
        ("All done.", None),
    ],
)
def test_denials_are_those_of_the_last_result_in_any_format(output, denials):
    assert signs.last_denials(Recording(output=bytearray(output.encode()))) == denials


def test_events_are_matched_to_their_own_worker_and_call():
    start = {"type": "system", "subtype": "task_started"}
    events = [start | {"task_id": "a", "is_backgrounded": True}, start | {"task_id": "b"}]
    running = Recording(events=events)
    ended = Recording(events=[{"type": "control_response"}, result(0) | {"deferred_tool_use": {"id": "t"}}])
    assert [signs.announced_backgrounding(running, name) for name in "abc"] == [[True], [None], []]
    assert [signs.deferrals(ended, call_id) for call_id in "tu"] == [1, 0]
    assert (signs.has_host(running), signs.has_result(running)) == (False, False)
    assert (signs.has_host(ended), signs.has_result(ended)) == (True, True)


def test_complaints_are_found_among_other_words():
    warning = "Ignoring 2 permissions.allow entries: this workspace has not been trusted"
    noisy = Recording(stderr=bytearray(b"\xff " + warning.encode() + b". Input must be provided"))
    assert (signs.ignored_rules(noisy), signs.lacked_a_prompt(noisy)) == (warning, True)
    assert (signs.ignored_rules(Recording()), signs.lacked_a_prompt(Recording())) == (None, False)
    assert [signs.was_left_out(text) for text in ("The call was not executed.", "Done.")] == [True, False]
    assert [signs.is_expansion(text) for text in ("<command-name>/x</command-name>", "/x")] == [True, False]


def test_the_trust_dialog_is_found_however_the_screen_wraps_it():
    assert signs.asks_for_trust(Recording(attachments={"screen.txt": "1. Yes, I trust\n   this folder"}))
    assert not signs.asks_for_trust(Recording(attachments={"screen.txt": "Trust me."}))
    assert not signs.asks_for_trust(Recording())
