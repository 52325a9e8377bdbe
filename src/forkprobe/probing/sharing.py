"""Lets several probes share one launch, since starting the build is most of what a short trial costs.

Each probe is written as if it were alone, and calls `trial.play` once. Afterwards it sees only the workers
that it launched, so it reports what it would have reported alone.
"""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NoReturn

from forkprobe.errors import Inconclusive
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.lane.flags import flag_value
from forkprobe.lane.schema import Lane
from forkprobe.model.actor import Actor, Part
from forkprobe.model.script import Script
from forkprobe.model.wire import Call
from forkprobe.probing.everyone import Everyone
from forkprobe.probing.trial import Trial

_LIMITS = ("--max-turns", "--max-budget-usd")


def may_share(lane: Lane) -> bool:
    """An application or an approver can end a run or hold it up, and a limit would be met sooner."""
    is_limited = any(flag_value(lane.args, flag) for flag in _LIMITS) or "CLAUDE_CODE_MAX_TURNS" in lane.env
    return lane.surface == "print" and lane.approval_destination == "none" and not is_limited


class Share(Trial):
    """One probe's view of a shared launch. Its boundaries, observations and roster are its own."""

    def __init__(
        self, launch: Trial, boundaries: Sequence[str], probe: Callable[[Trial], Awaitable[None]]
    ) -> None:
        self._launch = launch
        self._probe = probe
        self.boundaries, self.observations, self.roster = tuple(boundaries), [], []
        self.error: BaseException | None = None
        """What the probe raised."""
        self.lead: asyncio.Future[Part] = asyncio.Future()
        self.ending: asyncio.Future[None] = asyncio.Future()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launch, name)

    async def play(self, lead: Part) -> None:
        self.lead.set_result(lead)
        await self.ending

    def running(self, lead: Part) -> NoReturn:
        raise TypeError("a probe that shares its launch must use `trial.play`")

    def outcome(self, call: Call) -> Outcome:
        return self._launch.outcome(call)

    @cached_property
    def ledger(self) -> list[WorkerRecord]:
        others = {a.agent_id for a in self._launch.script.actors.values() if a.id not in self.script.actors}
        return [record for record in self._launch.ledger if record.id not in others]

    async def perform(self) -> None:
        try:
            await self._probe(self)
        except Exception as error:  # It is this probe's problem, and no other's.
            self.error = error
        self.lead.cancel()


@dataclass
class _Scene:
    """A stretch of main's part, with the probes that it serves."""

    lead: Part
    shares: list[Share]
    first_child: int | None = None
    first_moment: int | None = None


async def play_together(launch: Trial, shares: Sequence[Share]) -> None:
    """Run the probes over one launch. If that fails, each of them meets its error."""
    async with asyncio.TaskGroup() as probes:
        for share in shares:
            probes.create_task(share.perform())
        await asyncio.wait([share.lead for share in shares])
        if playing := [share for share in shares if not share.lead.cancelled()]:
            await _play(launch, _scenes(playing))


def _scenes(shares: list[Share]) -> list[_Scene]:
    """Probes of every worker use the same ones. Any others take their turns one after another."""
    joint = [share for share in shares if isinstance(share.lead.result(), Everyone)]
    scenes = [_Scene(reduce(add, (share.lead.result() for share in joint)), joint)] if joint else []
    return scenes + [_Scene(share.lead.result(), [share]) for share in shares if share not in joint]


async def _play(launch: Trial, scenes: list[_Scene]) -> None:
    async def lead(main: Actor) -> None:
        for scene in scenes:
            await main.hear_from(*main.children)
            scene.first_child, scene.first_moment = len(main.children), len(launch.script.timeline)
            await scene.lead(main)

    failure: Exception | None = None
    try:
        await launch.play(lead)
    except Exception as error:
        failure = error
    for scene, following in zip(scenes, [*scenes[1:], _Scene(lead, [])], strict=True):
        is_unplayed = scene.first_child is None
        for share in scene.shares:
            if not is_unplayed:
                share.script = _part_of(launch.script, scene, following)
            if failure or is_unplayed:
                unplayed = Inconclusive("the run that it shares with other probes ended before its turn")
                share.ending.set_exception(failure or unplayed)
            else:
                share.ending.set_result(None)


def _part_of(script: Script, scene: _Scene, following: _Scene) -> Script:
    """The script as it would be had only this scene been played."""
    cast = script.main.children[scene.first_child : following.first_child]
    for actor in cast:
        cast += actor.children
    part = copy.copy(script)
    part.actors = {id: actor for id, actor in script.actors.items() if actor in (script.main, *cast)}
    mains = range(len(script.timeline))[scene.first_moment : following.first_moment]
    part.timeline = [
        moment
        for number, moment in enumerate(script.timeline)
        if (number in mains if moment.actor == script.main.id else moment.actor in part.actors)
    ]
    return part
