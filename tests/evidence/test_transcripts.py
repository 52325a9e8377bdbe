"""What a worker's transcript alone says of it."""

import pytest
from made_up_frames import calls, ended, gets, hears, ledger_of, says, started, workers_in

HANDED_BACK = [calls("r", "SubagentHandback", message="Report."), gets("r")]


def attachment(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind, **fields}}


def notice(task, status="completed"):
    return f"<task-notification><task-id>{task}</task-id><status>{status}</status>"


def transcribed(*entries, **meta):
    return ledger_of(transcripts=[(meta, entries, "a")]).workers()[1]


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([], "unknown"),
        ([says()], "completed"),
        (HANDED_BACK, "completed"),
        ([says(stop_reason="tool_use")], "running"),
        ([says(), calls()], "running"),
        ([says(), hears("Go on.")], "running"),
        ([says(), hears(notice("b"))], "running"),
        ([says(), hears("Use SubagentHandback.")], "running"),
        ([says(), hears(notice("b") + "SubagentHandback")], "completed"),
        ([says(), hears("An aside.", isMeta=True)], "completed"),
        ([says(), hears("<command-name>"), hears("<local-command-stdout>")], "completed"),
        ([says(), attachment("anything-else")], "completed"),
        ([says(), attachment("max_turns_reached")], "partial"),
        ([says(), attachment("hook_deferred_tool")], "partial"),
        ([says(stop_reason="max_tokens")], "partial"),
        ([says(stop_reason="refusal")], "partial"),
        ([says(), hears("[Request interrupted by user]")], "stopped"),
    ],
)
def test_how_a_transcript_ends(entries, state):
    assert transcribed(*entries).state == state


def test_an_api_error_is_the_reason_and_not_the_workers_output():
    worker = transcribed(says("Half."), says("API Error: 500", isApiErrorMessage=True))
    assert (worker.state, worker.reason, worker.output) == ("failed", "API Error: 500", "Half.")


def test_a_worker_that_has_finished_in_the_middle_of_a_turn_is_partial():
    assert transcribed(calls(), gets(), finished=True).state == "partial"
    assert transcribed(says(), finished=True).state == "completed"


def test_a_result_written_before_its_call_answers_that_call_alone():
    assert transcribed(gets("1"), calls("1"), calls("2"), gets("2"), says()).state == "completed"
    assert transcribed(gets("1"), calls("1"), calls("2"), says()).state == "partial"
    assert transcribed(calls("1"), gets("1"), calls("1"), says()).state == "partial"


def test_entries_that_are_another_workers_are_left_out():
    denied = gets("to-a", "PreToolUse hook", is_error=True)
    assert not transcribed(denied, says(), toolUseId="to-a").denials
    (main,) = ledger_of(transcripts=[(None, [says(), denied | {"isSidechain": True}], None)]).workers()
    assert (main.state, main.denials) == ("completed", ())


@pytest.mark.parametrize(("shape", "background"), [("background", True), ("foreground", False), ("?", None)])
def test_the_meta_file_places_a_worker(shape, background):
    worker = transcribed(spawnDepth=3, requestShape=shape, agentType="reviewer")
    assert (worker.depth, worker.parent, worker.background, worker.path) == (3, None, background, "reviewer")


def test_the_meta_file_names_the_launcher():
    workers = ledger_of(
        transcripts=[({"parentAgentId": "a"}, [], "b"), ({"spawnDepth": 1}, [], "a")]
    ).workers()
    assert [(worker.id, worker.parent) for worker in workers] == [("main", None), ("a", "main"), ("b", "a")]


def test_a_notice_that_a_report_quotes_is_not_taken_for_one():
    told = [hears(notice("a") + notice("b", "failed")), says()]
    transcripts = [(None, told, None), ({}, [says()], "a"), ({}, [says()], "b")]
    assert {worker.state for worker in ledger_of(transcripts=transcripts).workers()} == {"completed"}


@pytest.mark.parametrize(
    ("entries", "state"),
    [([says()], "completed"), ([calls(), gets()], "partial"), ([says(isApiErrorMessage=True)], "failed")],
)
def test_a_worker_that_the_stream_calls_complete_must_be_so_in_its_transcript(entries, state):
    assert workers_in(started(), ended(), transcripts=[({}, entries, "a")])["a"].state == state


HISTORY = [calls("p", "Bash"), gets("p", "PreToolUse hook", is_error=True), hears(notice("b", "failed"))]
OWN = [calls("own", "Bash"), gets("own", "PreToolUse hook", is_error=True), says()]


@pytest.mark.parametrize("handover", [gets("to-a"), hears("<fork-boilerplate>")])
def test_a_forks_copy_of_its_launchers_conversation_is_not_its_own(handover):
    entries = [*HISTORY, calls("to-a", "Agent"), calls("to-sibling", "Agent"), handover, *OWN]
    fork = transcribed(*entries, isFork=True, toolUseId="to-a")
    assert (fork.state, [denial.call for denial in fork.denials]) == ("completed", ["own"])


def test_a_fork_with_no_meta_file_is_known_from_the_stream():
    transcripts = [(None, [*HISTORY, gets("to-a"), *OWN], "a")]
    fork = workers_in(started(subagent_type="fork"), ended(), transcripts=transcripts)["a"]
    assert [denial.call for denial in fork.denials] == ["own"]


def test_a_forks_transcript_that_is_all_history_shows_no_ending():
    assert transcribed(*HISTORY, says(), isFork=True, toolUseId="to-a").state == "unknown"


@pytest.mark.parametrize(
    ("event", "stdout", "mechanism"),
    [
        ("PreToolUse", '{"hookSpecificOutput": {"permissionDecision": "ask"}}', "hook"),
        ("PreToolUse", '{"hookSpecificOutput": {"permissionDecision": "allow"}}', "no-approver"),
        ("PreToolUse", "logged", "no-approver"),
        ("PostToolUse", '{"hookSpecificOutput": {"permissionDecision": "ask"}}', "no-approver"),
    ],
)
def test_a_hook_that_asks_with_nobody_to_answer_has_denied_the_call(event, stdout, mechanism):
    answer = attachment("hook_success", hookEvent=event, toolUseID="t", stdout=stdout)
    result = gets(is_error=True, permissionDecision={"decision": "reject", "source": "config"})
    assert [denial.mechanism for denial in transcribed(calls(), answer, result).denials] == [mechanism]
