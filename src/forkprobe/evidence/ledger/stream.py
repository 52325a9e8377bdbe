"""Reads the frames of `--output-format stream-json` into the facts of a run."""

import re
from collections import OrderedDict

from forkprobe.evidence.content import Frame, blocks_in, mapping, mappings, string, text_of
from forkprobe.evidence.ledger.facts import (
    MAX_ENTRIES,
    OUTPUT_LIMIT,
    Ending,
    Facts,
    FollowUp,
    SeenCall,
    WorkerFacts,
)
from forkprobe.evidence.ledger.fields import (
    FOLLOW_UP_TOOL,
    LAUNCH_TOOLS,
    spawn_depth,
    subject_of,
    worded_refusal,
)
from forkprobe.evidence.ledger.records import SKILL, WORKFLOW, Mechanism

_WORKER_TASK = re.compile("agent|teammate|workflow")
_SLASH_COMMAND = re.compile(r"/([\w:-]+)(?:\s|$)")
_TURN_LIMIT_NOTE = re.compile(r"\s*NOTE: this agent stopped at its \d+-turn limit")
_STATUS_ONLY = re.compile(r'Agent ".*" (completed|came to rest)', re.DOTALL)
"""What older builds say when a background worker ends, however it does."""
_STILL_GOING = (None, "running", "pending", "paused")
TURN_LIMIT: Ending = ("partial", "reached its turn limit")
INTERRUPTED = "[Request interrupted by user"


def ending(status: str | None, summary: str | None) -> Ending:
    """What a task's last status and its summary amount to."""
    if status == "completed":
        return TURN_LIMIT if _TURN_LIMIT_NOTE.match(summary or "") else ("completed", None)
    if status == "failed":
        return "failed", string(summary)
    if status in ("stopped", "killed"):
        return "stopped", "was stopped before it finished"
    return "unknown", f"ended with the unfamiliar status `{status}`"


class StreamReader:
    """Adds a stream's frames to the facts, and follows main's turns."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.frames = 0
        self._turns = 0
        self._results = 0
        self._in_turn = False
        self._fault: Ending | None = None
        self._launcher: WorkerFacts | None = None
        self._by_run: dict[str, WorkerFacts] = {}
        self._requests: dict[str, str] = {}
        self._asked: dict[WorkerFacts, FollowUp] = {}
        """Each worker's latest follow-up."""
        self._while_idle: list[FollowUp] = []
        """The follow-ups that were answered since main's last turn."""
        self._shells: OrderedDict[str, None] = OrderedDict()

    def feed(self, frame: Frame) -> None:
        """Take one frame. One of an unknown kind is only counted."""
        self.frames += 1
        kind = frame.get("subtype") if frame.get("type") == "system" else frame.get("type")
        if kind in ("assistant", "result") and not self._turns and not frame.get("parent_tool_use_id"):
            self._fault = "unknown", "the stream lacks its beginning, or is not stream-json output"
        match kind:
            case "init":
                self._init(frame)
            case "assistant" | "user":
                self._message(frame)
            case "result":
                self._result(frame)
            case "task_started" | "task_progress" | "task_updated" | "task_notification":
                self._task(kind, frame)
            case "background_tasks_changed":
                for task in mappings(frame.get("tasks")):
                    if (agent := string(task.get("task_id"))) and _is_worker(task):
                        self.facts.worker(agent, None).background = True
            case "permission_denied":
                self.facts.deny(self._call_id(frame), self._call(frame, "input"), _denied_by(frame))
            case "control_request" | "control_response":
                self._approval(frame)

    def main_ending(self) -> Ending:
        """How main ended. The first fault in any of its turns stands."""
        if self._fault:
            return self._fault
        if not self._results:
            return "running", "the stream ends before any result"
        if self._in_turn or self._results < self._turns:
            return "running", "the stream ends before the result of its last turn"
        return "completed", None

    def _init(self, frame: Frame) -> None:
        self._turns += 1
        self._in_turn = True
        self.facts.main.delivery_at = self.facts.position
        while self._while_idle:
            follow_up = self._while_idle.pop()
            follow_up.left_main_idle = bool(follow_up.asker and follow_up.asker.announced)
        self.facts.session = self.facts.session or string(frame.get("session_id"))
        self.facts.cwd = self.facts.cwd or string(frame.get("cwd"), 4096)

    def _message(self, frame: Frame) -> None:
        launch = string(frame.get("parent_tool_use_id"))
        worker = self.facts.worker(string(frame.get("agent_id")) if launch else None, launch)
        if frame["type"] == "assistant":
            self._in_turn |= worker is self.facts.main
            self.facts.add_assistant_message(worker, frame)
            return
        self.facts.add_user_message(worker, frame)
        if not launch and text_of(blocks_in(frame)).startswith(INTERRUPTED):
            self._fault = self._fault or ("stopped", "was interrupted")

    def _result(self, frame: Frame) -> None:
        index = frame.get("result_index")
        if isinstance(index, int) and index > self._results:
            self._fault = self._fault or ("unknown", "a result is missing from the stream")
        self._results += 1
        self._in_turn = False
        self._fault = self._fault or _result_fault(frame)
        for denial in mappings(frame.get("permission_denials")):
            self.facts.deny(self._call_id(denial), self._call(denial, "tool_input"), "unknown")
        if woke_main := self._by_run.get(string(mapping(frame.get("origin")).get("runId")) or ""):
            woke_main.received_by = self.facts.main
            if woke_main in self._asked:
                self._asked[woke_main].received_by = self.facts.main

    def _task(self, kind: str, frame: Frame) -> None:
        agent, call = string(frame.get("task_id")), string(frame.get("tool_use_id"))
        if not agent or agent in self._shells:
            return
        if kind == "task_started" and not _is_worker(frame):
            self._shells[agent] = None
            if len(self._shells) > MAX_ENTRIES:
                self._shells.popitem(last=False)
            return
        known = self.facts.find(agent, call) or frame.get("subagent_type")
        if kind != "task_started" and not known and frame.get("status") != "failed":
            return
        worker = self.facts.worker(agent, call)
        worker.has_task_events = True
        if kind == "task_started":
            self._started(worker, frame)
        elif kind == "task_progress":
            self._progress(worker, frame)
        elif kind == "task_notification":
            self._notified(worker, frame)
        else:
            self._updated(worker, mapping(frame.get("patch")))

    def _started(self, worker: WorkerFacts, frame: Frame) -> None:
        self._note_follow_up(worker, frame)
        if frame.get("task_type") == "local_workflow":
            worker.name, worker.is_script = WORKFLOW, True
        if worker.announced:  # resumed: it is given what has come for it, and must end again
            worker.delivery_at = self.facts.position
            worker.announced = worker.announced_at = worker.returned = None
            worker.received_by = worker.reported = worker.reported_at = worker.api_error = None
        worker.resolved_type = string(frame.get("subagent_type")) or worker.resolved_type
        worker.description = string(frame.get("description"), OUTPUT_LIMIT)
        if not frame.get("tool_use_id") and (command := _SLASH_COMMAND.match(worker.description or "")):
            worker.name = worker.name or SKILL + command[1]  # The prompt started it.
        if isinstance(background := frame.get("is_backgrounded"), bool):
            worker.background = background
        worker.depth = spawn_depth(frame.get("spawn_depth")) or worker.depth
        if run := string(frame.get("run_id")):
            self._by_run.pop(worker.run or "", None)
            self._by_run[run], worker.run = worker, run
        if parent := string(frame.get("parent_task_id")):
            worker.parent = self.facts.worker(parent, None)
        elif worker.parent is None and worker.depth != 1 and self._launcher is not worker:
            # Older builds name no parent. The launching call settles it, if the stream shows that call.
            worker.parent = self._launcher or self.facts.main
        elif worker.parent is None:
            worker.parent = self.facts.main

    def _note_follow_up(self, worker: WorkerFacts, frame: Frame) -> None:
        """A worker is resumed by a follow-up if another call than its launch starts it."""
        call_id = string(frame.get("tool_use_id"))
        call = self.facts.pending.get(call_id or "")
        is_sent = call.tool == FOLLOW_UP_TOOL if call else call_id in self.facts.follow_ups
        is_repeated = call_id in self.facts.follow_ups and worker in self._asked
        if not call_id or is_repeated or not (is_sent or (worker.announced and call_id != worker.launch)):
            return
        named = self.facts.find(string(frame.get("parent_task_id")), None)
        follow_up = self._asked[worker] = self.facts.follow_up(
            call_id, worker.id, call.worker if call else None
        )
        follow_up.asker = follow_up.asker or named
        follow_up.names_asker = named is not None and named is follow_up.asker

    def _workflow_progress(self, script: WorkerFacts, frame: Frame) -> None:
        """A workflow's workers have no task of their own, and it completes even if they fail."""
        for entry in mappings(frame.get("workflow_progress")):
            if not (agent := string(entry.get("agentId"))):
                continue
            worker = self.facts.worker(agent, None)
            worker.name, worker.script, worker.parent = WORKFLOW, script, script.parent
            worker.has_task_events = worker.made_calls = True
            worker.link = script.link and f"{script.link}/agent-{agent}.jsonl"
            if entry.get("state") == "done":
                worker.announced, worker.reported = ("completed", None), True
                worker.output = string(entry.get("resultPreview"), OUTPUT_LIMIT)
            elif entry.get("state") == "error":
                worker.announced = "failed", string(entry.get("error"))

    def _progress(self, worker: WorkerFacts, frame: Frame) -> None:
        if worker.is_script:
            self._workflow_progress(worker, frame)
            return
        if not (tool := frame.get("last_tool_name")):
            return
        worker.made_calls = True
        if tool in LAUNCH_TOOLS:
            self._launcher = worker
        if worker.last is None and not frame.get("summary"):
            worker.delivery_at = self.facts.position  # its results are hidden, but this call will have one

    def _updated(self, worker: WorkerFacts, patch: Frame) -> None:
        if patch.get("is_backgrounded") is True:
            worker.background = True
        if (status := string(patch.get("status"))) not in _STILL_GOING:
            self._ended(worker, ending(status, string(patch.get("error"))))

    def _notified(self, worker: WorkerFacts, frame: Frame) -> None:
        summary = string(frame.get("summary"), OUTPUT_LIMIT)
        state, reason = ending(
            string(frame.get("status")), None if summary == worker.description else summary
        )
        if state == "completed" and frame.get("turn_limit"):
            state, reason = TURN_LIMIT
        elif state == "completed" and frame.get("handback") == "withheld":
            state, reason = "partial", "ended without delivering its report"
        self._ended(worker, (state, reason))
        worker.link = worker.link if worker.is_script else string(frame.get("output_file"), 4096)
        worker.notice_lacks_report = summary is not None and summary == worker.description
        if frame.get("handback"):  # the summary is then the build's own wording
            summary = string(mapping(frame.get("handback_report")).get("text"), OUTPUT_LIMIT)
        elif _STATUS_ONLY.fullmatch(summary or ""):
            worker.notice_lacks_report = True
        if state == "completed" and summary and not worker.notice_lacks_report:
            worker.reported = True
            worker.output = worker.output if worker.last == "text" else summary

    def _ended(self, worker: WorkerFacts, how: Ending) -> None:
        if worker.announced is None:
            worker.announced_at = self.facts.position
            if (follow_up := self._asked.get(worker)) and follow_up.answered_at is None:
                follow_up.answered_at = worker.reported_at or self.facts.position
                follow_up.left_main_idle = self.facts.main.last == "text"
                self._while_idle += [follow_up] if follow_up.left_main_idle else []
        if worker.announced is None or worker.announced[0] == "completed":
            worker.announced = how

    def _approval(self, frame: Frame) -> None:
        request, response = mapping(frame.get("request")), mapping(frame.get("response"))
        if request.get("subtype") == "can_use_tool":
            call_id = self._call_id(request)
            self.facts.store("approvals", self.facts.asked, call_id, self._call(request, "input"))
            self._requests[string(frame.get("request_id")) or ""] = call_id
            if len(self._requests) > MAX_ENTRIES:
                del self._requests[next(iter(self._requests))]
            return
        call_id = self._requests.pop(string(response.get("request_id")) or "", "")
        if call := self.facts.asked.pop(call_id, None):
            allowed = mapping(response.get("response")).get("behavior") == "allow"
            if not allowed:
                self.facts.deny(call_id, call, "approver")

    def _call_id(self, fields: Frame) -> str:
        return string(fields.get("tool_use_id")) or f"unnamed-{self.facts.position}-{len(self.facts.denials)}"

    def _call(self, fields: Frame, input_key: str) -> SeenCall:
        worker = self.facts.find(string(fields.get("agent_id")), None)
        return SeenCall(
            worker, string(fields.get("tool_name")) or "unknown", subject_of(fields.get(input_key))
        )


def _denied_by(event: Frame) -> Mechanism:
    """What a `permission_denied` event puts a denial down to."""
    reason, message = event.get("decision_reason_type"), string(event.get("message"), 4096) or ""
    if reason == "hook":
        return "hook"
    # The build's own check of a command gives these reasons, and words each of its doubts differently.
    is_unapproved = reason in ("other", "subcommandResults")
    named = worded_refusal(message) or "unknown"
    return "no-approver" if named == "unknown" and is_unapproved else named


def _is_worker(task: Frame) -> bool:
    """Whether a task is a subagent. Shell commands and monitors are tasks too."""
    return bool(task.get("subagent_type") or _WORKER_TASK.search(string(task.get("task_type")) or "agent"))


def _result_fault(result: Frame) -> Ending | None:
    subtype, stop = string(result.get("subtype")), string(result.get("stop_reason"))
    terminal = string(result.get("terminal_reason")) or "completed"
    if terminal.startswith("aborted"):
        return "stopped", "was interrupted"
    if subtype == "error_max_turns":
        return TURN_LIMIT
    if subtype != "success":
        return "failed", f"a turn ended with `{subtype}`"
    if result.get("is_error"):
        return "failed", string(result.get("result")) or "a turn ended in an error"
    if result.get("num_turns") == 0 and (said := string(result.get("result")) or "").startswith("API Error:"):
        return "failed", said  # The prompt started a skill's worker, of which older builds show no more.
    if stop in ("tool_deferred", "max_tokens", "refusal"):
        return "partial", f"a turn ended with `{stop}`"
    return None if terminal == "completed" else ("partial", f"a turn ended with `{terminal}`")
