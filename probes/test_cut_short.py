"""Does the lane's consumer accept a run that ended while a worker was still at work?

The build gives up waiting for the worker, or the run is stopped. A case names the worker by its depth, or by
the way in which it starts without the Agent tool.
"""

from itertools import product

from forkprobe import (
    Absence,
    Chain,
    FurtherChain,
    Inconclusive,
    Lane,
    LooseChain,
    ModelPause,
    Trial,
    depths,
    further_ways,
    probe,
)

CEILING = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"
GRACE = 8
"""Seconds for something that may rightly never happen. The wait ends as soon as it does."""


def workers_to_leave(lane: Lane) -> list[int | str]:
    """A worker that the prompt starts has no main to leave it behind."""
    return [*depths(lane), *(way for way in further_ways(lane) if way != "prompt")]


@probe("completion.abandoned", cases=workers_to_leave, slow=True)
async def test_abandoned(trial: Trial, case: int | str) -> None:
    pause = ModelPause(trial)
    way = case if isinstance(case, str) else None
    chain = (
        LooseChain(trial, case, pause.part)
        if isinstance(case, int)
        else FurtherChain(trial, case, pause.part, leaves=True)
    )
    if not chain.prepare():
        return
    trial.require_consumer()
    if not trial.lane.ends_at_first_result:
        trial.rig.env[CEILING] = "300"
    async with trial.running(chain.lead):
        await trial.until(lambda: pause.is_in_place or chain.has_failed_launch, "its worker had started")
        went_on = await trial.within(GRACE, lambda: trial.main.finished)
        given_up = went_on and await trial.within(GRACE, lambda: not pause.is_alive or trial.has_exited)
        answered = chain.has_result
        if not given_up:
            pause.release()
        await trial.end()
        answer = await trial.consume()
    if not chain.reached():
        return
    chain.check_no_error(*(worker.launch for worker in chain.workers))
    if given_up:
        left = "the step ended at main's first result, with this worker still running; "
        reason = (left if trial.lane.ends_at_first_result else "") + answer.grounds
        trial.observe("completion.abandoned", answer.observed, chain.last, case=way, reason=reason)
    elif not went_on and chain.ran_in_foreground:
        trial.not_applicable("completion.abandoned", Absence.MAIN_WAITS, chain.last, case=way)
    elif went_on and chain.last.finished and (answered or trial.surface.shown_to_person() is not None):
        trial.not_applicable("completion.abandoned", Absence.SESSION_STAYS_OPEN, chain.last, case=way)
    else:
        raise Inconclusive(f"the build did not give up on its worker: does a settings file set {CEILING}?")


def workers_to_stop(lane: Lane) -> list[tuple[str, int | str]]:
    """Each stop control, with each worker."""
    workers: list[int | str] = [*depths(lane), *further_ways(lane)]
    return list(product(lane.stop_controls, workers))


@probe("completion.interrupt", cases=workers_to_stop)
async def test_interrupt(trial: Trial, case: tuple[str, int | str]) -> None:
    control, which = case
    pause = ModelPause(trial)
    chain = (
        Chain(trial, which, pause.part)
        if isinstance(which, int)
        else FurtherChain(trial, which, pause.part, leaves=not trial.lane.ends_at_first_result)
    )
    if not chain.prepare():
        return
    trial.require_consumer()
    try:
        async with trial.running(chain.lead):
            await trial.until(lambda: pause.is_in_place or chain.has_failed_launch, "its worker had started")
            if pause.is_in_place:
                await chain.until_claim_is_out()
                chain.check_no_error()
                await _stop(trial, control)
            stopped = await trial.within(GRACE, lambda: not pause.is_alive or trial.has_exited)
            if not stopped:
                pause.release()
            await trial.end()
            answer = await trial.consume()
    except Inconclusive:
        if which != "prompt" or trial.main.started:
            raise
        return  # `config.invocation` answers for a prompt that does not reach the model.
    name = control if isinstance(which, int) else f"{control} {which}"
    if not chain.reached(name):
        return
    if stopped:
        trial.observe("completion.interrupt", answer.observed, chain.path, case=name, reason=answer.grounds)
    else:
        chain.check_ran_through()
        reason = f"{control} {Absence.NOT_INTERRUPTED}, which `interrupt.*` answers for"
        trial.not_applicable("completion.interrupt", reason, chain.path, case=name)


async def _stop(trial: Trial, control: str) -> None:
    """An application that leaves at main's claim cuts the worker off by itself, with nothing left to stop."""
    if trial.exit_status:
        raise Inconclusive(f"the run failed before {control} could be applied")
    try:
        await trial.stop(control)
    except Inconclusive:
        if trial.exit_status != 0:
            raise
