"""The ledger: every worker of a run and how it ended, from the run's stream, its transcripts or both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from forkprobe.evidence.content import mapping
from forkprobe.evidence.ledger.book import Book, Call, Ending, Worker
from forkprobe.evidence.ledger.records import MAIN, Arrival, Denial, State, WorkerRecord, Write
from forkprobe.evidence.ledger.stream import Stream
from forkprobe.evidence.ledger.transcripts import read_transcript

__all__ = ["MAIN", "Arrival", "Denial", "Ledger", "State", "WorkerRecord", "Write"]

_NO_REPORT: Ending = ("partial", "ended without a report: a turn limit, or a deferred call that was dropped")


class Ledger:
    """Takes frames of any shape without raising. Feed a stream before the same run's transcripts."""

    def __init__(self) -> None:
        self._book = Book()
        self._stream = Stream(self._book)

    def feed(self, event: Mapping[str, Any]) -> None:
        """Take one stream-json frame, or one answer that the application sent to a `can_use_tool` request."""
        self._book.position += 1
        self._stream.feed(mapping(event))

    def feed_transcript(
        self, meta: Mapping[str, Any] | None, entries: Iterable[Mapping[str, Any]], agent_id: str | None
    ) -> None:
        """Take one worker's transcript and its `.meta.json`. Main's has no `agent_id`. Any order will do."""
        self._book.position += 1
        read_transcript(self._book, mapping(meta), entries, agent_id)

    @property
    def session(self) -> str | None:
        return self._stream.session

    @property
    def cwd(self) -> str | None:
        return self._stream.cwd

    @property
    def overflowed(self) -> list[str]:
        """What there was too much of to keep. The ledger is incomplete unless this is empty."""
        return sorted(self._book.overflowed)

    def transcript_links(self) -> dict[str, str]:
        """By worker id, the path that the stream gives for its output: a link to its transcript."""
        return {worker.id: worker.link for worker in self._book.workers if worker.link}

    def unplaced_denials(self) -> list[Denial]:
        """Denials that a result lists without naming the worker, for calls that the stream leaves out."""
        return [denial for worker, denial in self._book.denials.values() if worker is None]

    def workers(self) -> list[WorkerRecord]:
        """Main first, and each worker followed by those under it."""
        book = self._book
        children: dict[Worker | None, list[Worker]] = defaultdict(list)
        for worker in book.workers[1:]:
            children[worker.parent].append(worker)
        denials: dict[Worker | None, list[Denial]] = defaultdict(list)
        for denied, denial in book.denials.values():
            denials[denied].append(denial)
        unanswered = {call.worker: call for call in book.open.values()}
        undecided = {call.worker or book.main: call for call in book.asked.values()}
        # The oldest builds repeat the description even when there is a report.
        quotes_reports = not any(worker.unquoted and worker.reported for worker in book.workers)

        records: dict[Worker, WorkerRecord] = {}
        ids: set[str] = set()
        # After main's tree come workers whose launcher is not known, then any that are their own ancestors.
        stack = [book.main, *children[None], *book.workers][::-1]
        while stack:
            if (worker := stack.pop()) not in records:
                how = self._ending(worker, unanswered.get(worker), undecided.get(worker), quotes_reports)
                parent = records.get(worker.parent) if worker.parent else None
                record = self._record(worker, parent, how, denials[worker])
                while record.id in ids:  # Only a damaged stream gives two workers one id.
                    record = replace(record, id=f"{record.id}+")
                ids.add(record.id)
                records[worker] = record
                stack.extend(reversed(children[worker]))
        return list(records.values())

    def _record(
        self, worker: Worker, parent: WorkerRecord | None, how: Ending, denials: list[Denial]
    ) -> WorkerRecord:
        name = (
            MAIN if worker is self._book.main else worker.resolved_type or worker.requested_type or "unknown"
        )
        return WorkerRecord(
            id=worker.id,
            parent=parent.id if parent else None,
            path=f"{parent.path}/{name}" if parent and parent.depth else name,
            requested_type=worker.requested_type,
            resolved_type=worker.resolved_type,
            depth=parent.depth + 1 if parent else 0 if worker is self._book.main else worker.depth or 1,
            start=worker.start,
            background=bool(worker.background) if worker.announced else worker.background,
            state=how[0],
            reason=how[1],
            denials=tuple(denials),
            writes=tuple(worker.writes.values()),
            output=worker.output,
            result_arrived=None
            if worker is self._book.main or how[0] == "running"
            else self._arrival(worker),
            calls_seen=worker.last is not None or not worker.made_calls,
        )

    def _ending(
        self, worker: Worker, unanswered: Call | None, undecided: Call | None, quotes_reports: bool
    ) -> Ending:
        """A worker is complete only if every source that speaks of it agrees."""
        how = self._told(worker)
        if how[0] != "completed":
            return how
        if worker.transcribed and worker.transcribed[0] != "completed" and worker is not self._book.main:
            return _NO_REPORT if worker.transcribed[0] == "running" else worker.transcribed
        if unanswered:
            return "partial", f"its {unanswered.tool} call never got a result"
        if undecided:
            return "unknown", f"the stream does not show whether its {undecided.tool} call was approved"
        if worker.last in ("text", "report"):
            return how
        # A stream carries a background worker's text, but only the tool calls of a foreground one.
        if worker.reported is False or (worker.background and worker.last == "result"):
            return _NO_REPORT
        return _NO_REPORT if worker.unquoted and not worker.reported and quotes_reports else how

    def _told(self, worker: Worker) -> Ending:
        if worker is self._book.main and self._stream.frames:
            return self._stream.main_ending()
        if worker.announced:
            return worker.announced
        notified = self._book.notified.get(worker.id)
        told = worker.returned or (notified[1] if notified else None)
        if worker.transcribed and worker.transcribed[0] in ("failed", "stopped"):
            return worker.transcribed
        if told:
            return told
        if self._stream.frames:
            return "running", "started and never ended"
        return worker.transcribed or ("unknown", "has no transcript")

    def _arrival(self, worker: Worker) -> Arrival:
        """A background result waits until its launcher gets a tool result or begins a turn."""
        main, launcher = self._book.main, worker.parent
        notified = self._book.notified.get(worker.id)
        if receiver := notified[0] if notified else worker.received_by:
            return "launcher" if receiver is launcher else "main" if receiver is main else "unknown"
        if launcher is None or worker.announced_at is None:
            return "unknown"
        if not worker.background or launcher.listened_at > min(
            worker.announced_at, worker.reported_at or worker.announced_at
        ):
            return "launcher"
        if (
            launcher.last is None
            and launcher.made_calls
            and (launcher.announced_at or 0) > worker.announced_at
        ):
            return "unknown"
        launcher_had_ended = launcher.announced_at is not None and launcher.announced_at < worker.announced_at
        return "main" if launcher_had_ended and main.listened_at > worker.announced_at else "lost"
