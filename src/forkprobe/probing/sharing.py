"""Lets several probes share one launch, since starting the build is most of what a short trial costs.

A probe declares this with `shares`, is written as if it were alone, and calls `trial.play` once. It has a
trial and a script of its own, and the session plays the scripts one after another.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.settings import configuration_texts, hooks_of
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.model.actor import Part
from forkprobe.probing.everyone import Everyone
from forkprobe.probing.trial import Trial

_LIMIT = re.compile("--max-turns|--max-budget-usd|CLAUDE_CODE_MAX_TURNS")


def may_share(lane: Lane, inputs: Inputs) -> bool:
    """Whether this lane's probes would find the same in a shared launch as alone.

    They might not where an application or an approver can end or delay a run, where a limit would be met
    sooner, or where a hook sees launches and may count them.
    """
    if lane.surface != "print" or lane.approval_destination != "none":
        return False
    texts = [*lane.args, *lane.env, *(text for _, text in configuration_texts(lane, inputs))]
    return not any(map(_LIMIT.search, texts)) and not any(map(_watches_launches, texts))


def _watches_launches(text: str) -> bool:
    hooks = hooks_of(parse_object(text) or {})
    return any(hook.event == "PreToolUse" and hook.matches("Agent") for hook in hooks)


@dataclass
class Share:
    """One probe in a shared launch."""

    trial: Trial
    probe: Callable[[Trial], Awaitable[None]]
    error: Exception | None = None
    """What the probe raised."""


def share_of(first: Trial, boundaries: Sequence[str], probe: Callable[[Trial], Awaitable[None]]) -> Share:
    """A probe with a new trial in the session of `first`."""
    trial = Trial(first.target, first.files, first.sandbox, boundaries, first.patience, first.session)
    return Share(trial, probe)


async def play_together(shares: Sequence[Share]) -> None:
    """Run probes whose trials have one session. If its launch fails, each of them meets that error."""
    leads: dict[Trial, asyncio.Future[Part | None]] = {share.trial: asyncio.Future() for share in shares}
    ending: asyncio.Future[Exception | None] = asyncio.Future()

    async def play_shared(trial: Trial, lead: Part) -> None:
        leads[trial].set_result(lead)
        if failure := await ending:
            raise failure
        if not trial.main.started:
            raise Inconclusive("the run that it shares with other probes ended before its turn")

    async def perform(share: Share) -> None:
        share.trial.play_shared = partial(play_shared, share.trial)
        try:
            await share.probe(share.trial)
        except Exception as error:  # It is this probe's problem, and no other's.
            share.error = error
        if not leads[share.trial].done():
            leads[share.trial].set_result(None)

    async with asyncio.TaskGroup() as probes:
        for share in shares:
            probes.create_task(perform(share))
        playing = {trial: lead for trial, awaited in leads.items() if (lead := await awaited)}
        try:
            await _play(playing)
            ending.set_result(None)
        except Exception as error:
            ending.set_result(error)


async def _play(leads: dict[Trial, Part]) -> None:
    """Play the leads in one session. Those that use every worker are joined, and use the same ones."""
    if not leads:
        return
    session = next(iter(leads)).session
    if joint := {trial: lead for trial, lead in leads.items() if isinstance(lead, Everyone)}:
        script = session.add_script(reduce(add, joint.values()))
    for trial, lead in leads.items():
        trial.script = script if trial in joint else session.add_script(lead)
    async with session.running():
        await session.end()
