"""What is known of a session that gives no event stream: from the wire, its files and a second launch."""

import asyncio
import json
from collections.abc import Callable

from forkprobe.evidence.recording import Recording, parse_frames
from forkprobe.evidence.request import Request, is_launch_receipt, strings
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.settings import parse_object
from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.model.actor import Actor
from forkprobe.sandbox.environment import SYNTHETIC_KEY
from forkprobe.surfaces.base import GET_SETTINGS, PreparedTrial

_POLL = 0.05
"""The build announces no change to its files."""
_QUIET = 4
"""Seconds of idleness after which a report that has not been delivered never will be."""
_SETTINGS_TIMEOUT = 60


def prepare_first_run(prepared: PreparedTrial) -> None:
    """Give HOME what a person has who has used the program before. Workspace trust is the lane's to give."""
    prepared.sandbox.update_state(
        hasCompletedOnboarding=True,
        customApiKeyResponses={"approved": [SYNTHETIC_KEY[-20:]], "rejected": []},
    )
    bypasses = flag_value(prepared.arguments, "--permission-mode") == "bypassPermissions"
    if bypasses or "--dangerously-skip-permissions" in prepared.arguments:
        prepared.sandbox.update_state(bypassPermissionsModeAccepted=True)
    prepared.additions.append("marks onboarding as done and the synthetic key as approved")


async def poll(condition: Callable[[], object], seconds: float | None = None) -> bool:
    """Wait for something that nothing announces, for at most `seconds`."""
    now = asyncio.get_running_loop().time
    began = now()
    while not condition():
        if seconds is not None and now() - began > seconds:
            return False
        await asyncio.sleep(_POLL)
    return True


def last_step(actor: Actor) -> str | None:
    """The kind of a worker's latest moment in the timeline, stop controls aside."""
    steps = (m.kind for m in reversed(actor.script.timeline) if m.actor == actor.id and m.kind != "stop")
    return next(steps, None)


def session_status(prepared: PreparedTrial) -> str | None:
    """What the session says of itself: `busy`, also while only its workers are, `waiting` or `idle`."""
    for path in (prepared.sandbox.root / USER_CONFIG).glob("sessions/*.json"):
        try:
            session = parse_object(path.read_text(encoding="utf-8")) or {}
        except FileNotFoundError:
            continue
        if (
            prepared.script.main.started
            and session.get("sessionId") == prepared.script.main.requests[0].session_id
        ):
            return session.get("status")
    return None


async def until_over(prepared: PreparedTrial, is_idle: Callable[[], bool]) -> None:
    """Wait for the session's end. It is also idle for a moment before a worker's end is reported."""
    while True:
        await poll(is_idle)
        seen = len(prepared.script.timeline)
        if has_wound_up(prepared) or not await poll(
            lambda: not is_idle() or len(prepared.script.timeline) > seen,  # noqa: B023
            _QUIET,
        ):
            return


def has_wound_up(prepared: PreparedTrial) -> bool:
    """Whether the wire shows that main has ended its turn, and that no worker's report is on its way."""
    main, *workers = prepared.script.actors.values()
    return last_step(main) in ("ends", "fault", "dropped") and all(
        _is_accounted_for(prepared, worker) and (worker.finished or last_step(worker) != "request")
        for worker in workers
    )


def _is_accounted_for(prepared: PreparedTrial, worker: Actor) -> bool:
    receipt = worker.receipt
    if worker.dropped or (receipt is not None and not is_launch_receipt(receipt)):
        return True
    if not worker.started:
        return False
    requests = prepared.recording.requests
    later = requests[requests.index(worker.requests[-1]) + 1 :]
    return any(request.actor and _brings_news_of(worker, request) for request in later)


def _brings_news_of(worker: Actor, request: Request) -> bool:
    spoken = [index for index, message in enumerate(request.messages) if message.get("role") == "assistant"]
    news = strings(request.messages[max(spoken, default=-1) + 1 :])
    return any(f"<task-id>{worker.agent_id}</task-id>" in text for text in news)


def note_start(prepared: PreparedTrial) -> None:
    """Note what a stream's `init` event would have said."""
    entries = (
        e
        for transcript in prepared.sandbox.transcripts()
        if not transcript.agent_id
        for e in transcript.entries
    )
    mode = next(
        (e["permissionMode"] for e in entries if e.get("type") == "user" and "permissionMode" in e), None
    )
    if prepared.script.main.started and not prepared.recording.noted("init"):
        agents = prepared.script.main.requests[0].listed_types
        prepared.recording.notes.append({"kind": "init", "permissionMode": mode, "agents": agents})


async def note_settings(prepared: PreparedTrial) -> None:
    """Note which settings load. Only a stream can be asked, so the build starts again, with no prompt."""
    stream = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    done = await prepared.supervisor.run(
        [str(prepared.build.path), *prepared.added_flags, "-p", *prepared.arguments, *stream],
        prepared.env,
        prepared.sandbox.workspace,
        stdin=json.dumps(GET_SETTINGS).encode() + b"\n",
        timeout=_SETTINGS_TIMEOUT,
    )
    prepared.additions.append("reads the loaded settings from a second, non-interactive launch")
    if answer := Recording(events=list(parse_frames(done.output.encode().splitlines()))).settings:
        prepared.recording.notes.append({**answer, "kind": "settings"})
