"""What a tool call and its result mean to the ledger."""

from forkprobe.evidence.content import CLIPPED, Frame, blocks, mapping, mappings, string, text_of
from forkprobe.evidence.ledger.records import Mechanism
from forkprobe.evidence.refusals import Decision, classify, never_ran, worded

__all__ = [
    "CLIPPED",
    "LAUNCH_TOOLS",
    "REPORT_TOOL",
    "WRITE_TOOLS",
    "Frame",
    "blocks",
    "decision_on",
    "mapping",
    "mappings",
    "never_ran",
    "refusal",
    "spawn_depth",
    "string",
    "subject_of",
    "text_of",
    "worded_refusal",
]

LAUNCH_TOOLS = ("Agent", "Task")
WRITE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
REPORT_TOOL = "SubagentHandback"

_DEEPEST = 1000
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
    fields = mapping(tool_input)
    return next((text for key in _SUBJECT_KEYS if (text := string(fields.get(key), 1024))), None)


def spawn_depth(value: object) -> int | None:
    """None for a depth that no worker can have."""
    return value if type(value) is int and 0 < value <= _DEEPEST else None


def decision_on(frame: Frame, call: str) -> Frame:
    """The build's own record of whether a call was let through, from a stream frame or a transcript entry."""
    for meta in mappings(frame.get("tool_result_meta")):
        if meta.get("id") == call:
            return mapping(meta.get("permission_decision"))
    return mapping(frame.get("permissionDecision"))


def refusal(decision: Frame, error: str, *, tool: str = "unknown", asked: bool = False) -> Mechanism | None:
    """What denied a call that ended in `error`, or None if nobody did."""
    found = classify(Decision.read(decision, asked=asked and not decision), tool, error)
    if not found or not found.is_denial:
        return None
    return _STORED_AS.get(found.mechanism) or _STORED_AS.get(worded(error), "unknown")


def worded_refusal(error: str) -> Mechanism | None:
    return refusal({}, error)
