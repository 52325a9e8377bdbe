"""Does a SubagentStop gate that is made to fail send the child back to work, and tell it why?

At each depth a worker with no children of its own tries to stop, again and again, and mends nothing. Only a
gate can resume it, so each resumption is one retry.
"""

from dataclasses import dataclass, field
from functools import partial

from forkprobe import Actor, Trial, probe
from forkprobe.evidence.observation import FORK
from forkprobe.evidence.request import is_launch_receipt, strings
from forkprobe.lane.configuration import Hook
from forkprobe.lane.schema import StopGate
from forkprobe.probing.casting import carrier_type, offered_types, reached, refusal
from forkprobe.probing.declare import depths
from forkprobe.probing.hooks.gates import only_logs
from forkprobe.probing.hooks.recorder import Recorder
from forkprobe.probing.hooks.runs import COMPLAINT, Run
from forkprobe.probing.hooks.staging import is_hookless, launch_leaves
from forkprobe.trial.sandbox import Sandbox

BOUNDARY = "hook.stop-gate"
MOST_RETRIES = 30
"""Past this many, the build is taken to have no cap."""
WHAT_TO_WRITE = (
    "say under `stop_gate` which `files` or `env` make the gate fail, "
    "or write `stop_gate: {}` if it only logs"
)


@dataclass
class Stopper:
    actor: Actor
    told: list[str] = field(default_factory=list)
    """What it was told each time that it was sent back."""


@probe(BOUNDARY)
async def test_failing_gate(trial: Trial) -> None:
    if is_hookless(trial):
        return
    recorder, recipe = Recorder(trial), trial.lane.stop_gate or StopGate()
    trial.rig.env |= recipe.env
    for name, content in recipe.files.items():
        trial.rig.change(f"writes {name}, to make the gate fail", partial(_write, name, str(content)))
    gates: list[Hook] = []
    stoppers: list[Stopper] = []

    async def keep_stopping(actor: Actor) -> None:
        stoppers.append(stopper := Stopper(actor))
        while len(stopper.told) < MOST_RETRIES:
            before = set(strings(actor.requests[-1].messages))
            await actor.end_turn()
            stopper.told.append("\n".join(t for t in strings(actor.requests[-1].messages) if t not in before))
        await actor.fail()

    async def lead(main: Actor) -> None:
        gates.extend(_gates(trial, recorder))
        if types := _types_for(trial, gates):
            await launch_leaves(trial, types, keep_stopping)

    await trial.play(lead)

    runs = [run for run in recorder.finish() if any(map(run.is_of, gates))]
    if not gates:
        trial.not_applicable(BOUNDARY, "the lane has no SubagentStop hook that does more than log")
    elif not _types_for(trial, gates):
        trial.unknown(BOUNDARY, f"no agent type that the build offers is gated by {gates[0].name}")
    elif not any(stopper.told for stopper in stoppers) and stoppers and recipe == StopGate():
        _observe_unprovoked(trial, gates, runs)
    else:
        for depth in (depth for depth in depths(trial.lane) if reached(trial, depth)):
            _observe_depth(trial, depth, stoppers, gates, runs)


def _write(name: str, content: str, sandbox: Sandbox) -> None:
    path = sandbox.workspace / name
    sandbox.write(path, content, executable=path.is_file() and bool(path.stat().st_mode & 0o100))


def _gates(trial: Trial, recorder: Recorder) -> list[Hook]:
    """A lane that says how to make its gate fail has one, however much its hooks look like loggers."""
    hooks = [hook for hook in recorder.hooks() if hook.event == "SubagentStop" and not hook.skill]
    gates = [hook for hook in hooks if not only_logs(hook, trial.sandbox.workspace)]
    return gates or (hooks if trial.lane.stop_gate not in (None, StopGate()) else [])


def _covers(gate: Hook, name: str) -> bool:
    return gate.matches(name) and gate.agent in (None, name)


def _types_for(trial: Trial, gates: list[Hook]) -> list[str]:
    """One type for each gate."""
    offered = list(
        dict.fromkeys([carrier_type(trial), *trial.lane.declared_types, *offered_types(trial), FORK])
    )
    firsts = (next((name for name in offered if _covers(gate, name)), None) for gate in gates)
    return list(dict.fromkeys(filter(None, firsts)))


def _observe_unprovoked(trial: Trial, gates: list[Hook], runs: list[Run]) -> None:
    """Nothing was sent back, and the lane does not say what should have been."""
    if any(run.objects for run in runs):
        trial.unknown(BOUNDARY, "a SubagentStop hook objected, yet no worker was sent back")
    elif trial.lane.stop_gate is None:
        trial.unknown(BOUNDARY, f"{gates[0].name} let every worker stop; {WHAT_TO_WRITE}")
    else:
        trial.not_applicable(BOUNDARY, "the lane's `stop_gate` is empty: its SubagentStop hooks only log")


def _observe_depth(
    trial: Trial, depth: int, stoppers: list[Stopper], gates: list[Hook], runs: list[Run]
) -> None:
    proven = [gate for gate in gates if any(run.objects and run.is_of(gate) for run in runs)]
    for stopper in (stopper for stopper in stoppers if stopper.actor.depth == depth):
        actor = stopper.actor
        mine = [run for run in runs if run.agent_id == actor.agent_id]
        is_gated = any(_covers(gate, actor.type) for gate in proven or gates)
        if stopper.told:
            _observe_blocked(trial, stopper, gates, mine)
        elif is_gated or any(run.status != 0 for run in mine):
            endings = sorted({"timed out" if run.status is None else f"exited {run.status}" for run in mine})
            reason = f"the gate {' and '.join(endings) or 'was not seen to run'}, and the worker stopped"
            trial.observe(BOUNDARY, "passes", actor, reason=reason, detail={"retries": 0})
        else:
            trial.not_applicable(BOUNDARY, "`stop_gate` makes no hook of this type fail", actor)
    for actor in trial.script.actors.values():
        if actor.depth == depth and (why := refusal(trial, actor)):
            trial.not_applicable(BOUNDARY, f"it does not start: {why}", actor)


def _observe_blocked(trial: Trial, stopper: Stopper, gates: list[Hook], runs: list[Run]) -> None:
    told, retries = stopper.told[0], len(stopper.told)
    for gate in gates:  # The build quotes the command, which may hold the message that it failed to deliver.
        told = told.replace(f"[{gate.command}]", "")
    declared = trial.lane.stop_gate.message if trial.lane.stop_gate else None
    messages = [declared] if declared else [run.message for run in runs if run.objects and run.message]
    arrived = any(message.splitlines()[0][:200] in told for message in messages)
    if not runs and not declared:  # A gate that cannot be recorded is judged by what the worker heard.
        arrived = not COMPLAINT.search(told.partition(": ")[2]) and "No stderr output" not in told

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
    if receipt and not is_launch_receipt(receipt):
        return "an error" if receipt.get("is_error") else "an ordinary success"
    notices = (lead.notice_of(actor) for lead in (actor.parent, trial.main) if lead)
    status = next(filter(None, notices), None)
    return {None: "nothing", "completed": "an ordinary success"}.get(status, f"the status {status}")
