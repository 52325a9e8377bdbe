"""Tells that a hook kept the prompt from the model, and which. The build then sends no request at all."""

import re
from collections.abc import Sequence

from forkprobe.evidence.recording import Recording, Transcript
from forkprobe.lane.config.hooks import configured_hooks
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.probing.hooks.places import files_of
from forkprobe.sandbox.files import Sandbox
from forkprobe.verdict.advice.places import PROMPT_BLOCKED

_NOTICE = re.compile(
    r"(?:(\w+) operation blocked|Operation stopped) by hook:?(.*?)(?:\n+Original prompt:.*)?", re.DOTALL
)


def why_blocked(lane: Lane, inputs: Inputs, sandbox: Sandbox, recording: Recording) -> str | None:
    """The hook that blocked the prompt, with its file and its message. None if no hook did."""
    if not (notice := _notice(recording, sandbox.transcripts())):
        return None
    event, said = notice[1] or "UserPromptSubmit", notice[2].strip()
    arguments = sandbox.arguments()
    hooks = [hook for hook in configured_hooks(sandbox.root, arguments) if hook.event == event]
    hooks = [hook for hook in hooks if str(sandbox.kit) not in hook.command]
    # The build quotes the command of a hook that exits 2, and not of one that answers in JSON.
    if quoted := [hook for hook in hooks if said.startswith(f"[{hook.command}]:")]:
        hooks, said = quoted, said.removeprefix(f"[{quoted[0].command}]:").strip()
    files = dict.fromkeys(file for hook in hooks for file in files_of(hook, lane, inputs))
    who = f"the hook in {' or '.join(files)}" if files else "a hook"
    names = " or ".join(hook.name for hook in hooks) or event
    return f"{who} {PROMPT_BLOCKED} ({names}); it said: {' '.join(said.split())[:400] or 'nothing'}"


def _notice(recording: Recording, transcripts: Sequence[Transcript]) -> re.Match[str] | None:
    entries = [*recording.events, *(entry for transcript in transcripts for entry in transcript.entries)]
    texts = (str(entry.get("content")) for entry in entries if entry.get("type") == "system")
    return next(filter(None, map(_NOTICE.fullmatch, texts)), None)
