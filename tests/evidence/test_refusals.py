"""One call, as the probes see it and as the ledger does."""

import pytest

from forkprobe.evidence.calls import Calls
from forkprobe.evidence.ledger import fields as ledger_fields
from forkprobe.evidence.recording import Recording

ACCEPT = {"decision": "accept", "source": "config"}
REJECT = {"decision": "reject", "source": "config"}
NO_TOOL = "<tool_use_error>Error: No such tool available: Bash"
CANCELLED = "The user doesn't want to proceed"


def accounts(error, tool="Write", decision=None, asked=False):
    """The call's ending and mechanism, then the mechanism of its denial in the ledger."""
    result = {"type": "tool_result", "tool_use_id": "t", "content": error, "is_error": True}
    events = [{"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "t", "name": tool}]}}]
    if asked:
        events.append({"type": "control_request", "request": {"subtype": "can_use_tool", "tool_use_id": "t"}})
    meta = [{"id": "other", "permission_decision": REJECT}, {"id": "t", "permission_decision": decision}]
    events.append({"type": "user", "message": {"content": [result]}, "tool_result_meta": meta})
    recording = Recording(events=events)
    outcome = Calls(recording).outcome("t", tool)
    assert (outcome.text, outcome.is_error) == (error, True)
    denials = [denial.mechanism for denial in recording.ledger()[0].denials]
    return outcome.ending, outcome.mechanism, *denials


@pytest.mark.parametrize(
    ("error", "mechanism"),
    [
        ("PreToolUse:Write hook error: no", "hook"),
        ("Blocked by PreToolUse hook", "hook"),
        ("Execution stopped by PreToolUse hook", "hook"),
        ("Hook PreToolUse:Write denied this tool", "hook"),
        ("<tool_use_error>File is in a directory that is denied", "rule"),
        ("File is covered by a Read deny rule", "rule"),
        ("Permission to read /x has been denied.", "rule"),
        ("Permission to use Bash with command a\nb has been denied.", "rule"),
        ("Permission to use Write has been denied", "no-approver"),
        ("Claude requested permissions to write to /x", "no-approver"),
        ("touch in '/x' was blocked.", "no-approver"),
    ],
)
def test_a_wording_marks_a_refusal_only_where_it_opens_the_error(error, mechanism):
    assert accounts(error) == ("blocked", mechanism, mechanism)
    assert accounts(f"HTTP 403: {error}", "mcp__db__drop") == ("unclear", None)
    assert accounts(error, decision=ACCEPT) == ("ran", None)


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"reason_type": "rule"}, ("rule", "rule")),
        ({"reasonType": "rule", "source": "user_reject"}, ("rule", "rule")),
        ({"source": "hook"}, ("hook", "hook")),
        ({"reasonCode": "hook:PreToolUse:Write", "reasonType": "asyncAgent"}, ("hook", "hook")),
        ({"source": "user_reject"}, ("approver", "approver")),
        ({"reason_type": "classifier"}, ("classifier", "unknown")),
        ({}, ("no-approver", "no-approver")),
        ({"source": "user_abort"}, ("approver",)),
    ],
)
def test_the_builds_own_record_names_what_refused(decision, expected):
    assert accounts("no", decision=REJECT | decision) == ("blocked", *expected)


def test_a_record_that_the_ledger_has_no_word_for_is_named_by_its_wording():
    found = accounts("Permission to use Write has been denied", decision=REJECT | {"reason_type": "mode"})
    assert found == ("blocked", "mode", "no-approver")


def test_a_launch_that_was_let_through_can_still_meet_a_rule():
    assert accounts("Agent type 'x' has been denied", "Agent", ACCEPT) == ("blocked", "rule", "rule")
    assert accounts("Agent type 'x' not found", "Agent", ACCEPT) == ("ran", None)
    assert accounts("The worker failed: this requires approval", "Agent", ACCEPT) == ("ran", None)


@pytest.mark.parametrize(
    "why",
    ["is disabled for this session", "is not among the tools available here", "is listed, but cannot run"],
)
def test_a_withheld_tool_is_a_denial_and_a_misspelt_one_is_not(why):
    assert accounts(f"{NO_TOOL}. Bash {why}") == ("blocked", "no-such-tool", "not-offered")
    assert accounts(f"{NO_TOOL}h</tool_use_error>") == ("blocked", "no-such-tool")


@pytest.mark.parametrize(
    ("error", "tool", "asked", "expected"),
    [
        ("not today", "Bash", False, ("blocked", "unnamed", "unknown")),
        ("These parts require approval", "Bash", False, ("blocked", "no-approver", "no-approver")),
        ("not today", "Bash", True, ("blocked", "approver", "approver")),
        ("not today", "Write", True, ("unclear", None, "approver")),
        ("not today", "Write", False, ("unclear", None)),
        ("It was Interrupted", "Bash", False, ("unclear", None, "unknown")),
        ("Exit code 1", "Bash", True, ("ran", "approver")),
        ("<tool_use_error>InputValidationError", "Write", True, ("unclear", None)),
        ("[Request interrupted by user]", "Bash", False, ("unclear", None)),
        ("[Request interrupted by user]", "Bash", True, ("blocked", "approver")),
        (CANCELLED, "Bash", True, ("blocked", "approver")),
    ],
)
def test_where_a_build_keeps_no_record_doubt_neither_passes_a_probe_nor_an_audit(
    error, tool, asked, expected
):
    assert accounts(error, tool, asked=asked) == expected


def test_the_ledgers_released_functions_take_their_released_arguments():
    assert ledger_fields.refusal(decision=REJECT | {"source": "hook"}, error="no") == "hook"
    assert ledger_fields.refusal({}, "no") is None
    assert ledger_fields.worded_refusal("Permission for this action was denied") == "unknown"
    assert ledger_fields.never_ran("no")
    assert ledger_fields.text_of(ledger_fields.blocks("x" * 5000)) == "x" * 4096 + ledger_fields.CLIPPED
