"""A trial's script: its actors, and which of them each request belongs to."""

import asyncio
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from forkprobe.evidence.observation import MAIN, Moment
from forkprobe.evidence.request import Request
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Reply, is_side_request, side_reply

LaunchInput = Callable[[str, str], dict[str, Any]]
"""Gives the parameters of an Agent call, from the worker's type and its task."""


@dataclass
class _Common:
    """What the scripts of one session have in common."""

    on_request: Callable[[Request], None]
    launch_input: LaunchInput
    final_text: str | None = None
    nonce: str = field(default_factory=partial(secrets.token_hex, 3))
    mains: list[Actor] = field(default_factory=list)
    subagents: dict[str, Actor] = field(default_factory=dict)
    by_agent_id: dict[str, Actor] = field(default_factory=dict)
    strangers: list[Request] = field(default_factory=list)
    crash: asyncio.Future[BaseException] = field(default_factory=asyncio.Future)
    watches: list[tuple[Callable[[], object], asyncio.Event]] = field(default_factory=list)
    parts: list[asyncio.Task[None]] = field(default_factory=list)


class Script:
    """The actors of one trial. It hands each request to its actor, and keeps the order of events."""

    def __init__(
        self,
        lead: Part,
        on_request: Callable[[Request], None] = lambda _: None,
        launch_input: LaunchInput = lambda _, task: {"prompt": task},
        common: _Common | None = None,
    ) -> None:
        self._common = common or _Common(on_request, launch_input)
        self.nonce = self._common.nonce
        self.actors: dict[str, Actor] = {}
        self.timeline: list[Moment] = []
        self.strangers = self._common.strangers
        """Requests of subagents that no script launched."""
        self.crash = self._common.crash
        """Resolved if a part raises."""
        self.main = self.add_actor(None, MAIN, lead)

    def followed_by(self, lead: Part) -> "Script":
        """A script that main goes on with, once this one's part has ended and its workers have reported."""
        following = Script(lead, common=self._common)
        self.main.successor = following.main
        return following

    @property
    def final_text(self) -> str | None:
        """What main says whenever it ends a turn, in each script of the session, if the lane decides that."""
        return self._common.final_text

    @final_text.setter
    def final_text(self, text: str | None) -> None:
        self._common.final_text = text

    @property
    def calls_made(self) -> int:
        """How many calls the workers of all the session's scripts have made."""
        common = self._common
        return max(main.calls_made for main in common.mains) + sum(
            actor.calls_made for actor in common.subagents.values()
        )

    def launch_input(self, type: str, task: str) -> dict[str, Any]:
        """The parameters with which a worker of this type is given its task."""
        return self._common.launch_input(type, task)

    def add_actor(self, parent: Actor | None, type: str, part: Part) -> Actor:
        """A new actor, whose part starts with its worker's first request."""
        common = self._common
        actor = Actor(self, len(common.subagents) + 1 if parent else 0, parent, type, part)
        self.actors[actor.id] = actor
        if parent:
            common.subagents[actor.id] = actor
        else:
            common.mains.append(actor)
        task = asyncio.create_task(actor.play())
        task.add_done_callback(self._note_crash)
        common.parts.append(task)
        return actor

    def _note_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self.crash.done():
            self.crash.set_result(error)

    def log(self, actor: Actor, kind: Any, note: str = "") -> None:
        """Add a step to the timeline."""
        self.timeline.append(Moment(actor=actor.id, worker=actor.path, kind=kind, note=note))
        self.notice()

    async def until(self, condition: Callable[[], object]) -> None:
        """A barrier: return once `condition` holds. It is looked at whenever something has happened."""
        if not condition():
            watch = (condition, asyncio.Event())
            self._common.watches.append(watch)
            try:
                await watch[1].wait()
            finally:
                self._common.watches.remove(watch)

    def notice(self) -> None:
        """Something has happened that a barrier may be waiting for."""
        for condition, met in self._common.watches:
            if condition():
                met.set()

    def heard(self, marker: str) -> list[Actor]:
        """The workers that have received a marker."""
        return [actor for actor in self.actors.values() if actor.received(marker)]

    async def answer(self, request: Request) -> Reply:
        """The reply to any request of the session."""
        self._common.on_request(request)
        actor = self._actor_of(request)
        reply = actor.take(request) if actor else None
        self.notice()
        if actor is None or reply is None:
            return side_reply(request)
        try:
            return await reply
        except asyncio.CancelledError:
            actor.dropped = True
            actor.script.log(actor, "dropped")
            raise

    def _actor_of(self, request: Request) -> Actor | None:
        if is_side_request(request):
            return None
        if not request.agent_id:
            # A script that starts the build twice has two sessions. The first one plays main.
            first = self.main.requests[0] if self.main.started else request
            playing = next((main for main in reversed(self._common.mains) if main.started), self.main)
            return playing if request.session_id == first.session_id else None
        if request.agent_id not in self._common.by_agent_id:
            # A fork's request holds earlier handoffs too. Its own is the last thing that it was told.
            named = re.findall(rf"FORKPROBE-HANDOFF-(w\d+)-{self.nonce}", request.last_words)
            waiting = [
                actor for name in named if (actor := self._common.subagents.get(name)) and not actor.started
            ]
            if not waiting:
                self.strangers.append(request)
                return None
            self._common.by_agent_id[request.agent_id] = waiting[-1]
        actor = self._common.by_agent_id[request.agent_id]
        return actor.sequel if actor.sequel and actor.sequel.handoff in request else actor

    async def close(self) -> None:
        """End every part."""
        for task in self._common.parts:
            task.cancel()
        await asyncio.gather(*self._common.parts, return_exceptions=True)
