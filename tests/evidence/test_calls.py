import pytest

from forkprobe.evidence.calls import Calls
from forkprobe.evidence.recording import Recording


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
