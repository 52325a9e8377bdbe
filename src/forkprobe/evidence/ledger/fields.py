"""What a tool call and its result mean to the ledger."""

import json
import re

from forkprobe.evidence.content import CLIPPED, Frame, blocks, mapping, mappings, string, text_of
from forkprobe.evidence.ledger.records import Mechanism
from forkprobe.evidence.refusals import Decision, classify, likely_mechanism, never_ran, worded

__all__ = [
    "CLIPPED",
    "FOLLOW_UP_TOOL",
    "LAUNCH_TOOLS",
    "REPORT_TOOL",
    "WRITE_TOOLS",
    "Frame",
    "api_error_in",
    "blocks",
    "decision_on",
    "denied_by",
    "hook_objects",
    "mapping",
    "mappings",
    "never_ran",
    "refusal",
    "resumed_by",
    "spawn_depth",
    "string",
    "subject_of",
    "text_of",
    "worded_refusal",
    "workflow_task",
]

LAUNCH_TOOLS = ("Agent", "Task")
WRITE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
REPORT_TOOL = "SubagentHandback"
FOLLOW_UP_TOOL = "SendMessage"

_RESUMED = re.compile(r'"resumedAgentId": ?"([^"]{1,200})"')
_WORKFLOW_TASK = re.compile(r"Task ID: (\S{1,200})")
_DEEPEST = 1000
_TOKENS = re.compile(r"<usage>\w+_tokens: (\d{1,12})\n[^<]*</usage>\s*$")
_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "url", "subagent_type", "skill", "path", "pattern")
_STORED_AS: dict[str | None, Mechanism] = {
    "rule": "rule",
    "hook": "hook",
    "approver": "approver",
    "no-approver": "no-approver",
    "no-such-tool": "not-offered",
}
"""A ledger has no word for a mode or the classifier, and goes by the error's wording there."""


def subject_of(tool_input: object) -> str | None:
    """The command, path, address or agent type that a call names."""
    fields = mapping(tool_input)
    return next((text for key in _SUBJECT_KEYS if (text := string(fields.get(key), 1024))), None)


def resumed_by(result: str) -> str | None:
    """The id of the worker that a follow-up has resumed, from the call's result."""
    found = _RESUMED.search(result)
    return found[1] if found else None


def workflow_task(result: str) -> str | None:
    """The id of the task that runs a workflow's script, from the call's result."""
    found = _WORKFLOW_TASK.search(result)
    return found[1] if found else None


def spawn_depth(value: object) -> int | None:
    """A depth as the build gives it, or None if no worker can have it."""
    return value if type(value) is int and 0 < value <= _DEEPEST else None


def decision_on(frame: Frame, call: str) -> Frame:
    """The build's own record of whether a call was let through, from a stream frame or a transcript entry."""
    for meta in mappings(frame.get("tool_result_meta")):
        if meta.get("id") == call:
            return mapping(meta.get("permission_decision"))
    return mapping(frame.get("permissionDecision"))


def refusal(decision: Frame, error: str, *, tool: str = "unknown", asked: bool = False) -> Mechanism | None:
    """What denied a call that ended in `error`, or None if nobody did."""
    return denied_by(Decision.read(decision, asked=asked and not decision), tool, error)


def denied_by(decision: Decision, tool: str, error: str) -> Mechanism | None:
    """What denied a call, as `refusal` says it, from a record that has been read."""
    found = classify(decision, tool, error)
    if not found or not found.is_denial:
        return None
    is_unnamed = found.mechanism == "unnamed" and not worded(error)
    named = likely_mechanism(decision, error) if is_unnamed else found.mechanism
    return _STORED_AS.get(named) or _STORED_AS.get(worded(error), "unknown")


def worded_refusal(error: str) -> Mechanism | None:
    """What denied a call, going by the words of its error alone."""
    return refusal({}, error)


def hook_objects(attachment: Frame) -> bool:
    """Whether a transcript's attachment shows a PreToolUse hook denying a call, or asking about it."""
    if attachment.get("hookEvent") != "PreToolUse":
        return False
    try:
        answer = mapping(json.loads(string(attachment.get("stdout"), None) or "{}"))
    except (ValueError, RecursionError):
        return False
    return mapping(answer.get("hookSpecificOutput")).get("permissionDecision") in ("ask", "deny")


def api_error_in(result: str, details: Frame) -> str | None:
    """The API error that older builds hand to a launcher as if it were the worker's report.

    The build wrote that message itself, so it counts no tokens. With no count, its opening words decide.
    """
    counted = _TOKENS.search(result)
    tokens = int(counted[1]) if counted else details.get("totalTokens")
    is_error = result.startswith("API Error:") if tokens is None else tokens == 0
    return string(result.partition("\n")[0]) if is_error else None
