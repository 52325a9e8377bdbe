"""Finds a declared call that is refused only where some git-ignored state is present.

A set-up step or a starting hook may look at that state, and pass what it finds to a guard in any way.
"""

from collections import deque
from collections.abc import Collection

from forkprobe.lane.config.hooks import may_have_hooks
from forkprobe.lane.schema import Operation
from forkprobe.lane.selection import listed
from forkprobe.model.actor import Actor
from forkprobe.probing.core import TrialCore
from forkprobe.probing.operations import Attempt, attempts
from forkprobe.probing.tracing.traced_starts import files_within, halves, names_of, started_without

_MOST_STARTS = 5


async def doubt_about_refusals(trial: TrialCore, state: set[str]) -> str | None:
    """Have main try the denied operations without these files and folders, or with as few as it needs."""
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
    tries: dict[str, Attempt] = {}

    async def try_each(other: TrialCore, main: Actor) -> None:
        tries.update(attempts(other, main, operations, "c"))
        await main.call(*(one.call for one in tries.values()))

    async with started_without(trial, left_out, lambda other: lambda main: try_each(other, main)):
        return {name for name in tries if tries[name].outcome.ending == "ran"} if tries else None
