"""Lets several probes share one launch, since starting the build is most of what a short trial costs.

Each probe is written as if it were alone, and calls `trial.play` once. Afterwards it sees only the workers
that it launched, so it reports what it would have reported alone.
"""

import asyncio
import copy
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NoReturn

from forkprobe.errors import Inconclusive
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.settings import configuration_texts, hooks_of
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.model.actor import Actor, Part
from forkprobe.model.script import Script
from forkprobe.model.wire import Call
from forkprobe.probing.everyone import Everyone
from forkprobe.probing.trial import Trial

_LIMIT = re.compile("--max-turns|--max-budget-usd|CLAUDE_CODE_MAX_TURNS")


def may_share(lane: Lane, inputs: Inputs) -> bool:
    """An application or an approver can end a run or hold it up, and a limit would be met sooner.

    So can a hook that sees launches: it may count them.
    """
    if lane.surface != "print" or lane.approval_destination != "none":
        return False
    texts = [*lane.args, *lane.env, *(text for _, text in configuration_texts(lane, inputs))]
    return not any(map(_LIMIT.search, texts)) and not any(map(_watches_launches, texts))


def _watches_launches(text: str) -> bool:
    hooks = hooks_of(parse_object(text) or {})
    return any(hook.event == "PreToolUse" and hook.matches("Agent") for hook in hooks)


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
        self.ending: asyncio.Future[Exception | None] = asyncio.Future()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launch, name)

    async def play(self, lead: Part) -> None:
        self.lead.set_result(lead)
        if failure := await self.ending:
            raise failure
        # All share main's actor. A probe's reading has no `await` in it, so no other comes between.
        self.main.children = [actor for actor in self.script.actors.values() if actor.depth == 1]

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
        if scene.first_child is None:
            failure = failure or Inconclusive(
                "the run that it shares with other probes ended before its turn"
            )
        for share in scene.shares:
            if scene.first_child is not None:
                share.script = _part_of(launch.script, scene, following)
            share.ending.set_result(failure)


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
