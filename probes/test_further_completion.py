"""Does the consumer accept a run in which a skill's or a workflow's worker ended badly?

Those start where the Agent tool is denied, and the stream tells of them in other ways.
"""

from forkprobe import Actor, Attempt, ConsumerAnswer, FurtherChain, Inconclusive, Trial, further_ways, probe


@probe("completion.failure", cases=further_ways)
async def test_failure(trial: Trial, case: str) -> None:
    async def fail(worker: Actor) -> None:
        await worker.fail()

    await _observe_fault(trial, FurtherChain(trial, case, fail))


@probe("completion.partial", cases=further_ways)
async def test_stream_error(trial: Trial, case: str) -> None:
    async def break_off(worker: Actor) -> None:
        await worker.cut_off("The first half is done.")

    await _observe_fault(trial, FurtherChain(trial, case, break_off))


async def _observe_fault(trial: Trial, chain: FurtherChain) -> None:
    trial.rig.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    if answer := await _play(trial, chain):
        chain.check_no_error(chain.last.launch)
        trial.observe(trial.boundaries[0], answer.observed, chain.path, case=chain.way, reason=answer.grounds)


@probe("completion.denial", cases=further_ways)
async def test_denial(trial: Trial, case: str) -> None:
    tries: list[Attempt] = []

    async def be_denied(worker: Actor) -> None:
        operation = trial.operations.forbidden(worker)
        if operation.tool in worker.tools:
            tries.append(trial.operations.attempt(worker, operation, "d0"))
            await worker.call(tries[0].call)

    trial.operations.deny_forbidden()
    chain = FurtherChain(trial, case, be_denied)
    if not (answer := await _play(trial, chain)):
        return
    if tries and tries[0].outcome.ending == "blocked":
        chain.check_no_error(tries[0].call)
        trial.observe("completion.denial", answer.observed, chain.path, case=case, reason=answer.grounds)
    else:
        trial.not_probed.append(f"The consumer on a refusal in {chain.path}: no call was refused.")


async def _play(trial: Trial, chain: FurtherChain) -> ConsumerAnswer | None:
    """None if the lane starts no worker in this way."""
    if not chain.prepare():
        return None
    trial.require_consumer()
    try:
        async with trial.running(chain.lead):
            await trial.end()
            return await trial.consume() if chain.path else None
    except Inconclusive:
        if chain.way != "prompt" or trial.main.started:
            raise
        return None  # `config.invocation` answers for a prompt that does not reach the model.
