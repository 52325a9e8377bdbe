"""How a stream says that main or a subagent ended, and where its result went."""

import pytest
from made_up_frames import (
    INIT,
    RESULT,
    asks,
    calls,
    ended,
    gets,
    hears,
    ledger_of,
    progress,
    says,
    started,
    system,
    updated,
    workers_in,
)

LIMIT = "NOTE: this agent stopped at its 2-turn limit"
LAUNCH = calls("to-a", "Agent")
NO_OUTPUT = "(Subagent completed but returned no output.)"


def main_after(*frames):
    return ledger_of(frames).workers()[0]


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"stop_reason": "end_turn", "result_index": 0}, "completed"),
        ({"terminal_reason": "aborted_tools"}, "stopped"),
        ({"terminal_reason": "hook_stopped"}, "partial"),
        ({"subtype": "error_max_turns"}, "partial"),
        ({"subtype": "error_during_execution"}, "failed"),
        ({"is_error": True}, "failed"),
        ({"stop_reason": "tool_deferred"}, "partial"),
        ({"stop_reason": "max_tokens"}, "partial"),
        ({"stop_reason": "refusal"}, "partial"),
        ({"result_index": 1}, "unknown"),
    ],
)
def test_a_results_fault_stands_whatever_follows(fields, state):
    assert main_after(INIT, RESULT | fields).state == state
    assert main_after(INIT, RESULT | fields, INIT, RESULT).state == state


@pytest.mark.parametrize(
    ("frames", "state"),
    [
        ([], "unknown"),
        ([system("status")], "running"),
        ([INIT, INIT, RESULT], "running"),
        ([INIT, RESULT, says()], "running"),
        ([INIT, RESULT, RESULT, INIT], "running"),
        ([INIT, RESULT, RESULT, INIT, says(by="a")], "running"),
        ([INIT, RESULT, says(by="a")], "completed"),
        ([says(), INIT, RESULT], "unknown"),
        ([RESULT], "unknown"),
        ([says(by="a"), INIT, RESULT], "completed"),
        ([INIT, hears("[Request interrupted by user]"), RESULT], "stopped"),
        ([INIT, hears("[Request interrupted by user]", by="a"), RESULT], "completed"),
        ([INIT, calls(), RESULT], "partial"),
        ([INIT, asks(), RESULT], "unknown"),
    ],
)
def test_main_is_complete_only_if_each_turn_has_its_start_and_its_result(frames, state):
    assert main_after(*frames).state == state


@pytest.mark.parametrize(
    ("frames", "state"),
    [
        ([], "running"),
        ([updated(status="paused")], "running"),
        ([updated(status="completed")], "completed"),
        ([updated(status="killed"), ended()], "stopped"),
        ([updated(status="completed"), ended(status="failed")], "failed"),
        ([ended(status="stopped", turn_limit=2, handback="withheld")], "stopped"),
        ([ended(turn_limit=2)], "partial"),
        ([ended(summary=LIMIT)], "partial"),
        ([ended(), started()], "running"),
        ([gets("to-a"), ended(), started()], "running"),
        ([ended(status="failed"), started(), ended()], "completed"),
        ([gets("to-a")], "completed"),
        ([gets("to-a", is_error=True)], "failed"),
        ([gets("to-a", NO_OUTPUT)], "partial"),
        ([ended(), gets("to-a", NO_OUTPUT)], "completed"),
        ([gets("to-a", "Async agent launched")], "running"),
        ([gets("to-a", tool_use_result={"isAsync": True})], "running"),
        ([updated(is_backgrounded=True), calls(by="a"), gets(by="a"), ended()], "partial"),
        ([calls(by="a"), gets(by="a"), ended()], "completed"),
        ([asks(agent_id="a"), ended()], "unknown"),
    ],
)
def test_how_a_subagent_ends(frames, state):
    assert workers_in(LAUNCH, started(), *frames)["a"].state == state


@pytest.mark.parametrize(
    "frame",
    [
        updated(status="failed", error="Boom"),
        ended(status="failed", summary="Boom"),
        gets("to-a", "Boom", is_error=True),
    ],
)
def test_a_failure_gives_its_cause(frame):
    assert workers_in(LAUNCH, started(), frame)["a"].reason == "Boom"


def test_mains_failure_gives_its_cause():
    assert main_after(INIT, RESULT | {"is_error": True, "result": "Boom"}).reason == "Boom"


@pytest.mark.parametrize("description", ["Review", "x" * 300, "x" * 600])
def test_a_notice_that_repeats_the_description_is_no_report(description):
    assert workers_in(started(description=description), ended(summary=description))["a"].state == "partial"


@pytest.mark.parametrize(
    ("frames", "output"),
    [
        ([ended(summary="x" * 600)], "x" * 500 + "…"),
        ([says("x" * 600, by="a"), ended()], "x" * 500 + "…"),
        ([ended(handback="send", handback_report={"text": "x" * 600})], "x" * 500 + "…"),
        ([calls("r", "SubagentHandback", by="a", message="x" * 600)], "x" * 500 + "…"),
        ([says("Half.", by="a"), says("API Error", by="a", error="unknown")], "Half."),
    ],
    ids=["summary", "text", "handed back", "handing back", "error"],
)
def test_output_is_the_start_of_the_workers_last_words(frames, output):
    assert workers_in(started(), *frames)["a"].output == output


NESTED = [started("a"), started("b", parent_task_id="a", is_backgrounded=True, run_id="run")]
LISTENS = [calls(by="a"), gets(by="a")]
REPORTS = [calls("r", "SubagentHandback", by="b"), gets("r", by="b")]


@pytest.mark.parametrize(
    ("frames", "arrived"),
    [
        ([ended("a")], None),
        ([ended("b"), *LISTENS, ended("a")], "launcher"),
        ([*LISTENS, ended("b"), ended("a")], "lost"),
        ([*LISTENS, ended("b"), INIT, ended("a")], "lost"),
        ([*LISTENS, ended("b"), ended("a"), INIT], "unknown"),
        ([*LISTENS, ended("b"), ended("a", status="failed"), gets("to-a", is_error=True)], "unknown"),
        ([*REPORTS, *LISTENS, ended("b"), ended("a")], "launcher"),
        ([updated("b", status="completed"), *LISTENS, ended("b")], "launcher"),
        ([ended("b"), calls("r", "SubagentHandback", by="a"), gets("r", by="a")], "lost"),
        ([ended("b"), calls("to-c", "Agent", by="a"), gets("to-c", "Async agent launched", by="a")], "lost"),
        ([ended("b"), progress("a"), ended("a")], "launcher"),
        ([ended("b"), progress("a", summary="Reading")], "lost"),
        ([says(by="a"), ended("b"), progress("a"), ended("a")], "lost"),
        ([progress("a"), ended("b"), ended("a")], "unknown"),
        ([ended("a"), ended("b"), started("a")], "launcher"),
        ([ended("a"), ended("b"), INIT], "main"),
        ([ended("a"), ended("b")], "lost"),
        ([ended("b"), *LISTENS, RESULT | {"origin": {"runId": "run"}}], "main"),
        (
            [
                ended("b"),
                started("b", run_id="next"),
                ended("b"),
                *LISTENS,
                RESULT | {"origin": {"runId": "run"}},
            ],
            "launcher",
        ),
        ([ended("b"), started("b"), *LISTENS, ended("b")], "lost"),
    ],
)
def test_a_background_result_arrives_when_its_launcher_next_listens(frames, arrived):
    assert workers_in(*NESTED, *frames)["b"].result_arrived == arrived


def test_a_result_with_no_known_launcher_or_another_receiver_has_not_arrived():
    assert workers_in(ended(subagent_type="own"))["a"].result_arrived == "unknown"
    notice = hears("<task-notification><task-id>b</task-id><status>completed</status>")
    assert workers_in(*NESTED, transcripts=[({}, [notice], "c")])["b"].result_arrived == "unknown"


def tokens(count):
    return f"\n<usage>subagent_tokens: {count}\ntool_uses: 0</usage>"


UNQUOTED = ended(summary="Review")
STATUS_ONLY = [updated(is_backgrounded=True), ended(summary='Agent "Review" came to rest')]


@pytest.mark.parametrize(
    ("frames", "state"),
    [
        ([UNQUOTED, gets("to-a", "Prompt is too long" + tokens(0))], "failed"),
        ([UNQUOTED, gets("to-a", "Prompt is too long", tool_use_result={"totalTokens": 0})], "failed"),
        ([UNQUOTED, gets("to-a", "API Error: 500")], "failed"),
        ([UNQUOTED, gets("to-a", "API Error: these are handled well" + tokens(90))], "completed"),
        ([ended(), gets("to-a", "A gateway that counts nothing" + tokens(0))], "completed"),
        ([says(by="a"), says("API Error", by="a", error="unknown"), *STATUS_ONLY], "failed"),
        ([says("API Error", by="a", error="unknown"), says(by="a"), *STATUS_ONLY], "completed"),
        (STATUS_ONLY, "unknown"),
    ],
)
def test_a_worker_that_an_old_build_calls_completed_may_have_failed(frames, state):
    assert workers_in(LAUNCH, started(description="Review"), *frames)["a"].state == state


def test_a_worker_with_no_task_events_is_not_known_to_have_completed():
    assert workers_in(LAUNCH, gets("to-a"))["to-a"].state == "unknown"
