"""Reads fields of frames that may have any shape, and knows what a tool call and its result mean."""

import re
from collections.abc import Mapping
from typing import Any

from forkprobe.evidence.ledger_records import Mechanism

Frame = Mapping[str, Any]

LAUNCH_TOOLS = ("Agent", "Task")
WRITE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
REPORT_TOOL = "SubagentHandback"
CLIPPED = "…"

_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "url", "subagent_type", "skill", "path", "pattern")

# Older builds mark a denial only by the opening words of the error.
_REFUSALS: dict[Mechanism, re.Pattern[str]] = {
    "hook": re.compile(r"PreToolUse:\S+ hook (blocking )?error|Hook PreToolUse:\S+ (denied|asked)"),
    "rule": re.compile(
        r"File is in a directory that is denied|File is covered by a \w+ deny rule"
        r"|Agent type '[^']*' has been denied"
        r"|Permission to (use \S+ with|read|edit|write) .*has been denied",
        re.DOTALL,
    ),
    "no-approver": re.compile(
        r"Permission to use \S+ has been denied|Claude requested permissions to"
        r"|This command requires approval|\S+ in '.*' (needs approval|was blocked)"
    ),
    "not-offered": re.compile(r"Error: No such tool available: \S+\. .*(disabled|not enabled|not available)"),
    "unknown": re.compile(r"Permission for this (action|tool use) (was|has been) denied"),
}


def mapping(value: object) -> Frame:
    return value if isinstance(value, Mapping) else {}


def mappings(value: object) -> list[Frame]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list | tuple) else []


def string(value: object, limit: int = 200) -> str | None:
    """A non-empty string, clipped so that no frame can make the ledger large."""
    if not isinstance(value, str) or not value:
        return None
    return value if len(value) <= limit else value[:limit] + CLIPPED


def blocks(content: object) -> list[Frame]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content)


def text_of(content: object) -> str:
    return "\n".join(text for block in blocks(content) if (text := string(block.get("text"), 4096)))


def subject_of(tool_input: object) -> str | None:
    fields = mapping(tool_input)
    return next((text for key in _SUBJECT_KEYS if (text := string(fields.get(key), 1024))), None)


def decision_on(frame: Frame, call: str) -> Frame:
    """The build's own record of whether a call was let through, from a stream frame or a transcript entry."""
    for meta in mappings(frame.get("tool_result_meta")):
        if meta.get("id") == call:
            return mapping(meta.get("permission_decision"))
    return mapping(frame.get("permissionDecision"))


def refusal(decision: Frame, error: str) -> Mechanism | None:
    """What refused a call that ended in `error`, or None if it ran and failed."""
    if decision.get("source") == "user_abort":
        return None
    if decision.get("decision") == "reject":
        if decision.get("source") == "hook":
            return "hook"
        if decision.get("source") == "user_reject":
            return "approver"
        if "rule" in (decision.get("reason_type"), decision.get("reasonType")):
            return "rule"
        return worded_refusal(error) or "unknown"
    mechanism = worded_refusal(error)
    # A launch is let through first, and meets the rules on agent types afterwards.
    return None if decision.get("decision") == "accept" and not error.startswith("Agent type") else mechanism


def never_ran(error: str) -> bool:
    """Whether an error is none of those that a shell command's run, or a malformed call, ends in."""
    return not error.startswith(
        ("Exit code ", "<tool_use_error>", "[Request interrupted", "The user doesn't")
    )


def worded_refusal(error: str) -> Mechanism | None:
    error = error.removeprefix("<tool_use_error>")
    return next((mechanism for mechanism, words in _REFUSALS.items() if words.match(error)), None)
