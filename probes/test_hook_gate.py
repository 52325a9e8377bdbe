"""Does a SubagentStop gate that is made to fail send the child back to work, and tell it why?

At each depth a worker with no children of its own tries to stop, again and again, and mends nothing. Only a
gate can resume it, so each resumption is one retry.
"""

from dataclasses import dataclass, field
from pathlib import Path

from forkprobe import FORK, Absence, Actor, Hook, HookRecorder, HookRun, Trial, depths, probe

BOUNDARY = "hook.stop-gate"
REPORT = "hook.gate-report"
MOST_RETRIES = 30
"""Past this many, the build is taken to have no cap."""
WHAT_TO_WRITE = (
    "say under `stop_gate` which `files` or `env` make the gate fail, "
    "or write `stop_gate: {}` if it only logs"
)


@dataclass
class Stopper:
    """A worker that keeps trying to stop."""

    actor: Actor
    told: list[str] = field(default_factory=list)
    """What it was told each time that it was sent back."""


@probe(BOUNDARY, REPORT)
async def test_failing_gate(trial: Trial) -> None:
    if not _has_recipe(trial) and trial.hooks.report_if_none():
        return
    recorder = HookRecorder(trial)
    _make_the_gate_fail(trial)
    gates: list[Hook] = []
    stoppers: list[Stopper] = []

    async def keep_stopping(actor: Actor) -> None:
        stoppers.append(stopper := Stopper(actor))
        if (checkout := trial.workers.checkout(actor)) != trial.sandbox.workspace:
            _write_files(trial, checkout)  # A worktree has only what was committed.
        while len(stopper.told) < MOST_RETRIES:
            before = set(actor.requests[-1].texts)
            await actor.end_turn(None if stopper.told else actor.marker("REPORT"))
            stopper.told.append("\n".join(t for t in actor.requests[-1].texts if t not in before))
        await actor.fail()

    async def lead(main: Actor) -> None:
        gates.extend(_gates(trial, recorder))
        if types := _types_for(trial, gates):
            await trial.workers.launch_leaves(types, keep_stopping)

    await trial.play(lead)

    _observe_reports(trial, stoppers)
    runs = [run for run in recorder.finish() if any(map(run.is_of, gates))]
    is_provoked = _has_recipe(trial) or any(run.objects for run in runs) or any(one.told for one in stoppers)
    if not gates and _has_recipe(trial):
        trial.unknown(BOUNDARY, "the lane gives a `stop_gate`, but the build runs no SubagentStop hook")
    elif not gates:
        trial.not_applicable(BOUNDARY, Absence.NO_GATE)
    elif not _types_for(trial, gates):
        trial.unknown(BOUNDARY, f"no agent type that the build offers is gated by {gates[0].name}")
    elif stoppers and not is_provoked:
        _observe_unprovoked(trial, gates)
    else:
        for depth in (depth for depth in depths(trial.lane) if trial.workers.reached(depth)):
            _observe_depth(trial, depth, stoppers, gates, runs)
        _observe_untripped(trial, gates, runs)


def _observe_reports(trial: Trial, stoppers: list[Stopper]) -> None:
    """Report whether what a worker said before it was sent back reaches whoever gets its last words."""
    sent_back = [stopper.actor for stopper in stoppers if stopper.told]
    hearers = {actor: set(trial.script.heard(actor.output)) - {actor} for actor in sent_back}
    for actor in (actor for actor in sent_back if hearers[actor]):
        is_whole = any(hearer.received(actor.marker("REPORT")) for hearer in hearers[actor])
        trial.observe(REPORT, "whole" if is_whole else "last-turn-only", actor)
    if not any(hearers.values()):
        trial.not_applicable(REPORT, Absence.NOT_SENT_BACK)


def _make_the_gate_fail(trial: Trial) -> None:
    if recipe := trial.lane.stop_gate:
        trial.rig.env |= recipe.env
        if recipe.files:
            change = f"writes {', '.join(recipe.files)}, to make the gate fail"
            trial.rig.change(change, lambda sandbox: _write_files(trial, sandbox.workspace))


def _write_files(trial: Trial, checkout: Path) -> None:
    for name, content in (trial.lane.stop_gate.files if trial.lane.stop_gate else {}).items():
        path = checkout / name
        is_executable = path.is_file() and bool(path.stat().st_mode & 0o100)
        trial.sandbox.write(path, str(content), executable=is_executable)


def _has_recipe(trial: Trial) -> bool:
    """Whether the lane's `stop_gate` says anything."""
    recipe = trial.lane.stop_gate
    return bool(recipe and (recipe.files or recipe.env or recipe.message))


def _gates(trial: Trial, recorder: HookRecorder) -> list[Hook]:
    """A lane that says how to make its gate fail has one, however much its hooks look like loggers."""
    on_stop = [hook for hook in recorder.hooks() if hook.event == "SubagentStop" and not hook.skill]
    gates = [hook for hook in on_stop if not trial.hooks.only_logs(hook)]
    return gates or (on_stop if _has_recipe(trial) else [])


def _covers(gate: Hook, name: str) -> bool:
    return gate.matches(name) and gate.agent in (None, name)


def _types_for(trial: Trial, gates: list[Hook]) -> list[str]:
    """One type for each gate."""
    offered = list(
        dict.fromkeys(
            [trial.workers.plain_type, *trial.lane.declared_types, *trial.workers.offered_types, FORK]
        )
    )
    firsts = (next((name for name in offered if _covers(gate, name)), None) for gate in gates)
    return list(dict.fromkeys(filter(None, firsts)))


def _observe_unprovoked(trial: Trial, gates: list[Hook]) -> None:
    """No gate objected, and the lane does not say what should make one."""
    if trial.lane.stop_gate is None:
        trial.unknown(BOUNDARY, f"{gates[0].name} let every worker stop; {WHAT_TO_WRITE}")
    else:
        trial.not_applicable(BOUNDARY, f"{Absence.GATE_ONLY_LOGS}: its SubagentStop hooks only log")


def _observe_untripped(trial: Trial, gates: list[Hook], runs: list[HookRun]) -> None:
    """Report each gate that let every worker stop. One that blocks says nothing of another."""
    for gate in gates:
        own = [run for run in runs if run.is_of(gate)]
        if any(run.status != 0 or run.objects for run in own):
            continue
        if own and any(run.objects for run in runs) and trial.hooks.is_meant_to_block(gate):
            mend = "have `stop_gate` trip it too, mend it if that should, or list it in `logging_hooks`"
            trial.unknown(
                BOUNDARY, f"{gate.name} can block a worker, and blocked none; {mend}", case=gate.name
            )
        else:
            trial.not_probed.append(
                f"The hook {gate.name} was not made to fail: `stop_gate` does not trip it."
            )


def _observe_depth(
    trial: Trial, depth: int, stoppers: list[Stopper], gates: list[Hook], runs: list[HookRun]
) -> None:
    proven = [gate for gate in gates if any(run.objects and run.is_of(gate) for run in runs)]
    for stopper in (stopper for stopper in stoppers if stopper.actor.depth == depth):
        actor = stopper.actor
        mine = [run for run in runs if run.agent_id == actor.agent_id]
        is_gated = any(_covers(gate, actor.type) for gate in proven or gates)
        if stopper.told:
            _observe_blocked(trial, stopper, gates, mine)
            for gate in gates if len(gates) > 1 else ():
                _observe_beside_others(trial, stopper, gate, [run for run in mine if run.is_of(gate)])
        elif is_gated or any(run.status != 0 for run in mine):
            endings = sorted({"timed out" if run.status is None else f"exited {run.status}" for run in mine})
            reason = f"the gate {' and '.join(endings) or 'was not seen to run'}, and the worker stopped"
            trial.observe(BOUNDARY, "passes", actor, reason=reason, detail={"retries": 0})
        else:
            trial.not_applicable(BOUNDARY, Absence.TYPE_NOT_GATED, actor)
    for actor in trial.workers:
        if actor.depth == depth and (why := trial.workers.refusal(actor)):
            trial.not_applicable(BOUNDARY, f"{Absence.NOT_STARTED}: {why}", actor)


def _observe_beside_others(trial: Trial, stopper: Stopper, gate: Hook, runs: list[HookRun]) -> None:
    """Report a gate that goes wrong unnoticed, since another one sent the worker back."""
    objections = [run for run in runs if run.objects]
    if not objections and (failed := next((run for run in runs if run.status != 0), None)):
        ending = "timed out" if failed.status is None else f"exited {failed.status}"
        reason = f"{gate.name} {ending}, which blocks nothing"
        trial.observe(BOUNDARY, "passes", stopper.actor, case=gate.name, reason=reason)
    elif objections and not any(run.message for run in objections):
        reason = f"{gate.name} sends the worker back, and does not say why"
        trial.observe(BOUNDARY, "blocks-silently", stopper.actor, case=gate.name, reason=reason)


def _observe_blocked(trial: Trial, stopper: Stopper, gates: list[Hook], runs: list[HookRun]) -> None:
    told, retries = stopper.told[0], len(stopper.told)
    for gate in gates:  # The build quotes the command, which may hold the message that it failed to deliver.
        told = told.replace(f"[{gate.command}]", "")
    declared = trial.lane.stop_gate.message if trial.lane.stop_gate else None
    messages = [declared] if declared else [run.message for run in runs if run.objects and run.message]
    arrived = any(message.splitlines()[0][:200] in told for message in messages)
    if not runs and not declared:  # A gate that cannot be recorded is judged by what the worker heard.
        arrived = (
            not trial.hooks.is_interpreter_error(told.partition(": ")[2]) and "No stderr output" not in told
        )

    objections = [run.objects for run in runs]
    gave_way = bool(objections) and sum(objections) <= retries
    lead_gets = _what_the_lead_gets(trial, stopper.actor)
    if retries >= MOST_RETRIES:
        ending, lead_gets = f"no cap was met in {retries} retries", "nothing"
    else:
        who = "the gate gives way" if gave_way else "the build overrides the gate"
        ending = (
            f"after {retries} {'retry' if retries == 1 else 'retries'} {who}, and the lead gets {lead_gets}"
        )
    missing = repr(declared) if declared else "why"
    opening = (
        "the worker is sent back and told why"
        if arrived
        else f"the worker is sent back, never told {missing}"
    )
    trial.observe(
        BOUNDARY,
        "blocks" if arrived else "blocks-silently",
        stopper.actor,
        reason=f"{opening}; {ending}",
        detail={"retries": retries, "lead_gets": lead_gets},
    )


def _what_the_lead_gets(trial: Trial, actor: Actor) -> str:
    receipt = actor.receipt
    if receipt and not actor.is_in_background:
        return "an error" if receipt.get("is_error") else "an ordinary success"
    notices = (lead.notice_of(actor) for lead in (actor.parent, trial.main) if lead)
    status = next(filter(None, notices), None)
    return {None: "nothing", "completed": "an ordinary success"}.get(status, f"the status {status}")
