"""One worker, as the script plays it.

A worker's *part* is a coroutine. It starts when the worker's first request arrives, and each `await` of
`call` or `end_turn` answers the open request and waits for the next. Awaiting anything else leaves the
request open, which is how a barrier makes one worker wait until another has acted.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

from forkprobe.evidence.observation import MAIN, Moment, Way
from forkprobe.evidence.request import (
    Request,
    found_no_room,
    is_launch_receipt,
    lost_mount_point,
    was_overtaken,
)
from forkprobe.model.wire import FAULT_REPLIES, Call, Reply, closing_call

Part = Callable[["Actor"], Awaitable[None]]

UNTYPED = "(untyped)"
"""The name of a worker that is launched with no `subagent_type`."""
_WAITS_FOR_ROOM = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)
"""Seconds. The build gives a worker no sign when another's has ended, so a launch is tried again."""


def _may_pass_later(result: dict[str, Any]) -> bool:
    return found_no_room(result) or lost_mount_point(result)


async def just_finish(actor: Actor) -> None:
    """The part of a worker that has only to start and report."""


class ActorScript(Protocol):
    """What an actor needs of the script that it belongs to."""

    nonce: str
    main: Actor
    timeline: list[Moment]

    @property
    def final_text(self) -> str | None: ...
    def add_actor(self, parent: Actor | None, type: str, part: Part) -> Actor: ...
    def launch_input(self, type: str, task: str) -> dict[str, Any]: ...
    def log(self, actor: Actor, kind: Any, note: str = "") -> None: ...
    def heard(self, marker: str) -> list[Actor]: ...
    async def until(self, condition: Callable[[], object]) -> None: ...


@dataclass
class _Turn:
    request: Request
    reply: asyncio.Future[Reply] = field(default_factory=asyncio.Future)


class Actor:
    """Plays one worker: it answers that worker's requests, and keeps them."""

    def __init__(self, script: ActorScript, number: int, parent: Actor | None, type: str, part: Part) -> None:
        self.script = script
        self.id = f"w{number:03}"
        self.parent = parent
        self.type = type
        self.depth: int = parent.depth + 1 if parent else 0
        self.path: str = f"{parent.path}/{type}" if parent and parent.parent else type if parent else MAIN
        self.children: list[Actor] = []
        self.requests: list[Request] = []
        self.launch: Call | None = None
        """The call that starts this worker."""
        self.output = self.marker("OUTPUT")
        """What it says when it ends its turn."""
        self.finished = False
        """Whether the part has run to its end."""
        self.dropped = False
        """Whether the build has hung up on an open request."""
        self.successor: Actor | None = None
        """For main, the actor of the next script, who goes on with the same conversation."""
        self.way: Way | None = None
        """How it comes about, if not by a plain Agent call."""
        self.prelude: Actor | None = None
        """The actor who played this subagent until it was resumed or compacted."""
        self.sequel: Actor | None = None
        """The actor who plays this subagent from the request that has that actor's handoff."""
        self._part = part
        self._turn: _Turn | None = None
        self._turns: asyncio.Queue[_Turn] = asyncio.Queue()
        self.calls_made = 0

    def __repr__(self) -> str:
        return f"<{self.id} {self.path}>"

    def marker(self, purpose: str) -> str:
        """Text that exists nowhere else, so finding it shows where it travelled."""
        return f"FORKPROBE-{purpose}-{self.id}-{self.script.nonce}"

    @property
    def handoff(self) -> str:
        """The marker in this worker's task."""
        return self.marker("HANDOFF")

    @property
    def started(self) -> bool:
        """Whether the worker has sent a request."""
        return bool(self.requests)

    @property
    def agent_id(self) -> str | None:
        """The build's id of this subagent, once it has started."""
        if self.requests:
            return self.requests[0].agent_id
        return self.prelude.agent_id if self.prelude else None

    @property
    def tools(self) -> list[str]:
        """The tools that its first request offers."""
        return self.requests[0].tool_names if self.requests else []

    @property
    def can_delegate(self) -> bool:
        """Whether it is offered the Agent tool."""
        return "Agent" in self.tools

    @property
    def receipt(self) -> dict[str, Any] | None:
        """The result that the parent got for launching this worker, once it has one."""
        result = self.parent.requests[-1].results.get(self.launch.id) if self.parent and self.launch else None
        return None if result and was_overtaken(result) else result

    @property
    def is_in_background(self) -> bool:
        """Whether its parent was told only that it was launched, and so did not wait for it."""
        return is_launch_receipt(self.receipt or {})

    @property
    def last_calls(self) -> tuple[Call, ...]:
        """The calls with which it answered its latest request."""
        return self._turn.reply.result().calls if self._turn and self._turn.reply.done() else ()

    def received(self, marker: str) -> bool:
        """Whether any of its requests holds this text."""
        return any(marker in request for request in self.requests)

    def child(self, type: str, part: Part = just_finish, *, background: bool | None = None) -> Actor:
        """Plan a worker. It starts once this one calls `delegate` on it."""
        child = self.script.add_actor(self, type, part)
        arguments = {
            "description": f"probe {child.id}",
            **self.script.launch_input(type, f"Your task is {child.handoff}."),
        }
        named = {} if type == UNTYPED else {"subagent_type": type}
        placed = {} if background is None else {"run_in_background": background}
        child.launch = Call("Agent", {**arguments, **named, **placed})
        self.children.append(child)
        return child

    async def delegate(self, *children: Actor) -> None:
        """Launch workers in one turn. Returns when the build gives this worker its next one."""
        if children:
            await self.call(*(child.launch for child in children if child.launch))

    async def call(self, *calls: Call, saying: str = "", context: int = 0) -> None:
        """Make tool calls in one turn. Returns when their results arrive.

        A call is made again if a worker's report came first, too many workers run, or it lost a race for the
        Bash sandbox. With `context`, the build is told that the conversation fills so many tokens.
        """
        await self._call(calls, saying, context)
        waits = iter(_WAITS_FOR_ROOM)
        while left := [call for call in calls if _may_pass_later(self.requests[-1].results.get(call.id, {}))]:
            waits = iter(_WAITS_FOR_ROOM) if len(left) < len(calls) else waits
            if (wait := next(waits, None)) is None:
                return
            for call in (calls := tuple(left)):
                call.id = ""  # Until it is made again, nobody takes it for refused.
            await asyncio.sleep(wait)
            await self._call(calls)

    async def _call(self, calls: Sequence[Call], saying: str = "", context: int = 0) -> None:
        for call in calls:
            self.calls_made += 1
            call.id = f"toolu_forkprobe_{self.id}_{self.calls_made:03}"
        launched = [child.id for child in self.children if child.launch in calls]
        self.script.log(
            self, "launches" if launched else "calls", " ".join(launched or [c.tool for c in calls])
        )
        await self._answer(Reply(saying, tuple(calls), context=context))
        if put_off := [call for call in calls if was_overtaken(self.requests[-1].results.get(call.id, {}))]:
            await self._call(put_off)

    async def end_turn(self, saying: str | None = None) -> None:
        """Stop and report. Returns only if the build resumes this worker."""
        assert self._turn
        report = (None if self.parent else self.script.final_text) or saying or self.output
        self.script.log(self, "ends")
        if call := closing_call(self._turn.request, report):
            known = self._turn.request.notified
            await self._answer(Reply(report, (call,)))
            if not self.parent and self._turn.request.notified != known:
                return  # The call ended main's turn, and a worker's report has begun the next.
        await self._answer(Reply(report))

    async def say(self, text: str) -> None:
        """Answer with this text alone, even where a report needs a tool. Returns if the worker goes on."""
        await self._answer(Reply(text))

    async def hear_from(self, *children: Actor) -> None:
        """End turns until each of these workers has reported back or been refused."""
        while not all(self.has_heard_from(child) for child in children):
            await self.end_turn(f"Waiting, as {self.id}.")

    async def fail(self, status: int = 400) -> NoReturn:
        """Answer this request, and every retry of it, with an HTTP error."""
        await self._break(Reply(status=status))

    async def fail_with(self, fault: str) -> NoReturn:
        """Answer this request, and every retry of it, with one of `API_FAULTS`."""
        await self._break(FAULT_REPLIES[fault])

    async def cut_off(self, saying: str) -> NoReturn:
        """Finish one block of output, then break the stream."""
        await self._break(Reply(saying, cut=True))

    async def _break(self, fault: Reply) -> NoReturn:
        self.finished = True
        self.script.log(self, "fault")
        while True:
            await self._answer(fault)

    def has_heard_from(self, child: Actor) -> bool:
        """Whether this worker has been told how that one ended, or that it was refused."""
        return child.receipt is not None and (not child.is_in_background or bool(self.notice_of(child)))

    def notice_of(self, child: Actor) -> str | None:
        """The status with which this worker was told that a background worker had ended."""
        return self.requests[-1].notified.get(child.agent_id or "")

    async def _answer(self, reply: Reply) -> None:
        assert self._turn
        self._turn.reply.set_result(reply)
        await self._turns.get()

    async def play(self) -> None:
        """Play the part from the first request on. Afterwards, end each turn or hand over."""
        await self._turns.get()
        await self._part(self)
        self.finished = True
        while not self.successor:
            await self.end_turn()
        await self.hear_from(*self.children)
        self.successor._take_over(self)

    def _take_over(self, earlier: Actor) -> None:
        """Go on from the open request. Both keep one list of requests, so a late report reaches either."""
        assert earlier._turn
        self.requests, self.calls_made, self._turn = earlier.requests, earlier.calls_made, earlier._turn
        self._turns.put_nowait(self._turn)

    def take(self, request: Request) -> Awaitable[Reply] | None:
        """The reply to a request of this worker, or None if it is not a turn but, say, a progress summary.

        What a request is follows from its content: retries and the non-streamed fallback repeat a turn.
        """
        turn = self._turn
        if turn is None or not _repeats(request, turn.request):
            if turn and not _follows(request, turn):
                return None
            self._turn = turn = _Turn(request)
            self._turns.put_nowait(turn)
            self.script.log(self, "request")
        request.actor = self.id
        self.requests.append(request)
        return asyncio.shield(turn.reply)


def _repeats(request: Request, earlier: Request) -> bool:
    def position(of: Request) -> tuple[object, ...]:
        return sum(m.get("role") == "assistant" for m in of.messages), of.results.keys(), of.last_words

    return position(request) == position(earlier)


def _follows(request: Request, turn: _Turn) -> bool:
    return turn.reply.done() and all(call.id in request.results for call in turn.reply.result().calls)
