"""How deep does delegation go? Each worker launches the next until the build refuses."""

from forkprobe import FORK, Absence, Actor, Part, Trial, probe

DEEPEST = 9
"""One more than any lane may allow."""


@probe("depth.limit", "depth.skill", shares="delegation")
async def test_limit(trial: Trial) -> None:
    async def launch_next(actor: Actor, agent_type: str, part: Part) -> None:
        if actor.depth < DEEPEST:
            await actor.delegate(actor.child(agent_type, part))
        if actor.parent and ("Agent" not in actor.tools or actor.type == FORK):
            await trial.workers.nest_skill(actor)

    async def plain(actor: Actor) -> None:
        await launch_next(actor, trial.workers.plain_type, plain)

    async def same_type(actor: Actor) -> None:
        await launch_next(actor, actor.type, same_type)

    async def through_forks(actor: Actor) -> None:
        """A fork keeps its parent's tools, so it may get round a limit that takes Agent away."""
        await launch_next(actor, trial.workers.plain_type if actor.type == FORK else FORK, through_forks)

    async def lead(main: Actor) -> None:
        await plain(main)
        if trial.workers.running_cap:
            await main.hear_from(*main.children)
        await through_forks(main)
        if not main.requests[0].listed_types.get(trial.workers.plain_type):
            # No type has every tool, so the plain type may lack Agent while another, or a skill's, has it.
            for name in trial.workers.offered_types:
                chain = main.child(name, same_type)
                await main.delegate(chain)
                await main.hear_from(chain)
            await trial.workers.nest_skill(main, plain)

    await trial.play(lead)

    actors = [actor for actor in trial.workers if not actor.way or (actor.started and actor.depth == 1)]
    if all(actor.finished if actor.started else trial.workers.refusal(actor) for actor in actors):
        deepest = max(actor.depth for actor in actors if actor.started)
        trial.observe(
            "depth.limit", deepest, reason="or deeper: no limit was met" if deepest == DEEPEST else ""
        )
        _observe_skills(trial, [actor for actor in trial.workers if actor.way and actor.depth > deepest])
    else:
        doubts = filter(None, (trial.workers.doubt(actor) for actor in actors))
        doubt = next(doubts, "a chain ended without the build refusing its next level")
        trial.unknown("depth.limit", doubt)
        trial.unknown("depth.skill", doubt)


def _observe_skills(trial: Trial, tried: list[Actor]) -> None:
    """A hook that refuses a skill may pass the next call, and an inline command may fail only in a trial."""
    if started := sorted({actor.path for actor in tried if actor.started}):
        trial.observe("depth.skill", "starts", detail={"started": started})
    elif failed := sorted({actor.path for actor in tried if not trial.workers.refusal(actor)}):
        trial.observe("depth.skill", "may-start", reason=f"one call did not start {', '.join(failed)}")
    elif tried:
        trial.observe("depth.skill", "refused")
    else:
        trial.not_applicable("depth.skill", Absence.NO_NESTED_SKILL)
