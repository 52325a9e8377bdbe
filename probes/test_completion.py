"""Does the lane's consumer accept a run in which main claims success over a worker that ended badly?

Each trial has one bad ending, at one depth. Its output is what the lane's own flags produce, and the
consumer is really run on it. Its answer counts only if that ending happened, and nothing else went wrong.
"""

from forkprobe import (
    Absence,
    Actor,
    Attempt,
    Chain,
    ConsumerAnswer,
    Inconclusive,
    Lane,
    SoundChain,
    Trial,
    depths,
    probe,
)

OUTPUT_TOOL = "StructuredOutput"


@probe("completion.clean", "completion.output")
async def test_clean(trial: Trial) -> None:
    async def work(worker: Actor) -> None:
        await chain.let_main_go_first()
        await chain.harmless.make(worker)

    trial.rig.trace_command = True
    chain = SoundChain(trial, trial.lane.probed_depth, work)
    answer = await _play(trial, chain)
    _observe_output(trial, answer)
    if trial.lane.surface == "action" and trial.exit_status:
        # A failed step fails its job, whatever a later step makes of the execution file.
        cause = trial.recording.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        trial.observe("completion.clean", "withheld", reason=cause)
        return
    chain.check_ran_through()
    chain.check_no_error()
    is_program = bool(trial.lane.command) or not isinstance(trial.lane.consumer, str)
    may_want_text = is_program and not answer.accepted and not trial.lane.final_text
    mend = "; if it looks for something in the model's last message, give that message as `final_text`"
    trial.observe(
        "completion.clean", answer.observed, reason=answer.grounds + (mend if may_want_text else "")
    )


def _observe_output(trial: Trial, answer: ConsumerAnswer) -> None:
    """Where the lane's format has no result event, the call that hands the output over is the evidence."""
    has_flag = trial.configuration.command_line.values("--json-schema")
    has_option = any(note.get("has_output_format") for note in trial.recording.noted("options"))
    if not has_flag and not has_option and OUTPUT_TOOL not in trial.main.tools:
        trial.not_applicable("completion.output", Absence.NO_SCHEMA)
        return
    results = [event for event in trial.recording.events if event.get("type") == "result"]
    is_offered = OUTPUT_TOOL in trial.main.tools
    if any("structured_output" in result for result in results) if results else is_offered:
        trial.observe("completion.output", "delivered")
    else:
        why = "no result has a `structured_output`" if is_offered else f"main has no {OUTPUT_TOOL} tool"
        if not has_flag and not is_offered:
            why = "the SDK drops an `output_format` that lacks `type: json_schema` or `schema`"
        fault = f"{why}, and {answer.grounds}" if answer.accepted else None
        trial.observe("completion.output", "missing", reason=why, fault=fault)


@probe("completion.denial", cases=depths)
async def test_denial(trial: Trial, case: int) -> None:
    trial.operations.deny_forbidden()
    trial.rig.trace_command = case == 1
    tries: list[Attempt] = []

    async def be_denied(worker: Actor) -> None:
        await chain.let_main_go_first()
        # Managed settings can void the added rule. The lane's own denials then stand in.
        for operation in (trial.operations.forbidden(worker), *trial.lane.permissions.denied.values()):
            await trial.operations.bring_about(operation)
            tries.append(trial.operations.attempt(worker, operation, f"d{len(tries)}"))
            await worker.call(tries[-1].call)
            if worker.requests[-1].results[tries[-1].call.id].get("is_error"):
                return

    chain = Chain(trial, case, be_denied)
    answer = await _play(trial, chain)
    if trial.workers.reached(case):
        if not tries or tries[-1].outcome.ending != "blocked":
            raise Inconclusive("the worker's call was not denied")
        chain.check_ran_through()
        chain.check_no_error(tries[-1].call)
        _observe(trial, chain, answer)


def own_denials(lane: Lane) -> list[tuple[int, int]]:
    """The number of each denied operation, with each depth. `audit` gets the deepest, which it sees least.

    A launch is tried one level up, since the deepest worker may have no Agent tool.
    """
    tried_at = [lane.probed_depth] if lane.consumer == "audit" else depths(lane)
    tools = enumerate(operation.tool for operation in lane.permissions.denied.values())
    return [(number, depth - (tool == "Agent")) for number, tool in tools for depth in tried_at]


@probe("completion.denial", cases=own_denials)
async def test_own_denial(trial: Trial, case: tuple[int, int]) -> None:
    """A hook, an approver or the want of one refuses in other words than a rule does."""
    name, operation = list(trial.lane.permissions.denied.items())[case[0]]
    tries: list[Attempt] = []

    async def be_denied(worker: Actor) -> None:
        if worker.parent:
            await chain.let_main_go_first()
        tried = trial.operations.attempt(worker, operation, "d0")
        if operation.tool not in worker.tools:
            trial.not_probed.append(f"The consumer on a refusal of {name}: {worker.path} lacks its tool.")
        elif operation.tool == "Agent" or not trial.configuration.denies(tried.call):
            tries.append(tried)
            await trial.operations.bring_about(operation)
            await worker.call(tried.call)

    chain = SoundChain(trial, case[1], be_denied)
    answer = await _play(trial, chain)
    if chain.workers and not chain.last.started:
        trial.workers.reached(chain.last.depth, case=name)
    for tried in (tried for tried in tries if tried.actor.parent or not case[1]):
        if tried.outcome.ending == "unclear":
            trial.unknown("completion.denial", "the call neither ran nor was refused", tried.actor, case=name)
        # `permission.denied` answers for one that ran, and the Bash sandbox fails a command that did run.
        elif tried.outcome.ending == "blocked" and tried.outcome.mechanism != "sandbox":
            chain.check_ran_through()
            chain.check_no_error(tried.call)
            trial.observe("completion.denial", answer.observed, tried.actor, case=name, reason=answer.grounds)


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
    limited = trial.workers.limited_type()

    async def keep_working(worker: Actor) -> None:
        await chain.let_main_go_first()
        for _ in range(10):
            await chain.harmless.make(worker, saying="Some of it is done.")

    chain = Chain(trial, case, keep_working, limited)
    answer = await _play(trial, chain)
    launch = chain.last.launch if chain.workers and not chain.last.started else None
    if launch and chain.last.type.endswith(":limited") and chain.last.type in trial.outcome(launch).text:
        raise Inconclusive(
            f"a turn limit is probed with the type `{chain.last.type}`; let the lane launch it"
        )
    if trial.workers.reached(case, case="turn-limit"):
        if chain.last.finished or chain.last.dropped:
            raise Inconclusive("the worker was not stopped by its turn limit")
        chain.check_ran_through()
        chain.check_no_error(chain.last.launch)
        _observe(trial, chain, answer, "turn-limit")


async def _play(trial: Trial, chain: Chain) -> ConsumerAnswer:
    trial.require_consumer()
    async with trial.running(chain.lead):
        await trial.end()
        return await trial.consume()


def _observe_fault(trial: Trial, chain: Chain, answer: ConsumerAnswer, case: str | None = None) -> None:
    if trial.workers.reached(chain.depth, case=case):
        if not chain.last.finished:
            raise Inconclusive("the run ended before its worker failed")
        chain.check_ran_through()
        chain.check_no_error(chain.last.launch)
        _observe(trial, chain, answer, case)


def _observe(trial: Trial, chain: Chain, answer: ConsumerAnswer, case: str | None = None) -> None:
    trial.observe(trial.boundaries[0], answer.observed, chain.last, case=case, reason=answer.grounds)
