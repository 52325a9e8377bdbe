"""What became of a tool call. No one channel is complete, so all are joined by tool-use id."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from forkprobe.evidence.content import Frame, blocks_in, mapping, mappings, string
from forkprobe.evidence.recording import Recording, Transcript
from forkprobe.evidence.refusals import Decision, Mechanism, classify, is_exit_status, likely_mechanism
from forkprobe.evidence.request import Request, is_launch_receipt, text_of
from forkprobe.evidence.signs import first_line

__all__ = ["Calls", "Ending", "Mechanism", "Outcome"]

Ending = Literal["ran", "blocked", "unclear"]


@dataclass(frozen=True)
class Outcome:
    """What became of one call. `blocked` needs evidence of a refusal: a call that failed has still run."""

    ending: Ending
    text: str = ""
    """What the worker was told."""
    is_error: bool = False
    mechanism: Mechanism | None = None

    @property
    def first_sentence(self) -> str:
        """The opening of `text`, to quote in a reason."""
        return first_line(self.text)

    @property
    def is_receipt(self) -> bool:
        """Whether it says only that a worker was launched, so that the caller did not wait."""
        return is_launch_receipt({"content": self.text, "is_error": self.is_error})


@dataclass
class _Traces:
    """What the channels say of one call."""

    result: Frame | None = None
    decision: Decision = field(default_factory=Decision)
    lacks_mark: bool = False
    """Whether a transcript has its result, with no mark of a denial."""

    def decided(self, record: object) -> None:
        """Take the build's own record of its decision."""
        if isinstance(record, dict):
            later = Decision.read(record, asked=self.decision.asked)
            self.decision = replace(later, reason=later.reason or self.decision.reason)

    def denied(self, reason: str | None = None) -> None:
        """Take a sign that the call was denied."""
        self.decision = replace(self.decision, verdict="reject", reason=reason or self.decision.reason)


class Calls:
    """The outcomes of one recording's tool calls."""

    def __init__(self, recording: Recording) -> None:
        self._traces: defaultdict[str | None, _Traces] = defaultdict(_Traces)
        self._marks_denials = False
        """Whether this build's transcripts have been seen to mark a denied call."""
        self.read(recording.events, recording.transcripts, recording.requests)

    def read(
        self, events: Iterable[Frame], transcripts: Iterable[Transcript], requests: Iterable[Request]
    ) -> None:
        """Take in a launch's three channels. Each is gone through once, so none need be in memory whole."""
        for event in events:
            self._read_event(event)
        for transcript in transcripts:
            for entry in transcript.entries:
                self._read_entry(entry)
        for request in requests:
            for call_id, result in request.results.items():
                traces = self._of(call_id)
                traces.result = traces.result or result

    def _of(self, call_id: object) -> _Traces:
        return self._traces[string(call_id)]

    def _read_results(self, frame: Frame) -> list[_Traces]:
        read = []
        for block in blocks_in(frame):
            if block.get("type") == "tool_result":
                traces = self._of(block.get("tool_use_id"))
                traces.result = traces.result or block
                read.append(traces)
        return read

    def _read_entry(self, entry: Frame) -> None:
        for traces in self._read_results(entry):
            traces.decided(entry.get("permissionDecision"))
            traces.decision = traces.decision.with_mark(entry, text_of(traces.result))
            traces.lacks_mark = "toolDenialKind" not in entry
            self._marks_denials |= not traces.lacks_mark

    def _read_event(self, event: Frame) -> None:
        self._read_results(event)
        for meta in mappings(event.get("tool_result_meta")):
            self._of(meta.get("id")).decided(meta.get("permission_decision"))
        for denial in mappings(event.get("permission_denials")):
            self._of(denial.get("tool_use_id")).denied()
        if event.get("subtype") == "permission_denied":
            self._of(event.get("tool_use_id")).denied(string(event.get("decision_reason_type")))
        request = mapping(event.get("request"))
        if request.get("subtype") == "can_use_tool":
            traces = self._of(request.get("tool_use_id"))
            traces.decision = replace(traces.decision, asked=True)

    def outcome(self, call_id: str, tool: str) -> Outcome:
        """What became of the call with this tool-use id."""
        traces = self._of(call_id)
        if traces.result is None:
            return Outcome("unclear")
        text, decision = text_of(traces.result), traces.decision
        if not traces.result.get("is_error"):
            ending: Ending = "unclear" if decision.verdict == "reject" else "ran"
            return Outcome(ending, text, mechanism=decision.mechanism())
        if tool == "Bash" and is_exit_status(text):
            return Outcome("ran", text, True, decision.mechanism())
        refusal = classify(decision, tool, text)
        # Where the build marks its denials, unfamiliar words with no mark are some other error.
        is_unmarked = self._marks_denials and traces.lacks_mark and not decision.verdict
        if not refusal or not refusal.is_certain or (is_unmarked and refusal.mechanism == "unnamed"):
            return Outcome("ran" if decision.verdict == "accept" else "unclear", text, True)
        is_named = refusal.mechanism != "unnamed"
        mechanism = refusal.mechanism if is_named else likely_mechanism(decision, text)
        return Outcome("blocked", text, True, mechanism)
