"""Lets several probes share one launch, since starting the build is most of what a short trial costs.

A probe declares this with `shares`, is written as if it were alone, and calls `trial.play` once. It has a
trial and a script of its own, and the session plays the scripts one after another.
Where the lane could tell the difference, a shared launch counts only if nothing in it was cut short.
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
_TURNS = re.compile(r"""(?:--max-turns|CLAUDE_CODE_MAX_TURNS)[\s"':=]*(\d{1,9})""")
_FEWEST_TURNS = 20
"""Main takes about so many in a shared launch."""


def may_share(lane: Lane, inputs: Inputs) -> bool:
    """Whether this lane's probes are sure to find the same in a shared launch as alone.

    They might not where an application or an approver can end or delay a run, where a limit would be met
    sooner, or where a hook sees launches and may count them.
    """
    if lane.surface != "print" or lane.approval_destination != "none":
        return False
    texts = [*lane.args, *lane.env, *(text for _, text in configuration_texts(lane, inputs))]
    return not any(map(_LIMIT.search, texts)) and not any(map(_watches_launches, texts))


def is_worth_sharing(lane: Lane) -> bool:
    """False where a turn limit is so low that a shared launch would only have to be played again."""
    words = " ".join([*lane.args, *(f"{name}={value}" for name, value in lane.env.items())])
    return all(int(turns) >= _FEWEST_TURNS for turns in _TURNS.findall(words))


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


def ran_unhindered(shares: Sequence[Share]) -> bool:
    """Whether each probe got its answers, with no limit met and no worker's launch turned down.

    Whatever counted turns, cost or launches then had no effect.
    """
    if any(share.error for share in shares):
        return False
    played = [share.trial for share in shares if hasattr(share.trial, "script")]
    return not any(map(_was_hindered, played))


def _was_hindered(trial: Trial) -> bool:
    results = [event for event in trial.recording.events if event.get("type") == "result"]
    unstarted = [actor.launch for actor in trial.script.actors.values() if actor.launch and not actor.started]
    return (
        not trial.main.finished
        or any(result.get("subtype") != "success" for result in results)
        or any(seen.state == "unknown" for seen in trial.observations)
        or any(start.state == "unknown" for start in trial.worker_starts)
        or any(trial.outcome(launch).mechanism in ("hook", "approver") for launch in unstarted if launch.id)
    )


async def play_alone(share: Share) -> None:
    """Run a probe, and keep what it raises."""
    try:
        await share.probe(share.trial)
    except Exception as error:  # It is this probe's problem, and no other's.
        share.error = error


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
        await play_alone(share)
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
