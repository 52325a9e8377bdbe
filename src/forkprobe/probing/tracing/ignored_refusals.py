"""Finds a declared call that is refused only where some git-ignored state is present.

A set-up step or a starting hook may look at that state, and pass what it finds to a guard in any way.
"""

from collections import deque
from collections.abc import Collection

from forkprobe.lane.config.hooks import may_have_hooks
from forkprobe.lane.schema import Operation
from forkprobe.lane.selection import listed
from forkprobe.model.actor import Actor, Part, just_finish
from forkprobe.probing.chain import SoundChain
from forkprobe.probing.core import TrialCore
from forkprobe.probing.operations import Attempt, attempts
from forkprobe.probing.tracing.traced_starts import files_within, halves, names_of, started_without

_MOST_STARTS = 5


async def doubt_about_refusals(trial: TrialCore, state: set[str]) -> str | None:
    """Have main and a worker try the denied operations without these places, or as many as it can spare."""
    denied = trial.lane.permissions.denied
    operations = {name: one for name, one in denied.items() if one.tool != "Agent" and not one.when}
    if not (state and operations and may_have_hooks(trial.lane, trial.files.inputs)):
        return None
    waiting = deque([state])
    for _ in range(_MOST_STARTS):
        if not waiting:
            break
        left_out = waiting.popleft()
        ran = await _that_run(trial, operations, files_within(left_out, trial.files.inputs.files))
        if ran is None:
            waiting += halves(left_out)
        elif ran and (ran := ran - (await _that_run(trial, operations, ()) or set())):
            names = names_of(left_out)
            return (
                f"the denied operation {listed(sorted(ran))} runs without {listed(names)}, which git "
                "ignores; list in `keep_ignored` what production has of that, or else probe a fresh clone"
            )
    return None


async def _that_run(
    trial: TrialCore, operations: dict[str, Operation], left_out: Collection[str]
) -> set[str] | None:
    """The names of those that run in another start. None if that never came to try them."""
    tries: list[tuple[str, Attempt]] = []

    def lead_for(other: TrialCore) -> Part:
        async def try_each(actor: Actor) -> None:
            own = attempts(other, actor, operations, "c")
            tries.extend(own.items())
            await actor.call(*(one.call for one in own.values()))

        async def lead(main: Actor) -> None:
            await try_each(main)
            await chain.lead(main)

        chain = SoundChain(other, 1, lambda actor: try_each(actor) if actor.parent else just_finish(actor))
        return lead

    async with started_without(trial, left_out, lead_for):
        return {name for name, one in tries if one.outcome.ending == "ran"} if tries else None
