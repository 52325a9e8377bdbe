"""Does each stop control end every worker?

Workers are paused in a model call and in a shell command while main is busy. After the control they are let
go: one that takes another turn, or whose command makes its side effect, was not stopped.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from typing import Any

from forkprobe import Absence, Inconclusive, Lane, ModelPause, PlannedWorker, ShellPause, Trial, depths, probe

RECORD = "interrupt.record"
CAP = "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"
NESTED = {"background": True, "default": None}
"""In this order, since a lane may run few calls at once, and a foreground launch lasts as its worker does."""
GRACE = 3
"""Seconds that a worker has to stop in. The wait ends as soon as all have."""


@probe("interrupt.child", RECORD, cases=lambda lane: lane.stop_controls, slow=True)
async def test_child(trial: Trial, case: str) -> None:
    if trial.is_relaunch:
        # This gives the build time to write. The first launch has shown that its workers stop without it.
        trial.rig.hooks["SessionEnd"] = [{"hooks": [{"type": "command", "command": "sleep 1"}]}]
    paused, all_stopped = await _interrupt(trial, "interrupt.child", case, 1, {"": None})
    # Any other control is a person's or an application's own refusal, or leaves the build no time to write.
    if "SIGTERM" not in trial.lane.stop_controls or not trial.lane.is_headless:
        trial.not_applicable(RECORD, Absence.NO_SIGTERM)
    elif case == "SIGTERM" and paused:
        _observe_record(trial, paused, all_stopped)


def _observe_record(trial: Trial, paused: list[ModelPause], all_stopped: bool) -> None:
    """The command is known to have begun, so any refusal of it in the events or transcripts is made up."""
    shell = next((pause for pause in paused if isinstance(pause, ShellPause)), None)
    if not shell or not shell.call:
        trial.not_applicable(RECORD, f"{Absence.NO_TOOL} shell command to cut short", paused[0].actor)
        return
    outcome = trial.outcome(shell.call)
    # No result is not enough: a stopped SDK application records nothing of the stop, on any build.
    has_no_result = outcome.ending == "unclear" and not outcome.text
    if has_no_result and trial.recording.has_transcript:
        # On a busy machine the build can exit before it has written.
        may_be_early = trial.recording.has_interruption or trial.lane.surface in ("print", "command")
        trial.wants_relaunch = may_be_early and all_stopped
    if has_no_result and not trial.recording.has_transcript and _writes_transcripts(trial):
        reason = (
            "no transcript was found to read; leave them where the build writes them, under its HOME, or, "
            "if a script turns them off, put `CLAUDE_CODE_SKIP_PROMPT_HISTORY: 1` in the lane's `env` too"
        )
        trial.unknown(RECORD, reason, shell.actor)
    elif has_no_result and trial.recording.has_interruption:
        reason = "the build exited before it had recorded the command's result; run it on a less busy machine"
        trial.unknown(RECORD, reason, shell.actor)
    else:
        value = "refused" if outcome.ending == "blocked" else "not-refused"
        trial.observe(RECORD, value, shell.actor, detail={"call": shell.call.id})


def _writes_transcripts(trial: Trial) -> bool:
    by_flag = all("--no-session-persistence" in invocation for invocation in trial.recording.invocations)
    skips = trial.configuration.variables.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "")
    return not (by_flag and trial.recording.invocations) and skips.lower() not in ("1", "true")


def nested_cases(lane: Lane) -> Iterator[tuple[str | int, ...]]:
    """Each control and depth. Where the lane's cap has no room for all four workers, each kind of launch."""
    cap = lane.env.get(CAP, "")
    for control, depth in product(lane.stop_controls, depths(lane)[1:]):
        has_room = not cap.isdecimal() or int(cap) >= depth - 1 + 2 * len(NESTED)
        yield from [(control, depth)] if has_room else [(control, depth, kind) for kind in NESTED]


@probe("interrupt.nested", cases=nested_cases, slow=True)
async def test_nested(trial: Trial, case: tuple[Any, ...]) -> None:
    control, depth, *kinds = case
    await _interrupt(trial, "interrupt.nested", control, depth, {f"{k} ": NESTED[k] for k in kinds or NESTED})


async def _interrupt(
    trial: Trial, boundary: str, control: str, depth: int, launches: dict[str, bool | None]
) -> tuple[list[ModelPause], bool]:
    """Report whether the control stopped the workers. Returns the pauses that it met, and that answer."""
    with ExitStack() as cleanup:
        pauses = {
            f"the {name}worker {pause.activity}": (pause, PlannedWorker(pause.part, background))
            for name, background in launches.items()
            for pause in (ModelPause(trial), ShellPause(trial, cleanup))
        }
        every = [pause for pause, _ in pauses.values()]
        above = ModelPause(trial)
        async with trial.running(
            trial.workers.at_depth(depth, *(planned for _, planned in pauses.values()), link=above.part)
        ):
            await trial.until(
                lambda: (
                    all(pause.is_in_place or pause.was_cut_short for pause in every)
                    or trial.workers.has_failed_launch
                ),
                "its workers were in place",
            )
            placed = {name: pause for name, (pause, _) in pauses.items() if pause.is_alive}
            turns = {pause: len(pause.actor.requests) for pause in placed.values() if pause.actor}
            if placed:
                await trial.stop(control)
                await trial.within(GRACE, lambda: not any(pause.is_alive for pause in turns))
            outlived = "orphaned" if trial.has_exited else "running"
            waiting = [pause for pause in turns if pause.is_alive and not isinstance(pause, ShellPause)]
            for pause in (above, *every):
                pause.release()
            await trial.script.until(lambda: not any(p.is_alive for p in turns if isinstance(p, ShellPause)))
            await trial.end()

    if not trial.workers.reached(depth, case=control):
        return [], False
    survivors = [
        name
        for name, pause in placed.items()
        if pause in waiting or pause.has_landed or (pause.actor and len(pause.actor.requests) > turns[pause])
    ]
    for name, (pause, _) in pauses.items():
        if name not in placed and not survivors and pause.obstacle is not None:
            raise Inconclusive(f"{name} could not be put in place{pause.obstacle}")
    reason = f"{control} did not stop {', '.join(survivors)}" if survivors else ""
    detail = {name: outlived if name in survivors else "stopped" for name in placed}
    worker = next(pause.actor for pause in placed.values())
    trial.observe(
        boundary, outlived if survivors else "stopped", worker, case=control, reason=reason, detail=detail
    )
    return list(placed.values()), not survivors
