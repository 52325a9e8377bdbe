"""Everything that one launch left behind, raw."""

from dataclasses import dataclass, field

from forkprobe.evidence.content import blocks_in, text_of
from forkprobe.evidence.frames import Frame, Transcript, parse_frames
from forkprobe.evidence.ledger import Ledger, WorkerRecord
from forkprobe.evidence.ledger.stream import INTERRUPTED
from forkprobe.evidence.request import Request

__all__ = ["Frame", "Recording", "Transcript", "parse_frames"]


@dataclass
class Recording:
    """The requests, events, output and transcripts of one launch."""

    requests: list[Request] = field(default_factory=list)
    events: list[Frame] = field(default_factory=list)
    """Stream-json frames, where the surface has a stream."""
    output: bytearray = field(default_factory=bytearray)
    """What the lane's consumer would read."""
    stderr: bytearray = field(default_factory=bytearray)
    exit_status: int | None = None
    """As a shell reports it: 128 plus the signal for a process that one ended."""
    invocations: list[list[str]] = field(default_factory=list)
    """The lane's own arguments, each time the build was started."""
    transcripts: list[Transcript] = field(default_factory=list)
    notes: list[Frame] = field(default_factory=list)
    """What the surface saw outside the stream, each with a `kind`."""
    attachments: dict[str, str] = field(default_factory=dict)
    """Further evidence files, by name."""
    secrets: set[str] = field(default_factory=set)
    """Values that only came to light during the run, and must be blanked like the lane's own."""
    application_env: dict[str, str] = field(default_factory=dict, repr=False)
    """The variables that an SDK application sets. Any may be a secret, so they are never stored."""
    _parts: list[object] = field(default_factory=list, repr=False)
    _conversations: dict[str | None, list[object]] = field(default_factory=dict, repr=False)
    _bytes: dict[bytes, bytes] = field(default_factory=dict, repr=False)

    def add_request(self, request: Request) -> None:
        """Keep a request. Tools, a system prompt and messages that an earlier one had are held once."""
        body = dict(request.body)
        for name in body.keys() & {"system", "tools"}:
            if body[name] in self._parts:
                body[name] = self._parts[self._parts.index(body[name])]
            else:
                self._parts.append(body[name])
        if isinstance(messages := body.get("messages"), list):
            earlier = self._conversations.get(request.agent_id, [])
            repeated = [old if old == new else new for old, new in zip(earlier, messages, strict=False)]
            body["messages"] = self._conversations[request.agent_id] = repeated + messages[len(repeated) :]
        request.body = body
        request.share_bytes(self._bytes)
        self.requests.append(request)

    def system_events(self, subtype: str) -> list[Frame]:
        """The `system` events of one subtype, in order."""
        return [e for e in self.events if e.get("type") == "system" and e.get("subtype") == subtype]

    def noted(self, kind: str) -> list[Frame]:
        """The notes of one kind, in order."""
        return [note for note in self.notes if note.get("kind") == kind]

    @property
    def init(self) -> Frame:
        """The build's first account of its session; empty if it gave none."""
        inits = (e for e in self.events if e.get("type") == "system" and e.get("subtype") == "init")
        return next(inits, None) or next(iter(self.noted("init")), {})

    @property
    def settings(self) -> Frame | None:
        """The build's answer to `get_settings`."""
        for event in self.events:
            outer = event.get("response") if event.get("type") == "control_response" else None
            inner = outer.get("response") if isinstance(outer, dict) else None
            if isinstance(inner, dict) and "sources" in inner and "effective" in inner:
                return inner
        return next(iter(self.noted("settings")), None)

    @property
    def arguments(self) -> list[str]:
        """The lane's own arguments, from every start of the build."""
        return [word for invocation in self.invocations for word in invocation]

    @property
    def is_idle(self) -> bool:
        """Whether a session whose input stays open has answered, with nothing left running."""
        answered, busy, tasks = False, False, set()
        for event in self.events:
            match event.get("type"), event.get("subtype"):
                case "result", _:
                    answered = True
                case "system", "init":
                    answered = False
                case "system", "task_started":
                    tasks.add(str(event.get("task_id")))
                case "system", "task_notification":
                    tasks.discard(str(event.get("task_id")))
                case "system", "session_state_changed":
                    busy = event.get("state") != "idle"
        return answered and not busy and not tasks

    @property
    def has_transcript(self) -> bool:
        """Whether a transcript with any entry was read."""
        return any(transcript.entries for transcript in self.transcripts)

    @property
    def has_interruption(self) -> bool:
        """Whether a transcript says that the user interrupted a worker."""
        entries = (entry for transcript in self.transcripts for entry in transcript.entries)
        return any(text_of(blocks_in(entry)).startswith(INTERRUPTED) for entry in entries)

    def ledger(self) -> list[WorkerRecord]:
        """Every worker and how it ended, from the stream and the transcripts."""
        ledger = Ledger()
        for event in self.events:
            ledger.feed(event)
        for transcript in self.transcripts:
            ledger.feed_transcript(transcript.meta, transcript.entries, transcript.agent_id)
        return ledger.workers()
