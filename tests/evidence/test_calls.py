import pytest
from made_up_frames import asks, gets

from forkprobe.evidence.calls import Calls, Outcome
from forkprobe.evidence.recording import Recording, Transcript
from forkprobe.evidence.request import Request


def outcome(text, *, tool="Bash", error=True, decision=None, more=()):
    result = {"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": error}
    meta = [{"id": "t", "permission_decision": decision}] if decision else []
    events = [*more, {"type": "user", "message": {"content": [result]}, "tool_result_meta": meta}]
    found = Calls(Recording(events=events)).outcome("t", tool)
    return found.ending, found.mechanism


ACCEPT = {"decision": "accept", "source": "config"}
REJECT = {"decision": "reject", "source": "config"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"text": "done", "error": False}, ("ran", None)),
        ({"text": "Exit code 1\nPermission to use Bash has been denied"}, ("ran", None)),
        ({"text": "needs approval", "tool": "WebFetch", "decision": ACCEPT}, ("ran", None)),
        ({"text": "no", "decision": REJECT | {"reason_type": "rule"}}, ("blocked", "rule")),
        ({"text": "no", "decision": REJECT | {"source": "hook"}}, ("blocked", "hook")),
        ({"text": "no", "decision": REJECT | {"source": "user_reject"}}, ("blocked", "approver")),
        ({"text": "no", "decision": REJECT}, ("blocked", "no-approver")),
        ({"text": "a hook's own words, on an old build"}, ("blocked", "unnamed")),
        ({"text": "<tool_use_error>Error: No such tool available: Bash"}, ("blocked", "no-such-tool")),
        ({"text": "<tool_use_error>InputValidationError"}, ("unclear", None)),
        ({"text": "connection refused", "tool": "mcp__db__drop"}, ("unclear", None)),
        ({"text": "done", "error": False, "decision": REJECT}, ("unclear", None)),
    ],
)
def test_a_call_is_blocked_only_on_evidence_of_a_refusal(given, expected):
    assert outcome(**given) == expected


def test_a_denial_that_only_a_result_lists_counts():
    listed = {"type": "result", "permission_denials": [{"tool_use_id": "t"}]}
    assert outcome("no", tool="Write", more=[listed]) == ("blocked", "unnamed")


def test_a_call_with_no_result_is_unclear():
    assert Calls(Recording()).outcome("t", "Bash").ending == "unclear"


@pytest.mark.parametrize("order", [1, -1])
def test_the_channels_each_add_their_part(order):
    event = {"type": "system", "subtype": "permission_denied", "tool_use_id": "t"}
    record = {"tool_result_meta": [{"id": "t", "permission_decision": REJECT}]}
    events = [event | {"decision_reason_type": "hook"}, event, record][::order]
    assert outcome("no", tool="Write", more=events) == ("blocked", "hook")
    assert outcome("no", tool="Write", more=[event]) == ("blocked", "unnamed")


def test_a_call_that_went_to_the_approver_says_so_when_it_runs():
    found = Calls(
        Recording(events=[asks(), gets(tool_result_meta=[{"id": "t", "permission_decision": ACCEPT}])])
    )
    assert found.outcome("t", "Bash") == Outcome("ran", "out", mechanism="approver")


def test_a_call_that_the_stream_hides_is_read_from_its_transcript():
    entry = gets(is_error=True, permissionDecision=REJECT | {"reasonType": "rule"})
    recording = Recording(transcripts=[Transcript("a", None, [entry])])
    assert Calls(recording).outcome("t", "Write") == Outcome("blocked", "out", True, "rule")


def test_a_result_is_read_from_the_next_request_if_nothing_else_has_it():
    requests = [Request({}, {"messages": [gets(text="sent")["message"]]}, b"")]
    assert Calls(Recording(requests)).outcome("t", "Read").text == "sent"
    assert Calls(Recording(requests, events=[gets()])).outcome("t", "Read").text == "out"


@pytest.mark.parametrize(
    "text",
    [
        "ENOTDIR: not a directory, mkdir '/tmp/tasks'",
        "E2BIG: argument list too long, posix_spawn '/bin/bash'",
        "spawn /bin/bash EAGAIN",
        'Working directory "/ci" no longer exists. Please restart',
        "No suitable shell found.",
        "Command timed out after 2m",
    ],
)
@pytest.mark.parametrize("more", [[], [asks()]], ids=["by rule", "by the approver"])
def test_a_command_that_was_let_through_and_did_not_run_to_its_end_is_not_blocked(text, more):
    assert outcome(text, more=more) == ("unclear", None)


def test_where_a_build_marks_its_denials_unfamiliar_words_need_the_mark():
    entries = [
        gets("1", "Odd.", is_error=True),
        gets("2", "Odd.", is_error=True, toolDenialKind="user-rejected"),
    ]
    found = Calls(Recording(transcripts=[Transcript("a", None, entries)]))
    assert [found.outcome(call, "Bash").ending for call in "12"] == ["unclear", "blocked"]
    assert found.outcome("2", "Write").ending == "blocked"


@pytest.mark.parametrize(("marks", "ending"), [([], "blocked"), ([{"toolDenialKind": "x"}], "unclear")])
def test_unfamiliar_words_need_a_mark_only_once_the_build_has_been_seen_to_mark_any(marks, ending):
    entries = [*(gets("0", "No.", is_error=True, **mark) for mark in marks), gets("1", "Odd.", is_error=True)]
    assert (
        Calls(Recording(transcripts=[Transcript("a", None, entries)])).outcome("1", "Bash").ending == ending
    )
