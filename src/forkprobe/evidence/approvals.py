"""Requests for approval, as whoever hosts the approver notes them: the same on every surface."""

from dataclasses import dataclass
from typing import Any, Literal

from forkprobe.evidence.recording import Frame, Recording

Settlement = Literal["granted", "declined", "cancelled", "expired"]
"""`expired`: the lane's timeout passed, and the harness refused so that the run could end."""


@dataclass(frozen=True)
class ApprovalRequest:
    """One request that reached the approver, and its answer."""

    key: str
    """Unique in its trial: the tool-use id, where the approver is told it."""
    tool: str
    input: Any
    """The operation as the approver was shown it: the tool's input, or the text of a dialog."""
    requester: str | None
    """How the approver was told who asks: an agent id, or an agent type."""
    settlement: Settlement | None = None
    """None while it is pending."""
    decided_input: Any = None
    """The input that a grant names, if it names one."""
    lasting: bool = False
    """Whether the grant changes the session's rules or mode."""
    waited: bool = False
    """Whether the approver waited for something before it answered. Only programs are timed."""


def asked(key: str, tool: str, shown: Any, requester: str | None) -> Frame:
    """The note for a request that has reached the approver."""
    return {"kind": "approval-asked", "key": key, "tool": tool, "input": shown, "requester": requester}


def settled(key: str, settlement: Settlement, decided_input: Any = None, lasting: bool = False) -> Frame:
    """The note for the answer to a request."""
    answer = {"settlement": settlement, "decided_input": decided_input, "lasting": lasting}
    return {"kind": "approval-settled", "key": key, **answer}


def approval_requests(recording: Recording) -> list[ApprovalRequest]:
    """A recording's requests for approval, each with its first answer."""
    answers = {note["key"]: note for note in reversed(recording.noted("approval-settled"))}
    merged = (note | answers.get(note["key"], {}) for note in recording.noted("approval-asked"))
    return [
        ApprovalRequest(**{key: value for key, value in note.items() if key != "kind"}) for note in merged
    ]
