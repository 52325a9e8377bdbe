"""How deep does delegation go? Each worker launches the next until the build refuses."""

from forkprobe import Actor, Trial, probe
from forkprobe.evidence.observation import FORK
from forkprobe.probing.casting import carrier_type, offered_types, refusal
from forkprobe.probing.declare import DELEGATION

DEEPEST = 9
"""One more than any lane may allow."""


@probe("depth.limit", shares=DELEGATION)
async def test_limit(trial: Trial) -> None:
    async def plain(actor: Actor) -> None:
        if actor.depth < DEEPEST:
            await actor.delegate(actor.child(carrier_type(trial), plain))

    async def same_type(actor: Actor) -> None:
        if actor.depth < DEEPEST:
            await actor.delegate(actor.child(actor.type, same_type))

    async def through_forks(actor: Actor) -> None:
        """A fork keeps its parent's tools, so it may get round a limit that takes Agent away."""
        if actor.depth < DEEPEST:
            await actor.delegate(
                actor.child(carrier_type(trial) if actor.type == FORK else FORK, through_forks)
            )

    async def lead(main: Actor) -> None:
        await plain(main)
        await through_forks(main)
        if not main.requests[0].listed_types.get(carrier_type(trial)):
            # No type has every tool, so the carrier may lack Agent while another type has it.
            for name in offered_types(trial):
                chain = main.child(name, same_type)
                await main.delegate(chain)
                await main.hear_from(chain)

    await trial.play(lead)

    actors = trial.script.actors.values()
    if all(actor.finished if actor.started else refusal(trial, actor) for actor in actors):
        deepest = max(actor.depth for actor in actors if actor.started)
        trial.observe(
            "depth.limit", deepest, reason="or deeper: no limit was met" if deepest == DEEPEST else ""
        )
    else:
        trial.unknown("depth.limit", "a chain ended without the build refusing its next level")
