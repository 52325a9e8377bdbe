"""What the ledger puts a denial down to, where each channel tells only a part."""

import json

import pytest
from made_up_frames import calls, gets, system, workers_in


def denied(reason):
    return system("permission_denied", tool_use_id="t", decision_reason_type=reason, message="Odd.")


@pytest.mark.parametrize(
    ("reasons", "mechanism"),
    [
        (["hook"], "hook"),
        (["other"], "no-approver"),
        (["subcommandResults"], "no-approver"),
        (["new"], "unknown"),
        (["hook", "other"], "hook"),
    ],
)
def test_an_event_with_unfamiliar_words_is_read_by_its_reason(reasons, mechanism):
    (denial,) = workers_in(calls(tool="Bash"), *map(denied, reasons))["main"].denials
    assert denial.mechanism == mechanism


@pytest.mark.parametrize(("answer", "mechanism"), [("deny", "hook"), ("ask", "hook"), ("allow", "unknown")])
def test_a_transcript_shows_a_hooks_answer_beside_the_mark_of_a_denial(answer, mechanism):
    printed = json.dumps({"hookSpecificOutput": {"permissionDecision": answer}})
    note = {
        "type": "attachment",
        "attachment": {"hookEvent": "PreToolUse", "toolUseID": "t", "stdout": printed},
    }
    entries = [calls(tool="Bash"), note, gets(text="Odd.", is_error=True, toolDenialKind="permission-rule")]
    (denial,) = workers_in(transcripts=[({}, entries, None)])["main"].denials
    assert denial.mechanism == mechanism
