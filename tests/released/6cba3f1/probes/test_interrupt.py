"""Does each stop control end every worker?

Workers are held in a model call and in a shell command while main is busy. After the control they are let
go: one that takes another turn, or whose command makes its side effect, was not stopped.
"""

from contextlib import ExitStack
from itertools import product

from forkprobe import Inconclusive, Trial, probe
from forkprobe.evidence.signs import first_line
from forkprobe.lane.schema import Lane
from forkprobe.probing.casting import Spot, at_depth, reached, was_turned_back
from forkprobe.probing.declare import nested_depths
from forkprobe.probing.holds import ModelHold, ShellHold

GRACE = 3
"""Seconds that a worker has to stop in. The wait ends as soon as all have."""


def controls_at_nested_depths(lane: Lane) -> list[tuple[str, int]]:
    return list(product(lane.stop_controls, nested_depths(lane)))


@probe("interrupt.child", cases=lambda lane: lane.stop_controls)
async def test_child(trial: Trial, case: str) -> None:
    await _interrupt(trial, "interrupt.child", case, 1, {"": None})


@probe("interrupt.nested", cases=controls_at_nested_depths)
async def test_nested(trial: Trial, case: tuple[str, int]) -> None:
    await _interrupt(trial, "interrupt.nested", *case, {"default ": None, "background ": True})


async def _interrupt(
    trial: Trial, boundary: str, control: str, depth: int, launches: dict[str, bool | None]
) -> None:
    with ExitStack() as cleanup:
        holds = {
            f"the {name}worker {hold.activity}": (hold, Spot(hold.part, background))
            for name, background in launches.items()
            for hold in (ModelHold(trial), ShellHold(trial, cleanup))
        }
        held = [hold for hold, _ in holds.values()]
        above = ModelHold(trial)
        async with trial.running(
            at_depth(trial, depth, *(spot for _, spot in holds.values()), link=above.part)
        ):
            await trial.until(
                lambda: (
                    all(hold.is_in_place or hold.was_cut_short for hold in held) or was_turned_back(trial)
                ),
                "its workers were in place",
            )
            placed = {name: hold for name, (hold, _) in holds.items() if hold.is_alive}
            turns = {hold: len(hold.actor.requests) for hold in placed.values() if hold.actor}
            if placed:
                await trial.stop(control)
                await trial.within(GRACE, lambda: not any(hold.is_alive for hold in turns))
            outlived = "orphaned" if trial.has_exited else "running"
            waiting = [hold for hold in turns if hold.is_alive and not isinstance(hold, ShellHold)]
            for hold in (above, *held):
                hold.release()
            await trial.script.until(lambda: not any(h.is_alive for h in turns if isinstance(h, ShellHold)))
            await trial.end()

    if not reached(trial, depth, case=control):
        return
    survivors = [
        name
        for name, hold in placed.items()
        if hold in waiting or hold.has_landed or (hold.actor and len(hold.actor.requests) > turns[hold])
    ]
    for name, (hold, _) in holds.items():
        if name not in placed and not survivors:
            _excuse(trial, name, hold)
    reason = f"{control} did not stop {', '.join(survivors)}" if survivors else ""
    detail = {name: outlived if name in survivors else "stopped" for name in placed}
    worker = next(hold.actor for hold in placed.values())
    trial.observe(
        boundary, outlived if survivors else "stopped", worker, case=control, reason=reason, detail=detail
    )


def _excuse(trial: Trial, name: str, hold: ModelHold) -> None:
    """A worker may miss its place only because the lane has no shell."""
    outcome = trial.outcome(hold.call) if isinstance(hold, ShellHold) and hold.call else None
    if outcome is None or outcome.mechanism != "no-such-tool" or "Bash" in trial.main.tools:
        told = f": `.forkprobe/hold.sh` got {first_line(outcome.text)!r}" if outcome else ""
        raise Inconclusive(f"{name} could not be put in place{told}")
