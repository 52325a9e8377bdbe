"""The facts gathered so far, which streams and transcripts both add to. Their size is bounded per worker."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from forkprobe.evidence.content import Frame, blocks_in, mapping, string, text_of
from forkprobe.evidence.ledger.fields import (
    FOLLOW_UP_TOOL,
    LAUNCH_TOOLS,
    REPORT_TOOL,
    WRITE_TOOLS,
    api_error_in,
    decision_on,
    denied_by,
    resumed_by,
    subject_of,
    workflow_task,
)
from forkprobe.evidence.ledger.records import MAIN, SKILL, TEAMMATE, WORKFLOW, Denial, Mechanism, State, Write
from forkprobe.evidence.refusals import Decision

OUTPUT_LIMIT = 500
MAX_ENTRIES = 10_000
"""The most denials, or calls in flight, that a ledger stores."""
MAX_WRITES = 50_000

Ending = tuple[State, str | None]
Step = Literal["text", "call", "result", "report"]
_T = TypeVar("_T")

_NO_REPORT = "(Subagent completed but returned no output.)"
_ENDED_EARLY = "Agent terminated early"
_SUMMARY = "This session is being continued from a previous conversation"


@dataclass(eq=False, slots=True)
class WorkerFacts:
    """What is known so far of one worker. Each `_at` is a position in the evidence."""

    id: str
    start: int
    launch: str | None = None
    """The id of the call that launched it."""
    parent: "WorkerFacts | None" = None
    requested_type: str | None = None
    resolved_type: str | None = None
    depth: int | None = None
    background: bool | None = None
    description: str | None = None
    run: str | None = None
    has_task_events: bool = False
    announced: Ending | None = None
    """How the build said that it ended."""
    announced_at: int | None = None
    returned: Ending | None = None
    """How it ended, going by what its launcher was given."""
    transcribed: Ending | None = None
    """How its own transcript ends."""
    api_error: str | None = None
    """The error that came in place of its last reply. Older builds call such a worker completed."""
    received_by: "WorkerFacts | None" = None
    delivery_at: int = -1
    """The last moment at which waiting results were handed to it."""
    last: Step | None = None
    reported: bool | None = None
    reported_at: int | None = None
    """When it sent its report with a tool, which it does before it ends."""
    notice_lacks_report: bool = False
    """Whether the notice of its end has only its description, where a report would be."""
    link: str | None = None
    """The path that the stream gives for its output."""
    made_calls: bool = False
    output: str | None = None
    writes: dict[str, Write] = field(default_factory=dict)
    name: str | None = None
    """What stands for its type in its path, if a skill, a workflow or a team started it."""
    is_script: bool = False
    """Whether it is the task that runs a workflow's script, and no subagent."""
    script: "WorkerFacts | None" = None
    """The workflow's task that started it."""
    in_worktree: bool = False
    """Whether its launch asked for a worktree."""
    was_compacted: bool = False


@dataclass(slots=True)
class FollowUp:
    """A message that resumed a finished worker, and what the stream shows of the answer."""

    call: str
    agent: str
    asker: WorkerFacts | None = None
    names_asker: bool = False
    """Whether the build announced the resumed worker as the asker's."""
    answered_at: int | None = None
    received_by: WorkerFacts | None = None
    left_main_idle: bool = False
    """Whether main, which an answer would have woken, stayed idle until the asker ended."""


@dataclass(slots=True)
class SeenCall:
    """A tool call, with the worker that made it if that is known."""

    worker: WorkerFacts | None
    tool: str
    subject: str | None
    hook_objects: bool = False
    asks_for_worktree: bool = False


class Facts:
    """The workers, calls and denials of one run, as far as it has been read."""

    def __init__(self) -> None:
        self.position = -1
        self.session: str | None = None
        self.cwd: str | None = None
        self.main = WorkerFacts(MAIN, 0, background=False)
        self.workers = [self.main]
        self.by_id: dict[str, WorkerFacts] = {}
        self.by_call: dict[str, WorkerFacts] = {}
        self.pending: dict[str, SeenCall] = {}
        """Calls whose result has not been seen."""
        self.asked: dict[str, SeenCall] = {}
        """Calls put to an approver, whose outcome has not been seen."""
        self.denials: dict[str, tuple[WorkerFacts | None, Denial]] = {}
        self.notified: dict[str, tuple[WorkerFacts, Ending]] = {}
        """By task id, whose transcript holds the task's notification. Shell tasks are among them."""
        self.follow_ups: dict[str, FollowUp] = {}
        self.answered: dict[str, WorkerFacts] = {}
        """By the call that a notification names, whose transcript holds it."""
        self.overflowed: set[str] = set()
        self._failed: OrderedDict[str, SeenCall] = OrderedDict()
        self._writes = 0

    def find(self, agent: str | None, call: str | None) -> WorkerFacts | None:
        """The known worker with this id, or launched by this call."""
        return self.by_id.get(agent or "") or self.by_call.get(call or "")

    def worker(self, agent: str | None, call: str | None) -> WorkerFacts:
        """The worker with this id or launched by this call, new if need be. With neither, main."""
        if not agent and not call:
            return self.main
        worker = self.find(agent, call)
        if worker is None or (agent and worker.id != agent and worker.id in self.by_id):
            worker = WorkerFacts(agent or call or "", self.position)
            self.workers.append(worker)
        if agent:
            worker.id = agent
            self.by_id[agent] = worker
        if call:
            other = self.by_call.get(call, worker)
            if other is not worker and other.id == call and call not in self.by_id and other.last is None:
                self._merge(worker, other)
            self.by_call[call], worker.launch = worker, worker.launch or call
            if call in self.pending:
                self._set_launcher(worker, self.pending[call])
        return worker

    def store(self, what: str, table: dict[str, _T], key: str, value: _T) -> None:
        """Add an entry to a bounded table, or note that there are too many of `what`."""
        if len(table) < MAX_ENTRIES or key in table:
            table[key] = value
        else:
            self.overflowed.add(what)

    def follow_up(self, call_id: str, agent: str, asker: WorkerFacts | None) -> FollowUp:
        """The follow-up that this call sent, new if need be."""
        follow_up = self.follow_ups.get(call_id) or FollowUp(call_id, agent)
        follow_up.asker = asker or follow_up.asker
        self.store("follow-ups", self.follow_ups, call_id, follow_up)
        return follow_up

    def deny(self, call_id: str, call: SeenCall, mechanism: Mechanism) -> None:
        """Note a denial. Several channels may report the same one, each with part of the story."""
        self.asked.pop(call_id, None)
        seen = self.pending.get(call_id) or self._failed.get(call_id) or call
        worker, subject = seen.worker or call.worker, seen.subject or call.subject
        if call_id in self.denials:
            earlier, denial = self.denials[call_id]
            worker, subject = worker or earlier, subject or denial.subject
            # A hook that asks, with nobody to answer, is named by one channel only.
            if mechanism == "unknown" or (mechanism, denial.mechanism) == ("no-approver", "hook"):
                mechanism = denial.mechanism
        tool = call.tool if seen.tool == "unknown" else seen.tool
        self.store("denials", self.denials, call_id, (worker, Denial(call_id, tool, subject, mechanism)))

    def add_assistant_message(self, worker: WorkerFacts, frame: Frame) -> None:
        """Take an assistant message."""
        if frame.get("error") or frame.get("isApiErrorMessage"):
            worker.api_error = string(text_of(blocks_in(frame))) or "ended in an API error"
            return
        worker.api_error = None
        for block in blocks_in(frame):
            if block.get("type") == "tool_use" and (call_id := string(block.get("id"))):
                call = SeenCall(
                    worker, string(block.get("name")) or "unknown", subject_of(block.get("input"))
                )
                call.asks_for_worktree = mapping(block.get("input")).get("isolation") == "worktree"
                self.store("calls in flight", self.pending, call_id, call)
                worker.last = "call"
                if call.tool == REPORT_TOOL:
                    worker.output = string(mapping(block.get("input")).get("message"), OUTPUT_LIMIT)
                if call_id in self.by_call:
                    self._set_launcher(self.by_call[call_id], call)
            elif block.get("type") == "text" and (text := string(block.get("text"), OUTPUT_LIMIT)):
                worker.last, worker.output = "text", text

    def add_user_message(self, worker: WorkerFacts, frame: Frame) -> None:
        """Take a user message."""
        is_summary = frame.get("isSynthetic") and text_of(blocks_in(frame)).startswith(_SUMMARY)
        worker.was_compacted |= bool(is_summary or frame.get("isCompactSummary"))
        for block in blocks_in(frame):
            if block.get("type") == "tool_result" and (call_id := string(block.get("tool_use_id"))):
                self._result(worker, call_id, block, frame)

    def _result(self, worker: WorkerFacts, call_id: str, block: Frame, frame: Frame) -> None:
        call = self.pending.pop(call_id, None) or SeenCall(worker, "unknown", None)
        asked = self.asked.pop(call_id, None)
        worker.last = "result"
        details = mapping(frame.get("tool_use_result") or frame.get("toolUseResult"))
        if call.tool == FOLLOW_UP_TOOL or call_id in self.follow_ups:
            self._followed_up(call_id, worker, block)
        elif call.tool == "Workflow":
            self._workflow_launched(call_id, call, block, details)
        elif call.tool in LAUNCH_TOOLS or call_id in self.by_call or details.get("status") == "forked":
            self._launched(call_id, call, block, details)
        receipt = call_id in self.by_call and self.by_call[call_id].background
        if not receipt and call.tool != REPORT_TOOL:
            worker.delivery_at = self.position
        if block.get("is_error"):
            self._error(call_id, call, block, frame, asked=asked is not None)
        elif call.tool == REPORT_TOOL or (call.tool, worker.name) == ("StructuredOutput", WORKFLOW):
            worker.last, worker.reported_at = "report", worker.reported_at or self.position
        elif call.tool in WRITE_TOOLS and call.subject and call.subject not in worker.writes:
            self._writes += 1
            if self._writes > MAX_WRITES:
                self.overflowed.add("writes")
            else:
                worker.writes[call.subject] = Write(call.tool, call.subject)

    def _error(self, call_id: str, call: SeenCall, block: Frame, frame: Frame, *, asked: bool) -> None:
        record, error = decision_on(frame, call_id), text_of(block.get("content"))
        decision = Decision.read(record, asked=asked and not record).with_mark(frame, error)
        mechanism = denied_by(decision, call.tool, error)
        if call.hook_objects and mechanism in ("no-approver", "unknown"):
            mechanism = "hook"
        if mechanism or frame.get("toolDenialKind") == "permission-rule":
            self.deny(call_id, call, mechanism or "unknown")
        self._failed[call_id] = call
        if len(self._failed) > MAX_ENTRIES // 10:
            self._failed.popitem(last=False)

    def _launched(self, call_id: str, call: SeenCall, block: Frame, details: Frame) -> None:
        """Take what a launcher got back: a refusal, a receipt for a background worker, or a result."""
        text = text_of(block.get("content"))
        if block.get("is_error") and call_id not in self.by_call and not text.startswith(_ENDED_EARLY):
            return
        child = self.worker(string(details.get("agentId")), call_id)
        self._set_launcher(child, call)
        if details.get("isAsync") or details.get("background") or text.startswith("Async agent launched"):
            child.background = True
        elif details.get("status") == "teammate_spawned":  # It sends messages, and has no result to deliver.
            child.name, child.background, child.received_by = TEAMMATE, True, call.worker
        elif call.tool in LAUNCH_TOOLS or not child.background:
            child.background, child.received_by = False, call.worker
            child.returned = ("failed", string(text)) if block.get("is_error") else ("completed", None)
            if not child.reported:
                child.api_error = child.api_error or api_error_in(text, details)
                child.reported = not child.api_error and _NO_REPORT not in map(str.strip, text.splitlines())

    def _followed_up(self, call_id: str, asker: WorkerFacts, block: Frame) -> None:
        """Take what an asker got back: a receipt or, where background tasks are off, the answer itself."""
        known = self.follow_ups.get(call_id)
        if agent := resumed_by(text_of(block.get("content"))):
            self.follow_up(call_id, agent, asker)
        elif known and known.answered_at is not None and not block.get("is_error"):
            known.asker = known.received_by = asker

    def _workflow_launched(self, call_id: str, call: SeenCall, block: Frame, details: Frame) -> None:
        task = string(details.get("taskId")) or workflow_task(text_of(block.get("content")))
        if task and not block.get("is_error"):
            script = self.worker(task, call_id)
            script.name, script.is_script, script.background = WORKFLOW, True, True
            script.parent, script.link = call.worker, string(details.get("transcriptDir"), 4096)

    def _merge(self, worker: WorkerFacts, launched: WorkerFacts) -> None:
        """Join a worker known by its id with one that was known only by the call that launched it."""
        self.workers.remove(launched)
        worker.parent, worker.requested_type = launched.parent, launched.requested_type
        worker.background, worker.returned = launched.background, launched.returned
        worker.received_by, worker.reported = launched.received_by, launched.reported
        worker.api_error, worker.in_worktree = launched.api_error, launched.in_worktree
        worker.name = worker.name or launched.name

    def _set_launcher(self, child: WorkerFacts, call: SeenCall) -> None:
        if call.tool in LAUNCH_TOOLS:
            child.parent, child.requested_type = call.worker, call.subject
            child.in_worktree = call.asks_for_worktree
        elif child.parent is None:
            child.parent = call.worker
        if call.tool == "Skill" and call.subject:
            child.name = SKILL + call.subject.removeprefix("/")
