"""Accepts or refuses a run, by its ledger."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from forkprobe.audit import workspace as files
from forkprobe.audit.allowances import Allowance, is_excused
from forkprobe.audit.lines import Unreadable, read_frames
from forkprobe.audit.messages import as_frame
from forkprobe.audit.outcome import Kind, Outcome, Reason, describe
from forkprobe.audit.sessions import (
    is_transcript_entry,
    linked_transcripts,
    load_transcript,
    session_transcripts,
    subagent_transcripts,
)
from forkprobe.errors import InputError
from forkprobe.evidence.content import string
from forkprobe.evidence.ledger import MAIN, Denial, Ledger, WorkerRecord
from forkprobe.evidence.ledger.records import RESUMED
from forkprobe.text import count

_KINDS: dict[str, Kind] = {"failed": "failed", "partial": "partial", "stopped": "stopped"}
_UNDELIVERED = {
    "main": "its result went to main, not to its launcher",
    "lost": "its result never reached its launcher",
    "unknown": "nothing shows that its result reached its launcher",
}
_UNANSWERED = {
    "main": "its answer to a follow-up went to main, not to the worker that asked",
    "lost": "its answer to a follow-up never reached the worker that asked",
    "unknown": "nothing shows who received its answer to a follow-up: give --transcripts",
}
_DENIED_BY = {
    "rule": " by a rule",
    "hook": " by a hook",
    "approver": " by the approver",
    "no-approver": " with nobody to approve it",
    "not-offered": " because the tool is withheld",
}


class Audit:
    """The audit of one run. Give it the run's messages with `feed` or `read`, then ask for the `outcome`.

    `allow_denials` are permission rules such as `Bash(git push *)`.
    With a `workspace`, each recorded write must exist.
    `require` are paths or globs in the workspace, by default the current folder.
    """

    def __init__(
        self,
        *,
        allow_denials: Iterable[str] = (),
        workspace: str | PathLike[str] | None = None,
        require: Iterable[str] = (),
    ) -> None:
        if isinstance(allow_denials, str) or isinstance(require, str):
            raise InputError("`allow_denials` and `require` take a list, not one string")
        self._allowances = [Allowance.parse(rule) for rule in allow_denials]
        self._workspace = None if workspace is None else Path(workspace)
        if self._workspace and not self._workspace.is_dir():
            raise InputError(f"the workspace {self._workspace} is not a folder")
        self._required = [files.checked_pattern(pattern) for pattern in require]
        self._ledger = Ledger()
        self._empty = True
        self._faults: dict[str, Reason] = {}
        self._transcribed: set[str] = set()
        self._wants_all_transcripts = False
        self._has_messages = False
        self._is_transcript = False
        """Whether `read` was given a session's transcript in place of a stream."""
        self._transcript_file: Path | None = None

    def feed(self, message: object) -> None:
        """Take one raw frame, or one message object of the Python SDK."""
        self._empty = False
        frame = as_frame(message)
        self._has_messages |= frame.get("type") in ("assistant", "user", "result")
        self._ledger.feed(frame)

    def read(self, stream: BinaryIO) -> None:
        """Take a whole file or pipe, in bounded memory.

        It has stream-json output, the same events as one JSON array, or a session's transcript.
        """
        frames = self._readable(stream)
        for frame in frames:
            if not self._has_messages and is_transcript_entry(frame):
                self._read_session(frame, frames, getattr(stream, "name", None))
            else:
                self.feed(frame)

    def read_transcripts(self, where: str | PathLike[str]) -> None:
        """After the stream, add the run's transcripts. Every worker must then have one.

        `where` is the session's `.jsonl` file, or a folder above it such as `~/.claude`.
        """
        self._wants_all_transcripts = True
        self._transcripts(session_transcripts(Path(where).expanduser(), self._ledger.session))

    def read_linked_transcripts(self) -> None:
        """After `read` or `feed`, add the subagents' transcripts that are on this machine.

        A stream links to them, and a session's transcript has them in a folder beside it.
        """
        if self._transcript_file:
            self._transcripts(subagent_transcripts(self._transcript_file, self._ledger.session))
        self._transcripts(linked_transcripts(self._ledger.transcript_links()))

    def outcome(self) -> Outcome:
        """The verdict on what has been read so far."""
        workers = self._ledger.workers()
        if self._empty:
            return Outcome(workers, [self._faults.get("") or Reason("stream", "the stream is empty")], [], [])
        reasons = list(self._faults.values())
        reasons += [Reason("stream", f"too many {what} to account for") for what in self._overflow()]
        allowed = []
        for worker in workers:
            reasons += self._ending(worker)
        for name, worker_id, denial in self._denials(workers):
            if is_excused(denial, self._allowances, self._ledger.cwd):
                allowed.append(denial)
            else:
                message = f"{name}: {describe(denial)} was denied{_DENIED_BY.get(denial.mechanism, '')}"
                reasons.append(Reason("denial", message, worker_id))
        if self._workspace:
            reasons += files.missing_writes(workers, self._workspace, self._ledger.cwd)
        reasons += files.missing_files(self._required, self._workspace or Path())
        return Outcome(workers, reasons, allowed, _notes(workers))

    def _readable(self, stream: BinaryIO) -> Iterator[dict[str, Any]]:
        for frame in read_frames(stream):
            if isinstance(frame, Unreadable):
                self._faults.setdefault("", Reason("stream", str(frame)))
            else:
                yield frame

    def _read_session(self, first: dict[str, Any], rest: Iterator[dict[str, Any]], name: object) -> None:
        """Take a transcript as main's. The lines before `first` were its bookkeeping, and not a stream."""
        self._ledger = Ledger()
        self._empty = first["isSidechain"]
        if first["isSidechain"]:
            session = string(first.get("sessionId")) or "<session id>"
            advice = f"give the session's, {session}.jsonl, which lies beside the folder {session}"
            self._faults[""] = Reason("transcript", f"this is one subagent's transcript: {advice}")
            deque(rest, maxlen=0)  # whoever writes to a pipe must be able to finish
            return
        self._is_transcript = self._wants_all_transcripts = True
        if isinstance(name, str) and Path(name).is_file():
            self._transcript_file = Path(name).resolve()
        self._transcribed.add(MAIN)
        self._ledger.feed_transcript(None, chain([first], rest), None)

    def _transcripts(self, found: Iterable[tuple[str | None, Path]]) -> None:
        for agent, path in found:
            if (agent or MAIN) not in self._transcribed:
                self._transcribed.add(agent or MAIN)
                if fault := load_transcript(self._ledger, agent, path):
                    self._faults[str(path)] = Reason("transcript", f"{path}: {fault}", agent or MAIN)

    def _overflow(self) -> list[str]:
        return [what for what in self._ledger.overflowed if what != "writes" or self._workspace]

    def _ending(self, worker: WorkerRecord) -> Iterator[Reason]:
        is_missing = self._wants_all_transcripts and worker.id not in self._transcribed
        if is_missing and self._is_transcript:
            yield Reason("transcript", f"{worker.path}: {self._what_is_missing()}", worker.id)
            return
        if worker.state != "completed":
            kind = _KINDS.get(worker.state, "stream" if worker.depth == 0 else "unaccounted")
            yield Reason(kind, f"{worker.path}: {worker.reason or worker.state}", worker.id)
        elif worker.result_arrived in _UNDELIVERED:
            wording = _UNANSWERED if worker.path.endswith(RESUMED) else _UNDELIVERED
            yield Reason("undelivered", f"{worker.path}: {wording[worker.result_arrived]}", worker.id)
        if is_missing:
            yield Reason("transcript", f"{worker.path}: its transcript was not found", worker.id)

    def _what_is_missing(self) -> str:
        folder = f"{self._ledger.session or '<session id>'}/subagents"
        if self._transcript_file:
            advice = f"keep the folder {folder} beside {self._transcript_file.name}"
        else:
            advice = f"name the session's file, with the folder {folder} beside it, or give --transcripts"
        return f"its transcript was not read: {advice}. The run's stream-json output will also do"

    def _denials(self, workers: list[WorkerRecord]) -> Iterator[tuple[str, str | None, Denial]]:
        for worker in workers:
            for denial in worker.denials:
                yield worker.path, worker.id, denial
        for denial in self._ledger.unplaced_denials():
            yield "a worker that the stream does not name", None, denial


def _notes(workers: list[WorkerRecord]) -> list[str]:
    hidden = sum(not worker.calls_seen for worker in workers)
    if not hidden:
        return []
    return [
        f"the stream leaves out the tool calls of {count(hidden, 'nested worker')}. "
        "To audit them too, give --transcripts, or run Claude Code with --forward-subagent-text."
    ]
