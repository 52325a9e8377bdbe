"""The ledger: every worker of a run and how it ended, from the run's stream, its transcripts or both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from forkprobe.evidence.content import mapping
from forkprobe.evidence.ledger.facts import Ending, Facts, FollowUp, SeenCall, WorkerFacts
from forkprobe.evidence.ledger.follow_ups import arrival_of
from forkprobe.evidence.ledger.records import (
    COMPACTED,
    MAIN,
    RESUMED,
    WORKFLOW,
    WORKTREE,
    Arrival,
    Denial,
    State,
    WorkerRecord,
    Write,
)
from forkprobe.evidence.ledger.stream import StreamReader
from forkprobe.evidence.ledger.transcripts import read_transcript

__all__ = ["MAIN", "Arrival", "Denial", "Ledger", "State", "WorkerRecord", "Write"]

_NO_REPORT: Ending = ("partial", "ended without a report: a turn limit, or a deferred call that was dropped")
_ENDING_HIDDEN: Ending = (
    "unknown",
    "this build's stream does not show whether it finished or failed: give the run's transcripts",
)
_NO_TASK_EVENTS: Ending = (
    "unknown",
    "the output has no events for its start and end: use `--output-format stream-json`, not `json`",
)


class Ledger:
    """The account of one run's workers. Feed it a stream before the same run's transcripts.

    It takes frames of any shape without raising.
    """

    def __init__(self) -> None:
        self._facts = Facts()
        self._stream = StreamReader(self._facts)

    def feed(self, event: Mapping[str, Any]) -> None:
        """Take one stream-json frame, or one answer that the application sent to a `can_use_tool` request."""
        self._facts.position += 1
        self._stream.feed(mapping(event))

    def feed_transcript(
        self, meta: Mapping[str, Any] | None, entries: Iterable[Mapping[str, Any]], agent_id: str | None
    ) -> None:
        """Take one worker's transcript and its `.meta.json`. Main's has no `agent_id`. Any order will do."""
        self._facts.position += 1
        read_transcript(self._facts, mapping(meta), entries, agent_id)

    @property
    def session(self) -> str | None:
        """The id of the run's session."""
        return self._facts.session

    @property
    def cwd(self) -> str | None:
        """The folder in which the run began."""
        return self._facts.cwd

    @property
    def overflowed(self) -> list[str]:
        """The kinds of entry that were too many to store. The ledger is incomplete unless this is empty."""
        return sorted(self._facts.overflowed)

    def transcript_links(self) -> dict[str, str]:
        """By worker id, the path that the stream gives for its output: a link to its transcript."""
        return {w.id: w.link for w in self._facts.workers if w.link and not w.is_script}

    def unplaced_denials(self) -> list[Denial]:
        """Denials that a result lists without naming the worker, for calls that the stream leaves out."""
        return [denial for worker, denial in self._facts.denials.values() if worker is None]

    def workers(self) -> list[WorkerRecord]:
        """Main first, and each worker followed by those under it."""
        facts = self._facts
        children: dict[WorkerFacts | None, list[WorkerFacts]] = defaultdict(list)
        for worker in facts.workers[1:]:
            children[worker.parent].append(worker)
        denials: dict[WorkerFacts | None, list[Denial]] = defaultdict(list)
        for denied, denial in facts.denials.values():
            denials[denied].append(denial)
        unanswered = {call.worker: call for call in facts.pending.values()}
        undecided = {call.worker or facts.main: call for call in facts.asked.values()}
        # The oldest builds repeat the description even when there is a report.
        quotes_reports = not any(worker.notice_lacks_report and worker.reported for worker in facts.workers)

        follow_ups: dict[str, list[FollowUp]] = defaultdict(list)
        for follow_up in facts.follow_ups.values():
            follow_ups[follow_up.agent].append(follow_up)

        records: dict[WorkerFacts, WorkerRecord] = {}
        ids: set[str] = set()
        # After main's tree come workers whose launcher is not known, then any that are their own ancestors.
        stack = [facts.main, *children[None], *facts.workers][::-1]
        while stack:
            if (worker := stack.pop()) not in records:
                how = self._ending(worker, unanswered.get(worker), undecided.get(worker), quotes_reports)
                parent = records.get(worker.parent) if worker.parent else None
                record = self._record(worker, parent, how, denials[worker], follow_ups.get(worker.id, []))
                while record.id in ids:  # Only a damaged stream gives two workers one id.
                    record = replace(record, id=f"{record.id}+")
                ids.add(record.id)
                records[worker] = record
                stack.extend(reversed(children[worker]))
        # A workflow's script is no subagent. It is listed only if it went wrong.
        return [
            replace(record, path=record.path + _marks(worker, worker.id in follow_ups))
            for worker, record in records.items()
            if not (worker.is_script and _is_sound(record) and not children[worker])
        ]

    def _record(
        self,
        worker: WorkerFacts,
        parent: WorkerRecord | None,
        how: Ending,
        denials: list[Denial],
        follow_ups: list[FollowUp],
    ) -> WorkerRecord:
        is_main = worker is self._facts.main
        name = MAIN if is_main else worker.name or worker.resolved_type or worker.requested_type or "unknown"
        return WorkerRecord(
            id=worker.id,
            parent=parent.id if parent else None,
            path=f"{parent.path}/{name}" if parent and parent.depth else name,
            requested_type=worker.requested_type,
            resolved_type=worker.resolved_type,
            depth=parent.depth + 1 if parent else 0 if is_main else worker.depth or 1,
            start=worker.start,
            background=bool(worker.background) if worker.announced else worker.background,
            state=how[0],
            reason=how[1],
            denials=tuple(denials),
            writes=tuple(worker.writes.values()),
            output=worker.output,
            result_arrived=None if is_main or how[0] == "running" else self._arrival(worker, follow_ups),
            calls_seen=worker.last is not None or not worker.made_calls,
        )

    def _ending(
        self,
        worker: WorkerFacts,
        unanswered: SeenCall | None,
        undecided: SeenCall | None,
        quotes_reports: bool,
    ) -> Ending:
        """How a worker ended. It is complete only if every source that speaks of it agrees."""
        how = self._stated_ending(worker)
        if how[0] != "completed":
            return how
        if worker.transcribed and worker.transcribed[0] != "completed" and worker is not self._facts.main:
            return _NO_REPORT if worker.transcribed[0] == "running" else worker.transcribed
        if not worker.transcribed and worker is not self._facts.main:
            if worker.api_error and not worker.reported:
                return "failed", worker.api_error
            if self._stream.frames and not worker.has_task_events:
                return _NO_TASK_EVENTS
        if unanswered:
            return "partial", f"its {unanswered.tool} call never got a result"
        if undecided:
            return "unknown", f"the stream does not show whether its {undecided.tool} call was approved"
        if worker.last in ("text", "report"):
            return how
        # A stream carries a background worker's text, but only the tool calls of a foreground one.
        if worker.reported is False or (worker.background and worker.last == "result"):
            return _NO_REPORT
        if worker.notice_lacks_report and not worker.reported:
            return _NO_REPORT if quotes_reports and not worker.background else _ENDING_HIDDEN
        return how

    def _stated_ending(self, worker: WorkerFacts) -> Ending:
        if worker is self._facts.main and self._stream.frames:
            return self._stream.main_ending()
        if worker.announced:
            return worker.announced
        notified = self._facts.notified.get(worker.id)
        told = worker.returned or (notified[1] if notified else None)
        if worker.transcribed and worker.transcribed[0] in ("failed", "stopped"):
            return worker.transcribed
        if told:
            return told
        if self._stream.frames:
            return ("running", "started and never ended") if worker.has_task_events else _NO_TASK_EVENTS
        return worker.transcribed or ("unknown", "has no transcript")

    def _arrival(self, worker: WorkerFacts, follow_ups: list[FollowUp]) -> Arrival:
        """Who received a worker's result. A background one waits for its launcher's next result or turn."""
        main, launcher = self._facts.main, worker.parent
        if follow_ups:
            return arrival_of(self._facts, worker, follow_ups)
        if worker.name == WORKFLOW and not worker.is_script:  # The script has it, and answers for the rest.
            has_script = worker.script or any(other.is_script for other in self._facts.workers)
            return "launcher" if has_script else "unknown"
        notified = self._facts.notified.get(worker.id)
        if receiver := notified[0] if notified else worker.received_by:
            return "launcher" if receiver is launcher else "main" if receiver is main else "unknown"
        if launcher is None or worker.announced_at is None:
            return "unknown"
        if not worker.background or launcher.delivery_at > min(
            worker.announced_at, worker.reported_at or worker.announced_at
        ):
            return "launcher"
        if (
            launcher.last is None
            and launcher.made_calls
            and (launcher.announced_at or 0) > worker.announced_at
        ):
            return "unknown"
        if launcher.announced_at is None or main.delivery_at < max(
            worker.announced_at, launcher.announced_at
        ):
            return "lost"
        # A result that was still waiting when its launcher ended is dropped by some builds, and passed to
        # main by others. The stream is the same.
        return "main" if launcher.announced_at < worker.announced_at else "unknown"


def _marks(worker: WorkerFacts, was_resumed: bool) -> str:
    """What follows a subagent's type in its own path."""
    marks = {WORKTREE: worker.in_worktree, COMPACTED: worker.was_compacted, RESUMED: was_resumed}
    return "" if worker.id == MAIN else "".join(mark for mark, applies in marks.items() if applies)


def _is_sound(record: WorkerRecord) -> bool:
    return (record.state, record.result_arrived) == ("completed", "launcher") and not record.denials
