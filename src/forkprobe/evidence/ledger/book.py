"""The facts gathered so far, which streams and transcripts both add to. Its size is bounded per worker."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from forkprobe.evidence.content import Frame, blocks_in, mapping, string, text_of
from forkprobe.evidence.ledger.fields import (
    LAUNCH_TOOLS,
    REPORT_TOOL,
    WRITE_TOOLS,
    decision_on,
    refusal,
    subject_of,
)
from forkprobe.evidence.ledger.records import MAIN, Denial, Mechanism, State, Write

OUTPUT_LIMIT = 500
KEPT = 10_000
"""The most denials, or calls in flight, that a ledger holds."""
KEPT_WRITES = 50_000

Ending = tuple[State, str | None]
Step = Literal["text", "call", "result", "report"]
_T = TypeVar("_T")

_NO_REPORT = "(Subagent completed but returned no output.)"


@dataclass(eq=False, slots=True)
class Worker:
    id: str
    start: int
    launch: str | None = None
    parent: "Worker | None" = None
    requested_type: str | None = None
    resolved_type: str | None = None
    depth: int | None = None
    background: bool | None = None
    description: str | None = None
    run: str | None = None
    announced: Ending | None = None
    """How the build said that it ended."""
    announced_at: int | None = None
    returned: Ending | None = None
    """How it ended, going by what its launcher was given."""
    transcribed: Ending | None = None
    """How its own transcript ends."""
    received_by: "Worker | None" = None
    listened_at: int = -1
    """The last moment at which waiting results were handed to it."""
    last: Step | None = None
    reported: bool | None = None
    reported_at: int | None = None
    """When it sent its report with a tool, which it does before it ends."""
    unquoted: bool = False
    """The notice of its end repeats its description, where a report would be."""
    link: str | None = None
    made_calls: bool = False
    output: str | None = None
    writes: dict[str, Write] = field(default_factory=dict)


@dataclass(slots=True)
class Call:
    worker: Worker | None
    tool: str
    subject: str | None


class Book:
    def __init__(self) -> None:
        self.position = -1
        self.main = Worker(MAIN, 0, background=False)
        self.workers = [self.main]
        self.by_id: dict[str, Worker] = {}
        self.by_call: dict[str, Worker] = {}
        self.open: dict[str, Call] = {}
        self.asked: dict[str, Call] = {}
        """Calls put to an approver, whose outcome has not been seen."""
        self.denials: dict[str, tuple[Worker | None, Denial]] = {}
        self.notified: dict[str, tuple[Worker, Ending]] = {}
        """By task id, whose transcript holds the task's notification. Shell tasks are among them."""
        self.overflowed: set[str] = set()
        self._failed: OrderedDict[str, Call] = OrderedDict()
        self._writes = 0

    def find(self, agent: str | None, call: str | None) -> Worker | None:
        return self.by_id.get(agent or "") or self.by_call.get(call or "")

    def worker(self, agent: str | None, call: str | None) -> Worker:
        """The worker with this id or launched by this call, new if need be. With neither, main."""
        if not agent and not call:
            return self.main
        worker = self.find(agent, call)
        if worker is None or (agent and worker.id != agent and worker.id in self.by_id):
            worker = Worker(agent or call or "", self.position)
            self.workers.append(worker)
        if agent:
            worker.id = agent
            self.by_id[agent] = worker
        if call:
            other = self.by_call.get(call, worker)
            if other is not worker and other.id == call and call not in self.by_id and other.last is None:
                self._absorb(worker, other)
            self.by_call[call], worker.launch = worker, worker.launch or call
            if call in self.open:
                self._adopt(worker, self.open[call])
        return worker

    def keep(self, what: str, kept: dict[str, _T], key: str, value: _T) -> None:
        if len(kept) < KEPT or key in kept:
            kept[key] = value
        else:
            self.overflowed.add(what)

    def deny(self, call_id: str, call: Call, mechanism: Mechanism) -> None:
        """Note a denial. Several channels may report the same one, each with part of the story."""
        self.asked.pop(call_id, None)
        seen = self.open.get(call_id) or self._failed.get(call_id) or call
        worker, subject = seen.worker or call.worker, seen.subject or call.subject
        if call_id in self.denials:
            earlier, denial = self.denials[call_id]
            worker, subject = worker or earlier, subject or denial.subject
            mechanism = denial.mechanism if mechanism == "unknown" else mechanism
        tool = call.tool if seen.tool == "unknown" else seen.tool
        self.keep("denials", self.denials, call_id, (worker, Denial(call_id, tool, subject, mechanism)))

    def said(self, worker: Worker, frame: Frame) -> None:
        """Take an assistant message."""
        if frame.get("error") or frame.get("isApiErrorMessage"):
            return
        for block in blocks_in(frame):
            if block.get("type") == "tool_use" and (call_id := string(block.get("id"))):
                call = Call(worker, string(block.get("name")) or "unknown", subject_of(block.get("input")))
                self.keep("calls in flight", self.open, call_id, call)
                worker.last = "call"
                if call.tool == REPORT_TOOL:
                    worker.output = string(mapping(block.get("input")).get("message"), OUTPUT_LIMIT)
                if call_id in self.by_call:
                    self._adopt(self.by_call[call_id], call)
            elif block.get("type") == "text" and (text := string(block.get("text"), OUTPUT_LIMIT)):
                worker.last, worker.output = "text", text

    def heard(self, worker: Worker, frame: Frame) -> None:
        """Take a user message."""
        for block in blocks_in(frame):
            if block.get("type") == "tool_result" and (call_id := string(block.get("tool_use_id"))):
                self._result(worker, call_id, block, frame)

    def _result(self, worker: Worker, call_id: str, block: Frame, frame: Frame) -> None:
        call = self.open.pop(call_id, None) or Call(worker, "unknown", None)
        asked = self.asked.pop(call_id, None)
        worker.last = "result"
        if call.tool in LAUNCH_TOOLS or call_id in self.by_call:
            self._launched(call_id, call, block, frame)
        receipt = call_id in self.by_call and self.by_call[call_id].background
        if not receipt and call.tool != REPORT_TOOL:
            worker.listened_at = self.position
        if block.get("is_error"):
            self._error(call_id, call, block, frame, asked=asked is not None)
        elif call.tool == REPORT_TOOL:
            worker.last, worker.reported_at = "report", worker.reported_at or self.position
        elif call.tool in WRITE_TOOLS and call.subject and call.subject not in worker.writes:
            self._writes += 1
            if self._writes > KEPT_WRITES:
                self.overflowed.add("writes")
            else:
                worker.writes[call.subject] = Write(call.tool, call.subject)

    def _error(self, call_id: str, call: Call, block: Frame, frame: Frame, *, asked: bool) -> None:
        decision, error = decision_on(frame, call_id), text_of(block.get("content"))
        mechanism = refusal(decision, error, tool=call.tool, asked=asked)
        if mechanism or frame.get("toolDenialKind") == "permission-rule":
            self.deny(call_id, call, mechanism or "unknown")
        self._failed[call_id] = call
        if len(self._failed) > KEPT // 10:
            self._failed.popitem(last=False)

    def _launched(self, call_id: str, call: Call, block: Frame, frame: Frame) -> None:
        """Take what a launcher got back: a refusal, a receipt for a background worker, or a result."""
        text = text_of(block.get("content"))
        details = mapping(frame.get("tool_use_result") or frame.get("toolUseResult"))
        if block.get("is_error") and call_id not in self.by_call:
            return
        child = self.worker(string(details.get("agentId")), call_id)
        self._adopt(child, call)
        if details.get("isAsync") or text.startswith("Async agent launched"):
            child.background = True
        elif call.tool in LAUNCH_TOOLS or not child.background:
            child.background, child.received_by = False, call.worker
            child.returned = ("failed", string(text)) if block.get("is_error") else ("completed", None)
            if not child.reported:
                child.reported = _NO_REPORT not in map(str.strip, text.splitlines())

    def _absorb(self, worker: Worker, launched: Worker) -> None:
        """A worker known by its id turns out to be one that was known only by the call that launched it."""
        self.workers.remove(launched)
        worker.parent, worker.requested_type = launched.parent, launched.requested_type
        worker.background, worker.returned = launched.background, launched.returned
        worker.received_by, worker.reported = launched.received_by, launched.reported

    def _adopt(self, child: Worker, call: Call) -> None:
        if call.tool in LAUNCH_TOOLS:
            child.parent, child.requested_type = call.worker, call.subject
        elif child.parent is None:
            child.parent = call.worker
