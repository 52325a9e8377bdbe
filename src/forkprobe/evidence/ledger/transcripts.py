"""Reads a worker's transcript into a book. Unlike a stream, it shows every call at every depth."""

import re
from collections.abc import Iterable

from forkprobe.evidence.content import Frame, blocks_in, mapping, string, text_of
from forkprobe.evidence.ledger.book import Book, Ending, Worker
from forkprobe.evidence.ledger.fields import REPORT_TOOL, spawn_depth
from forkprobe.evidence.ledger.stream import INTERRUPTED, TURN_LIMIT, ending

_NOTIFICATION = re.compile(r"<task-notification>\s*<task-id>([^<]+)</task-id>.*?<status>(\w+)</status>", re.S)


def read_transcript(book: Book, meta: Frame, entries: Iterable[Frame], agent: str | None) -> None:
    launch = string(meta.get("toolUseId")) if agent else None
    worker = book.worker(agent, launch)
    launches = {call for call in (launch, worker.launch) if call}
    if agent:
        _describe(book, worker, meta)
    # Positions in one transcript say nothing about the order of events in another.
    positions, worker.last = (worker.listened_at, worker.reported_at), None
    how: Ending = ("unknown", "its transcript is empty")
    early: set[str] = set()
    for entry in map(mapping, entries):
        book.position += 1
        if _belongs_elsewhere(entry, agent, launches):
            continue
        # Of calls made in one turn, a quick one's result can be written before the call itself.
        answered = (string(block.get("tool_use_id")) for block in blocks_in(entry))
        early |= {call for call in answered if call and call not in book.open}
        how = _take(book, worker, entry) or how
    for call in early & book.open.keys():
        del book.open[call]
    if how[0] == "running" and meta.get("finished"):
        how = "partial", "ended without a report"
    (worker.listened_at, worker.reported_at), worker.transcribed = positions, how


def _describe(book: Book, worker: Worker, meta: Frame) -> None:
    worker.resolved_type = worker.resolved_type or string(meta.get("agentType"))
    if depth := spawn_depth(meta.get("spawnDepth")):
        worker.depth = depth
    if parent := string(meta.get("parentAgentId")):
        worker.parent = book.worker(parent, None)
    elif depth == 1:
        worker.parent = book.main
    if worker.background is None and meta.get("requestShape") in ("foreground", "background"):
        worker.background = meta["requestShape"] == "background"


def _belongs_elsewhere(entry: Frame, agent: str | None, launches: set[str]) -> bool:
    """A fork's transcript opens with a copy of the call that launched it."""
    if agent is None:
        return entry.get("isSidechain") is True
    return any(string(block.get("id") or block.get("tool_use_id")) in launches for block in blocks_in(entry))


def _take(book: Book, worker: Worker, entry: Frame) -> Ending | None:
    """Take one entry, and say how the worker ended if this is its last."""
    message, attachment = mapping(entry.get("message")), mapping(entry.get("attachment"))
    going: Ending = ("running", "its transcript ends in the middle of a turn")
    if entry.get("type") == "assistant":
        book.said(worker, entry)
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
        book.heard(worker, entry)
        text = text_of(message.get("content"))
        _notifications(book, worker, text)
        if text.startswith(INTERRUPTED):
            return "stopped", "was interrupted"
        if worker.last == "report":
            return "completed", None
        # These start no turn. Nor does the notice that follows a report sent with a tool.
        aside = entry.get("isMeta") or text.startswith(("<command-", "<local-command-"))
        return None if aside or (text.startswith("<task-notification>") and REPORT_TOOL in text) else going
    if attachment.get("type") == "queued_command":
        _notifications(book, worker, text_of(attachment.get("prompt")))
    if attachment.get("type") == "max_turns_reached":
        return TURN_LIMIT
    if attachment.get("type") == "hook_deferred_tool":
        return "partial", "a hook deferred one of its calls"
    return None


def _notifications(book: Book, receiver: Worker, text: str) -> None:
    for agent, status in _NOTIFICATION.findall(text)[:1]:
        book.keep("notifications", book.notified, agent, (receiver, ending(status, None)))
