"""Reads a worker's transcript into the facts of a run. Unlike a stream, it shows every call."""

import re
from collections.abc import Iterable, Iterator

from forkprobe.evidence.content import Frame, blocks_in, mapping, string, text_of
from forkprobe.evidence.ledger.facts import Ending, Facts, WorkerFacts
from forkprobe.evidence.ledger.fields import REPORT_TOOL, hook_objects, spawn_depth
from forkprobe.evidence.ledger.records import WORKFLOW
from forkprobe.evidence.ledger.stream import INTERRUPTED, TURN_LIMIT, ending

_NOTIFICATION = re.compile(r"<task-notification>\s*<task-id>([^<]+)</task-id>.*?<status>(\w+)</status>", re.S)
_NOTIFIED_CALL = re.compile(r"<tool-use-id>([^<]{1,200})</tool-use-id>")
_FORK_BRIEFING = "<fork-boilerplate>"


def read_transcript(facts: Facts, meta: Frame, entries: Iterable[Frame], agent: str | None) -> None:
    """Add one worker's transcript to the facts. Main's has no `agent`."""
    launch = string(meta.get("toolUseId")) if agent else None
    worker = facts.worker(agent, launch)
    launches = {call for call in (launch, worker.launch) if call}
    if agent:
        _describe(facts, worker, meta)
    # Positions in one transcript say nothing about the order of events in another.
    positions, worker.last = (worker.delivery_at, worker.reported_at), None
    how: Ending = ("unknown", "its transcript is empty")
    fault: Ending | None = None
    early: set[str] = set()
    own = _counted(facts, entries)
    if launches and (meta.get("isFork") or (not meta and worker.resolved_type == "fork")):
        how = ("unknown", "its transcript ends before its own first turn")
        _skip_history(own, launches)
    for entry in own:
        if _belongs_elsewhere(entry, agent, launches):
            continue
        if agent is None:
            facts.session = facts.session or string(entry.get("sessionId"))
            facts.cwd = facts.cwd or string(entry.get("cwd"), 4096)
        # Of calls made in one turn, a quick one's result can be written before the call itself.
        answered = (string(block.get("tool_use_id")) for block in blocks_in(entry))
        early |= {call for call in answered if call and call not in facts.pending}
        how = _take(facts, worker, entry) or how
        # As in a stream, a later turn does not make up for one of main's that ended badly.
        if agent is None and (how[0] in ("failed", "stopped") or how == TURN_LIMIT):
            fault = fault or how
    for call in early & facts.pending.keys():
        del facts.pending[call]
    if how[0] == "running" and meta.get("finished"):
        how = "partial", "ended without a report"
    (worker.delivery_at, worker.reported_at), worker.transcribed = positions, fault or how


def _counted(facts: Facts, entries: Iterable[Frame]) -> Iterator[Frame]:
    for entry in entries:
        facts.position += 1
        yield mapping(entry)


def _skip_history(entries: Iterator[Frame], launches: set[str]) -> None:
    """Read past the copy of its launcher's conversation with which a fork's transcript opens."""
    for entry in entries:
        for block in blocks_in(entry) if entry.get("type") == "user" else ():
            if string(block.get("tool_use_id")) in launches or text_of([block]).startswith(_FORK_BRIEFING):
                return


def _describe(facts: Facts, worker: WorkerFacts, meta: Frame) -> None:
    worker.resolved_type = worker.resolved_type or string(meta.get("agentType"))
    if meta.get("inWorkflowRun") or meta.get("agentType") == "workflow-subagent":
        worker.name = WORKFLOW
    if depth := spawn_depth(meta.get("spawnDepth")):
        worker.depth = depth
    if parent := string(meta.get("parentAgentId")):
        worker.parent = facts.worker(parent, None)
    elif depth == 1:
        worker.parent = facts.main
    if worker.background is None and meta.get("requestShape") in ("foreground", "background"):
        worker.background = meta["requestShape"] == "background"


def _belongs_elsewhere(entry: Frame, agent: str | None, launches: set[str]) -> bool:
    """Whether an entry is a subagent's among main's, or a copy of the call that launched this worker."""
    if agent is None:
        return entry.get("isSidechain") is True
    return any(string(block.get("id") or block.get("tool_use_id")) in launches for block in blocks_in(entry))


def _take(facts: Facts, worker: WorkerFacts, entry: Frame) -> Ending | None:
    """Take one entry, and say how the worker ended if this is its last."""
    message, attachment = mapping(entry.get("message")), mapping(entry.get("attachment"))
    going: Ending = ("running", "its transcript ends in the middle of a turn")
    if entry.get("type") == "assistant":
        facts.add_assistant_message(worker, entry)
        if entry.get("isApiErrorMessage"):
            return "failed", string(text_of(message.get("content")))
        if message.get("stop_reason") in ("max_tokens", "refusal"):
            return "partial", f"a turn ended with `{message['stop_reason']}`"
        return (
            ("completed", None)
            if worker.last == "text" and message.get("stop_reason") != "tool_use"
            else going
        )
    if entry.get("type") == "user":
        facts.add_user_message(worker, entry)
        text = text_of(message.get("content"))
        _notifications(facts, worker, text)
        if text.startswith(INTERRUPTED):
            return "stopped", "was interrupted"
        if worker.last == "report":
            return "completed", None
        # These start no turn. Nor does the notice that follows a report sent with a tool.
        aside = entry.get("isMeta") or text.startswith(("<command-", "<local-command-"))
        return None if aside or (text.startswith("<task-notification>") and REPORT_TOOL in text) else going
    if hook_objects(attachment) and (call := facts.pending.get(string(attachment.get("toolUseID")) or "")):
        call.hook_objects = True
    if attachment.get("type") == "queued_command":
        _notifications(facts, worker, text_of(attachment.get("prompt")))
    if attachment.get("type") == "max_turns_reached":
        return TURN_LIMIT
    if attachment.get("type") == "hook_deferred_tool":
        return "partial", "a hook deferred one of its calls"
    return None


def _notifications(facts: Facts, receiver: WorkerFacts, text: str) -> None:
    for agent, status in _NOTIFICATION.findall(text)[:1]:
        facts.store("notifications", facts.notified, agent, (receiver, ending(status, None)))
        for call in _NOTIFIED_CALL.findall(text)[:1]:
            # Once the asker has an answer, a later notice that names the same call takes nothing away.
            follow_up = facts.follow_ups.get(call)
            if not (follow_up and follow_up.asker and facts.answered.get(call) is follow_up.asker):
                facts.store("notifications", facts.answered, call, receiver)
