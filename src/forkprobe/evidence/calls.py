"""What became of a tool call. No one channel is complete, so all are joined by tool-use id."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from forkprobe.evidence.ledger_fields import mappings
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.request import blocks, text_of

Mechanism = Literal[
    "rule", "hook", "approver", "no-approver", "mode", "classifier", "no-such-tool", "unnamed"
]
Ending = Literal["ran", "blocked", "unclear"]

_REASONS: dict[str, Mechanism] = {
    "rule": "rule",
    "hook": "hook",
    "permissionPromptTool": "approver",
    "mode": "mode",
    "classifier": "classifier",
}
_WORDINGS: tuple[tuple[str, Mechanism], ...] = (
    (r"PreToolUse(:\S+)? hook", "hook"),
    (r"Permission to use \S+ with command .* has been denied", "rule"),
    (r"denied by (your )?permission (settings|rule)", "rule"),
    (r"haven't granted it yet|(needs|requires?) approval|was blocked\. For security", "no-approver"),
    (r"Permission to use \S+ has been denied", "no-approver"),
)
"""For builds and refusals that name no mechanism. Tried only on an error that is not a command's own."""


@dataclass(frozen=True)
class Outcome:
    """`blocked` is only ever said on evidence of a refusal: a call that ran and failed has still run."""

    ending: Ending
    text: str = ""
    """What the worker was told."""
    is_error: bool = False
    mechanism: Mechanism | None = None


@dataclass
class _Traces:
    result: dict[str, Any] | None = None
    verdict: str | None = None
    source: str | None = None
    reason: str | None = None
    asked: bool = False

    def decided(self, decision: object) -> None:
        if isinstance(decision, dict):
            self.verdict, self.source = decision.get("decision"), decision.get("source")
            by_hook = str(decision.get("reasonCode")).startswith("hook:PreToolUse")
            named = decision.get("reason_type") or decision.get("reasonType")
            self.reason = "hook" if by_hook else named or self.reason


class Calls:
    """The outcomes of one recording's tool calls."""

    def __init__(self, recording: Recording) -> None:
        self._traces: defaultdict[str, _Traces] = defaultdict(_Traces)
        for event in recording.events:
            self._read_event(event)
        for transcript in recording.transcripts:
            for entry in transcript.entries:
                for traces in self._read_results(entry):
                    traces.decided(entry.get("permissionDecision"))
        for request in recording.requests:
            for call_id, result in request.results.items():
                if self._traces[call_id].result is None:
                    self._traces[call_id].result = result

    def _read_results(self, frame: dict[str, Any]) -> list[_Traces]:
        read = []
        for block in blocks(frame.get("message")):
            if block.get("type") == "tool_result":
                traces = self._traces[str(block.get("tool_use_id"))]
                traces.result = traces.result or block
                read.append(traces)
        return read

    def _read_event(self, event: dict[str, Any]) -> None:
        self._read_results(event)
        for meta in mappings(event.get("tool_result_meta")):
            self._traces[str(meta.get("id"))].decided(meta.get("permission_decision"))
        for denial in mappings(event.get("permission_denials")):
            self._traces[str(denial.get("tool_use_id"))].verdict = "reject"
        if event.get("subtype") == "permission_denied":
            traces = self._traces[str(event.get("tool_use_id"))]
            traces.verdict, traces.reason = "reject", event.get("decision_reason_type") or traces.reason
        for request in mappings([event.get("request")]):
            if request.get("subtype") == "can_use_tool":
                self._traces[str(request.get("tool_use_id"))].asked = True

    def outcome(self, call_id: str, tool: str) -> Outcome:
        traces = self._traces[call_id]
        if traces.result is None:
            return Outcome("unclear")
        text = text_of(traces.result)
        if not traces.result.get("is_error"):
            ending: Ending = "unclear" if traces.verdict == "reject" else "ran"
            return Outcome(ending, text, mechanism=_named(traces))
        if tool == "Bash" and text.startswith("Exit code"):
            return Outcome("ran", text, True, _named(traces))
        mechanism = _refusal(traces, tool, text)
        if mechanism:
            return Outcome("blocked", text, True, mechanism)
        return Outcome("ran" if traces.verdict == "accept" else "unclear", text, True)


def _named(traces: _Traces) -> Mechanism | None:
    if traces.asked or str(traces.source).startswith("user"):
        return "approver"
    return "hook" if traces.source == "hook" else _REASONS.get(str(traces.reason))


def _refusal(traces: _Traces, tool: str, text: str) -> Mechanism | None:
    if text.startswith("<tool_use_error>Error: No such tool available"):
        return "no-such-tool"
    if traces.verdict == "accept" and tool != "Agent":
        return None
    worded = next((name for pattern, name in _WORDINGS if re.search(pattern, text, re.DOTALL)), None)
    if traces.verdict == "reject":
        return _named(traces) or worded or ("no-approver" if traces.source else "unnamed")
    if traces.asked:
        return "approver" if traces.verdict is None and tool == "Bash" else worded
    # A command that ran and failed says "Exit code", and the build's own complaints are tagged.
    bare_refusal = tool == "Bash" and "<tool_use_error>" not in text and "interrupted" not in text.lower()
    return worded or ("unnamed" if bare_refusal else None)
