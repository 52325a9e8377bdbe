"""What the hook probes share: knowing when there is nothing to probe, and a worker at each depth."""

from collections.abc import Sequence

from forkprobe.lane.config.hooks import may_have_hooks
from forkprobe.model.actor import Actor, Part
from forkprobe.probing.launching import plain_type
from forkprobe.probing.trial import Trial


def is_hookless(trial: Trial) -> bool:
    """Whether the lane's files show that it has no hook. If so, the probe's boundaries say that."""
    if may_have_hooks(trial.lane, trial.materials.inputs):
        return False
    for boundary in trial.boundaries:
        trial.not_applicable(boundary, "the lane has no hook")
    return True


async def launch_leaves(trial: Trial, types: Sequence[str], part: Part) -> None:
    """As main: have a worker of each type play `part` at each depth, with no worker of its own."""

    async def descend(actor: Actor) -> None:
        # Where the build lets a launcher wait, results come back to it.
        background = False if actor.parent else None
        children = [actor.child(name, part, background=background) for name in types]
        if actor.depth + 1 < trial.lane.probed_depth:
            children.append(actor.child(plain_type(trial), descend, background=background))
        await actor.delegate(*children)

    await descend(trial.main)
    await trial.main.hear_from(*trial.main.children)
