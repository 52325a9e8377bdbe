"""Reads what a build did from the wording of its messages and the fields of its events."""

import json
import re

from forkprobe.evidence.content import mapping, mappings
from forkprobe.evidence.recording import Recording, parse_frames
from forkprobe.evidence.request import is_expansion as is_expansion

_NO_SUCH_WORKER = re.compile(
    r"Agent type '[^\n]*?' (not found|has been denied|is not offered|is unavailable because every tool)"
    r"|Fork is not available|(nesting|depth) limit|the general-purpose agent is not available"
)
_FAILED_MESSAGE = re.compile(r'\{"success":false,"message":"((?:[^"\\]|\\.)*)')
_TRUST_DIALOG = re.compile("I trust this folder|Do you trust the files")
_IGNORED_RULES = re.compile(r"Ignoring \d+ permissions\.[^\n]*?trusted")


def is_no_such_worker(error: str) -> bool:
    """Whether a launch failed as it always will in this lane. Any other error shows nothing."""
    return bool(_NO_SUCH_WORKER.search(error))


def first_line(text: str) -> str:
    """The opening sentence of what the build said."""
    if failure := _FAILED_MESSAGE.match(text):
        text = failure[1].replace('\\"', '"')
    return re.split(r"(?<=\.) |\n", re.sub(r"</?tool_use_error>", "", text).strip())[0][:200]


def was_left_out(error: str) -> bool:
    """Whether the error says that a call did not run. An SDK hook's time-out leaves no other record."""
    return "call was not executed" in error


def lacked_a_prompt(recording: Recording) -> bool:
    """Whether the build stopped because it was given no prompt."""
    return b"Input must be provided" in recording.stderr + recording.output


def ignored_rules(recording: Recording) -> str | None:
    """The warning that an untrusted workspace's rules do not count."""
    found = _IGNORED_RULES.search(recording.stderr.decode(errors="replace"))
    return found[0] if found else None


def asks_for_trust(recording: Recording) -> bool:
    """Whether the last screen asks a person to trust the workspace."""
    return bool(_TRUST_DIALOG.search(" ".join(recording.attachments.get("screen.txt", "").split())))


def has_host(recording: Recording) -> bool:
    """Whether an application speaks the control protocol with the build."""
    return any(event.get("type") == "control_response" for event in recording.events)


def has_result(recording: Recording) -> bool:
    """Whether the stream has a `result` event."""
    return any(event.get("type") == "result" for event in recording.events)


def announced_backgrounding(recording: Recording, agent_id: str | None) -> list[object]:
    """Whether a worker runs in the background, each time that it started. Older builds give None."""
    starts = recording.system_events("task_started")
    return [event.get("is_backgrounded") for event in starts if event.get("task_id") == agent_id]


def deferrals(recording: Recording, call_id: str) -> int:
    """How many results say that a hook deferred this call."""
    return sum(mapping(event.get("deferred_tool_use")).get("id") == call_id for event in recording.events)


def last_denials(recording: Recording) -> int | None:
    """How many denials the output's last result lists, in any format. None if it has no result."""
    try:
        whole = json.loads(recording.output)
    except ValueError:
        whole = list(parse_frames(bytes(recording.output).splitlines()))
    # With --verbose, `json` output is one array of every event.
    frames = mappings(whole if isinstance(whole, list) else [whole])
    results = [frame for frame in frames if frame.get("type") == "result"]
    return len(results[-1].get("permission_denials") or []) if results else None
