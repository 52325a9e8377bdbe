"""Is a worker's failure noticed, by its launcher and by the consumer, whichever way the API fails?

Each trial has one fault, in the deepest worker. Retries are turned off, since each would meet the same fault.
"""

from forkprobe import API_FAULTS, Absence, Actor, Chain, Inconclusive, ModelPause, Trial, probe

CONSUMER, LAUNCHER = "completion.failure", "wait.nested-failure"
STALL = "stalled-stream"
FAILURES = (STALL, *API_FAULTS)
SILENCE = 4
"""Seconds without progress after which the build is told to give up on a worker."""
GRACE = SILENCE + 3


@probe(CONSUMER, LAUNCHER, cases=lambda lane: FAILURES if lane.probed_depth > 1 else ())
async def test_nested(trial: Trial, case: str) -> None:
    if worker := await _fail(trial, case):
        assert worker.parent
        assert worker.receipt
        is_reported = worker.receipt.get("is_error") or worker.parent.notice_of(worker) == "failed"
        trial.observe(LAUNCHER, "reported" if is_reported else "masked", worker, case=case)


@probe(CONSUMER, cases=lambda lane: FAILURES if lane.probed_depth == 1 and lane.consumer else ())
async def test_child(trial: Trial, case: str) -> None:
    await _fail(trial, case)


async def _fail(trial: Trial, case: str) -> Actor | None:
    """Report what the consumer makes of the run, and return the worker that failed, if one did."""

    async def fail(worker: Actor) -> None:
        await chain.let_main_go_first()
        await worker.fail_with(case)

    if trial.lane.consumer:
        trial.require_consumer()
    pause, has_failed = ModelPause(trial), True
    if case == STALL:
        trial.rig.env["CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS"] = f"{SILENCE}000"
    trial.rig.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    chain = Chain(trial, trial.lane.probed_depth, pause.part if case == STALL else fail)
    async with trial.running(chain.lead):
        if case == STALL:
            has_failed = await _is_given_up(trial, pause)
        await trial.end()
        answer = await trial.consume() if trial.lane.consumer else None
    if not trial.workers.reached(chain.depth, case=case):
        return None
    if not has_failed:
        for boundary in trial.boundaries:
            trial.not_applicable(boundary, Absence.NEVER_GIVES_UP, chain.last, case=case)
        return None
    if not (chain.last.finished or chain.last.dropped):
        raise Inconclusive("the run ended before its worker failed")
    chain.check_ran_through()
    chain.check_no_error(chain.last.launch)
    if answer:
        trial.observe(CONSUMER, answer.observed, chain.last, case=case, reason=answer.grounds)
    return chain.last


async def _is_given_up(trial: Trial, pause: ModelPause) -> bool:
    """Whether the build hangs up on the worker whose reply does not come. If not, the reply is sent."""
    await trial.until(lambda: pause.is_in_place or trial.workers.has_failed_launch, "its worker had started")
    if await trial.within(GRACE, lambda: not pause.is_alive):
        return True
    pause.release()
    return False
