"""What a stream shows of a follow-up. Main has launched `a` and `b`, and `a` has ended once."""

import pytest
from made_up_frames import INIT, RESULT, calls, ended, gets, says, started, system, workers_in

RECEIPT = '{"resumedAgentId": "a"}'
RUNNING = (
    *(calls("to-a", "Agent", subagent_type="Plan"), started(is_backgrounded=True, spawn_depth=1)),
    *(calls("to-b", "Agent"), started("b", is_backgrounded=True, spawn_depth=1)),
    *(gets("to-a", "Async agent launched"), gets("to-b", "Async agent launched")),
)
MAIN_IDLES = (says("Waiting."), RESULT)
MAIN_WAKES = (INIT, says("Thanks."))
B_LISTENS = (calls("read", by="b"), gets("read", by="b"))


def again(call="more", **fields):
    return system("task_started", task_id="a", tool_use_id=call, **fields)


def asked(by=None, call="more", **fields):
    return calls(call, "SendMessage", by=by), again(call, **fields), gets(call, RECEIPT, by=by)


def after_first_end(*frames):
    return workers_in(*RUNNING, ended(), *frames)["a"]


@pytest.mark.parametrize(
    ("frames", "path"),
    [
        pytest.param((calls("more", "SendMessage"), again()), "Plan(resumed)", id="sent before any end"),
        pytest.param((ended(), again()), "Plan(resumed)", id="by a call that the stream hides"),
        pytest.param(
            (calls("more", "SendMessage"), gets("more", RECEIPT)), "Plan(resumed)", id="receipt alone"
        ),
        pytest.param((ended(), again("to-a")), "Plan", id="woken under its own launch"),
        pytest.param((ended(), again(None)), "Plan", id="woken by no call"),
        pytest.param((again(),), "Plan", id="announced twice while it runs"),
        pytest.param((calls("more", "Read"), again()), "Plan", id="by another tool while it runs"),
    ],
)
def test_only_a_follow_up_marks_a_worker_as_resumed(frames, path):
    assert workers_in(*RUNNING, *frames, ended())["a"].path == path


@pytest.mark.parametrize(
    ("frames", "arrived"),
    [
        pytest.param((*asked(), ended(), RESULT, *MAIN_WAKES), "launcher", id="main wakes"),
        pytest.param((*asked(), ended()), "lost", id="main never listens"),
        pytest.param((*asked("b", parent_task_id="b"), ended(), *B_LISTENS), "launcher", id="b is named"),
        pytest.param((*asked("b"), ended(), *B_LISTENS), "unknown", id="b is not named"),
        pytest.param(
            (started("c"), *asked("b", parent_task_id="c"), ended(), *B_LISTENS), "unknown", id="c is named"
        ),
        pytest.param((again(parent_task_id="b"), ended(), *B_LISTENS), "launcher", id="b's call is hidden"),
        pytest.param((again(), ended(), *B_LISTENS), "unknown", id="nobody is known to have asked"),
        pytest.param(
            (calls("more", "SendMessage", by="b"), again(), ended()), "lost", id="b never gets its receipt"
        ),
        pytest.param(
            (calls("more", "SendMessage"), gets("more", RECEIPT), again(), ended(), RESULT, *MAIN_WAKES),
            "launcher",
            id="the receipt comes first",
        ),
    ],
)
def test_an_answer_is_owed_to_the_worker_that_asked(frames, arrived):
    assert after_first_end(*frames).result_arrived == arrived


def test_a_receipt_that_comes_before_any_end_is_still_answered():
    frames = (calls("more", "SendMessage"), gets("more", RECEIPT), again(), ended(), RESULT, *MAIN_WAKES)
    assert workers_in(*RUNNING, *frames)["a"].result_arrived == "launcher"


@pytest.mark.parametrize(
    ("frames", "arrived"),
    [
        pytest.param((*MAIN_IDLES, *asked("b"), ended(), *B_LISTENS), "launcher", id="main never wakes"),
        pytest.param(
            (*MAIN_IDLES, *asked("b"), ended(), *B_LISTENS, ended("b"), *MAIN_WAKES),
            "launcher",
            id="main wakes after b has ended",
        ),
        pytest.param(
            (*MAIN_IDLES, *asked("b"), ended(), *MAIN_WAKES, *B_LISTENS, ended("b")),
            "unknown",
            id="main wakes while b runs",
        ),
        pytest.param(
            (*asked("b"), ended(), *B_LISTENS, ended("b"), RESULT, *MAIN_WAKES), "unknown", id="main was busy"
        ),
    ],
)
def test_an_answer_that_leaves_main_idle_went_to_the_asker(frames, arrived):
    assert after_first_end(*frames).result_arrived == arrived


def test_an_answer_whose_run_wakes_main_went_to_main():
    woken = RESULT | {"origin": {"runId": "second"}}
    frames = (*asked("b", parent_task_id="b", run_id="second"), ended(), *B_LISTENS, woken, INIT)
    assert after_first_end(*frames).result_arrived == "main"


def test_a_second_follow_up_needs_an_answer_of_its_own():
    first = (*asked(), ended(), RESULT, *MAIN_WAKES)
    assert after_first_end(*first, *asked(call="last"), ended()).result_arrived == "lost"


def test_a_worker_that_wakes_under_an_answered_follow_up_is_not_asked_anew():
    first = (*asked("b", parent_task_id="b"), ended(), *B_LISTENS)
    assert after_first_end(*first, again(), ended()).result_arrived == "launcher"


def test_a_report_that_is_sent_with_a_tool_is_the_answer():
    report = (calls("report", "SubagentHandback", by="a"), gets("report", by="a"))
    assert after_first_end(*asked(), *report, RESULT, *MAIN_WAKES, ended()).result_arrived == "launcher"
