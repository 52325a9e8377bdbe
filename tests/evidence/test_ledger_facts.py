"""What streams and transcripts both add to, and how little of it is kept."""

import pytest
from made_up_frames import (
    INIT,
    RESULT,
    calls,
    ended,
    gets,
    ledger_of,
    progress,
    says,
    started,
    system,
    workers_in,
)

from forkprobe.evidence.ledger import Denial
from forkprobe.evidence.ledger import facts as ledger_facts


@pytest.mark.parametrize(
    ("tool", "background", "state"),
    [("Agent", True, "completed"), ("Skill", False, "completed"), ("SendMessage", True, "running")],
)
def test_a_calls_result_ends_its_worker_unless_it_only_woke_one_in_the_background(tool, background, state):
    assert (
        workers_in(calls("to-a", tool), started(is_backgrounded=background), gets("to-a"))["a"].state == state
    )


def test_a_transcripts_own_record_marks_a_denial():
    result = gets(is_error=True, permissionDecision={"decision": "reject", "source": "hook"})
    (main,) = ledger_of(transcripts=[(None, [calls("t", "Write"), result], None)]).workers()
    assert main.denials == (Denial("t", "Write", None, "hook"),)


def test_a_denial_has_no_mechanism_until_some_channel_names_one():
    frames = [calls("t", None), system("permission_denied", tool_use_id="t")]
    assert workers_in(*frames)["main"].denials == (Denial("t", "unknown", None, "unknown"),)
    (denial,) = workers_in(*frames, gets(text="PreToolUse hook", is_error=True))["main"].denials
    assert denial.mechanism == "hook"


def test_calls_are_seen_from_the_first_one():
    assert workers_in(started(), progress(), calls(by="a"))["a"].calls_seen


def test_a_workers_start_counts_frames_and_then_transcript_entries():
    ledger = ledger_of([INIT, RESULT], [(None, [says(), says()], None), ({}, [], "a")])
    assert ledger.workers()[1].start == 5


def test_no_frame_can_make_the_ledger_large():
    huge = "x" * 100_000
    frames = [INIT | {"cwd": huge}, calls("t", "Write", file_path=huge), gets(), says(huge)]
    ledger = ledger_of([*frames, started(subagent_type=huge), ended(output_file=huge)])
    assert len(repr((ledger.workers(), ledger.cwd, ledger.transcript_links()))) < 20_000


def test_only_the_latest_failed_calls_are_remembered_for_a_denial_that_is_listed_later(monkeypatch):
    monkeypatch.setattr(ledger_facts, "MAX_ENTRIES", 20)
    frames = [frame for call in "123" for frame in (calls(call), gets(call, is_error=True))]
    ledger = ledger_of([*frames, RESULT | {"permission_denials": [{"tool_use_id": call} for call in "123"]}])
    assert [denial.call for denial in ledger.unplaced_denials()] == ["1"]


@pytest.mark.parametrize("odd", [7, ["a"], ""])
def test_an_id_that_is_no_string_names_no_worker(odd):
    assert list(workers_in(system("task_started", task_id=odd))) == ["main"]


def test_a_worker_that_ended_with_no_sign_of_the_background_ran_in_the_foreground():
    assert workers_in(started(), ended())["a"].background is False


def test_the_stream_alone_says_how_main_ended():
    assert workers_in(transcripts=[(None, [calls(), gets()], None)])["main"].state == "completed"


def test_a_transcript_says_that_a_worker_failed_where_the_stream_never_ends_it():
    assert (
        workers_in(started(), transcripts=[({}, [says(isApiErrorMessage=True)], "a")])["a"].state == "failed"
    )


@pytest.mark.parametrize(
    "report", [[says(by="a")], [calls("r", "SubagentHandback", by="a"), gets("r", by="a")]]
)
def test_a_report_that_was_seen_outweighs_a_notice_that_lacks_it(report):
    assert (
        workers_in(started(description="Review"), *report, ended(summary="Review"))["a"].state == "completed"
    )
