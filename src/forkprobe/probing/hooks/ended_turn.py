"""Tells that a hook ended main's turn with `continue: false`, before its script had ended."""

from forkprobe.evidence.recording import Recording
from forkprobe.lane.config.reading import object_at
from forkprobe.verdict.advice.places import TURN_ENDED


def why_turn_ended(recording: Recording) -> str | None:
    """The hook that ended main's turn, with its message if a transcript has it. None if no hook did."""
    entries = (entry for one in recording.transcripts if not one.agent_id for entry in one.entries)
    for note in (object_at(entry, "attachment") for entry in entries):
        if note.get("type") == "hook_stopped_continuation":
            return f"a {note.get('hookName')} hook {TURN_ENDED}; it said: {note.get('message')}"
    was_ended = any(event.get("terminal_reason") == "hook_stopped" for event in recording.events)
    return f"a hook {TURN_ENDED}" if was_ended else None
