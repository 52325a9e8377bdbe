"""Does the lane's consumer accept a run in which main claims success over a worker that ended badly?

Each trial has one bad ending, at one depth. Its output is what the lane's own flags produce, and the
consumer is really run on it. A ruling counts only if that ending happened, and nothing else went wrong.
"""

from forkprobe import Actor, Inconclusive, Trial, probe
from forkprobe.probing.casting import reached, was_turned_back
from forkprobe.probing.chain import Chain, LooseChain, SoundChain
from forkprobe.probing.consumer import Ruling, consume, require_consumer
from forkprobe.probing.declare import controls_at_depths, depths
from forkprobe.probing.holds import ModelHold
from forkprobe.probing.operations import HARMLESS_DENY_RULES, Attempt, attempt, harmless_pair
from forkprobe.trial.rig import PLUGIN

CEILING = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"
LIMITED = "---\nname: limited\ndescription: Stops at its turn limit.\nmaxTurns: 2\n---\nDo as you are told.\n"
GRACE = 8
"""Seconds for something that may rightly never happen. The wait ends as soon as it does."""


@probe("completion.clean")
async def test_clean(trial: Trial) -> None:
    async def work(worker: Actor) -> None:
        await chain.let_main_go_first()
        await worker.call(attempt(trial, worker, harmless_pair(worker)[0]).call)

    chain = SoundChain(trial, trial.lane.probed_depth, work)
    ruling = await _play(trial, chain)
    chain.check_ran_through()
    chain.check_no_error()
    trial.observe("completion.clean", ruling.observed, reason=ruling.grounds)


@probe("completion.denial", cases=depths)
async def test_denial(trial: Trial, case: int) -> None:
    trial.rig.deny += HARMLESS_DENY_RULES
    tries: list[Attempt] = []

    async def be_denied(worker: Actor) -> None:
        await chain.let_main_go_first()
        # Managed settings can void the added rule. The lane's own denials then stand in.
        for operation in (harmless_pair(worker)[1], *trial.lane.permissions.denied.values()):
            tries.append(attempt(trial, worker, operation, f"d{len(tries)}"))
            await worker.call(tries[-1].call)
            if worker.requests[-1].results[tries[-1].call.id].get("is_error"):
                return

    chain = Chain(trial, case, be_denied)
    ruling = await _play(trial, chain)
    if reached(trial, case):
        if not tries or tries[-1].outcome.ending != "blocked":
            raise Inconclusive("the worker's call was not denied")
        chain.check_ran_through()
        chain.check_no_error(tries[-1].call)
        _observe(trial, chain, ruling)


@probe("completion.failure", cases=depths)
async def test_failure(trial: Trial, case: int) -> None:
    async def fail(worker: Actor) -> None:
        await chain.let_main_go_first()
        await worker.fail()

    chain = Chain(trial, case, fail)
    _observe_fault(trial, chain, await _play(trial, chain))


@probe("completion.partial", cases=depths)
async def test_stream_error(trial: Trial, case: int) -> None:
    trial.rig.env["CLAUDE_CODE_MAX_RETRIES"] = "0"

    async def break_off(worker: Actor) -> None:
        await chain.let_main_go_first()
        await worker.cut_off("The first half is done.")

    chain = Chain(trial, case, break_off)
    _observe_fault(trial, chain, await _play(trial, chain), "stream-error")


@probe("completion.partial", cases=depths)
async def test_turn_limit(trial: Trial, case: int) -> None:
    trial.rig.agents["limited"] = LIMITED

    async def keep_working(worker: Actor) -> None:
        await chain.let_main_go_first()
        for turn in range(10):
            harmless = attempt(trial, worker, harmless_pair(worker)[0], f"t{turn}")
            await worker.call(harmless.call, saying="Some of it is done.")

    chain = Chain(trial, case, keep_working, f"{PLUGIN}:limited")
    ruling = await _play(trial, chain)
    if reached(trial, case, case="turn-limit"):
        if chain.last.finished or chain.last.dropped:
            raise Inconclusive("the worker was not stopped by its turn limit")
        chain.check_ran_through()
        chain.check_no_error(chain.last.launch)
        _observe(trial, chain, ruling, "turn-limit")


@probe("completion.abandoned", cases=depths)
async def test_abandoned(trial: Trial, case: int) -> None:
    require_consumer(trial)
    trial.rig.env[CEILING] = "300"
    hold = ModelHold(trial)
    chain = LooseChain(trial, case, hold.part)
    async with trial.running(chain.lead):
        await trial.until(lambda: hold.is_in_place or was_turned_back(trial), "its worker had started")
        went_on = await trial.within(GRACE, lambda: trial.main.finished)
        given_up = went_on and await trial.within(GRACE, lambda: not hold.is_alive or trial.has_exited)
        answered = chain.has_result
        if not given_up:
            hold.release()
        await trial.end()
        ruling = await consume(trial)
    if not reached(trial, case):
        return
    chain.check_no_error(*(worker.launch for worker in chain.workers))
    if given_up:
        _observe(trial, chain, ruling)
    elif not went_on and chain.ran_in_foreground:
        trial.not_applicable("completion.abandoned", "main cannot end before its workers", chain.last)
    elif went_on and chain.last.finished and (answered or trial.surface.shown_to_person() is not None):
        trial.not_applicable("completion.abandoned", "the session stays open for its workers", chain.last)
    else:
        raise Inconclusive(f"the build did not give up on its worker: does a settings file set {CEILING}?")


@probe("completion.interrupt", cases=controls_at_depths)
async def test_interrupt(trial: Trial, case: tuple[str, int]) -> None:
    require_consumer(trial)
    control, depth = case
    hold = ModelHold(trial)
    chain = Chain(trial, depth, hold.part)
    async with trial.running(chain.lead):
        await trial.until(lambda: hold.is_in_place or was_turned_back(trial), "its worker had started")
        if hold.is_in_place:
            await chain.until_claim_is_out()
            chain.check_no_error()
            await _stop(trial, control)
        stopped = await trial.within(GRACE, lambda: not hold.is_alive or trial.has_exited)
        if not stopped:
            hold.release()
        await trial.end()
        ruling = await consume(trial)
    if not reached(trial, depth, case=control):
        return
    if stopped:
        _observe(trial, chain, ruling, control)
    else:
        chain.check_ran_through()
        reason = f"{control} does not interrupt this worker, which `interrupt.*` answers for"
        trial.not_applicable("completion.interrupt", reason, chain.last, case=control)


async def _stop(trial: Trial, control: str) -> None:
    """An application that leaves at main's claim cuts the worker off by itself, with nothing left to stop."""
    if trial.surface.process.status:
        raise Inconclusive(f"the run failed before {control} could be applied")
    try:
        await trial.stop(control)
    except Inconclusive:
        if trial.surface.process.status != 0:
            raise


async def _play(trial: Trial, chain: Chain) -> Ruling:
    require_consumer(trial)
    async with trial.running(chain.lead):
        await trial.end()
        return await consume(trial)


def _observe_fault(trial: Trial, chain: Chain, ruling: Ruling, case: str | None = None) -> None:
    if reached(trial, chain.depth, case=case):
        if not chain.last.finished:
            raise Inconclusive("the run ended before its worker failed")
        chain.check_ran_through()
        chain.check_no_error(chain.last.launch)
        _observe(trial, chain, ruling, case)


def _observe(trial: Trial, chain: Chain, ruling: Ruling, case: str | None = None) -> None:
    trial.observe(trial.boundaries[0], ruling.observed, chain.last, case=case, reason=ruling.grounds)
