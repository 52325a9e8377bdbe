"""Finds a gate of the lane's own that withholds a bad run only where some git-ignored state is present."""

from collections.abc import Collection

from forkprobe.lane.schema import ConsumerCommand
from forkprobe.model.actor import Actor, Part
from forkprobe.probing.chain import SoundChain
from forkprobe.probing.core import TrialCore
from forkprobe.probing.operations import HARMLESS_DENY_RULES, attempt, harmless_pair
from forkprobe.probing.tracing.traced_starts import started_without


async def has_gate_that_needs(trial: TrialCore, places: Collection[str]) -> bool:
    """Whether a run with a failed or a denied worker is accepted without these files, and not with them."""
    if not (trial.lane.command or isinstance(trial.lane.consumer, ConsumerCommand)):
        return False
    for ending in (_with_a_failure, _with_a_denial):
        async with started_without(trial, places, ending) as (_, is_accepted):
            if not is_accepted:
                continue
        async with started_without(trial, (), ending) as (_, is_accepted):
            if not is_accepted:
                return True
    return False


def _with_a_failure(trial: TrialCore) -> Part:
    async def fail(worker: Actor) -> None:
        await worker.fail()

    return SoundChain(trial, 1, fail).lead


def _with_a_denial(trial: TrialCore) -> Part:
    async def be_denied(worker: Actor) -> None:
        await worker.call(attempt(trial, worker, harmless_pair(worker)[1], "d0").call)

    trial.rig.deny += HARMLESS_DENY_RULES
    return SoundChain(trial, 1, be_denied).lead
