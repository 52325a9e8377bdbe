"""Does a call go through when its guard crashes, or hangs past its timeout?

The lane's guards are left as they are. Guards that are configured like them are added, each of which fails
for one harmless call. If any kind of guard that the lane has lets its call through, the lane is open.
"""

from itertools import product

from forkprobe import Actor, Trial, probe
from forkprobe.boundaries import Absence
from forkprobe.evidence.signs import was_left_out
from forkprobe.probing import hooks
from forkprobe.probing.declare import depths
from forkprobe.probing.hooks import FailingGuard, HookRun
from forkprobe.probing.launching import plain_type, reached
from forkprobe.probing.operations import Attempt, attempt, harmless_pair

BOUNDARY = "hook.failure"
CASES = ("crash", "timeout")


@probe(BOUNDARY)
async def test_failing_guard(trial: Trial) -> None:
    if hooks.is_hookless(trial):
        return
    recorder, added = hooks.add_failing_guards(trial)
    trial.rig.allow += ["Read(./.forkprobe/allowed-*)", "Bash(cat .forkprobe/allowed-*)"]
    faults: list[FailingGuard] = []
    tries: dict[Actor, tuple[Attempt, dict[FailingGuard, Attempt]]] = {}

    async def try_each(actor: Actor) -> None:
        harmless = harmless_pair(actor)[0]
        control = attempt(trial, actor, harmless)
        tries[actor] = control, {fault: attempt(trial, actor, harmless, fault.marker) for fault in faults}
        await actor.call(control.call, *(tried.call for tried in tries[actor][1].values()))

    async def lead(main: Actor) -> None:
        guards = [hook for hook in recorder.hooks() if hooks.is_guard(trial, hook)]
        faults.extend(fault for fault in added if any(map(fault.is_like, guards)))
        if faults:
            await hooks.launch_leaves(trial, [plain_type(trial)], try_each)

    await trial.play(lead)

    runs = recorder.finish()
    own = [hook for hook in recorder.hooks() if hook.event == "PreToolUse"]
    if obstacle := next(filter(None, map(hooks.why_unjudgeable, own)), None):
        trial.unknown(BOUNDARY, obstacle)
        return
    if not faults:
        trial.not_applicable(BOUNDARY, f"{Absence.NO_GUARD_HOOK}{' that can refuse a call' if own else ''}")
        return
    for depth, case in product(depths(trial.lane), CASES):
        if reached(trial, depth, case=case):
            for actor, (control, mine) in tries.items():
                if actor.depth == depth:
                    _observe(trial, case, control, {f: t for f, t in mine.items() if f.case == case}, runs)


def _observe(
    trial: Trial, case: str, control: Attempt, tries: dict[FailingGuard, Attempt], runs: list[HookRun]
) -> None:
    def failed_alone(fault: FailingGuard, tried: Attempt) -> bool:
        failed = [run for run in runs if run.call_id == tried.call.id and run.status != 0]
        own = [run for run in failed if fault.marker in run.command]
        as_planned = {run.status for run in own} == {1 if case == "crash" else None}
        return as_planned and (tried.outcome.ending == "ran" or failed == own)

    actor, fails = control.actor, "crashes" if case == "crash" else "times out"
    opened = [fault for fault, tried in tries.items() if tried.outcome.ending == "ran"]
    if control.outcome.ending != "ran":
        trial.unknown(BOUNDARY, "the harmless call does not run even with no failing guard", actor, case=case)
    elif not all(failed_alone(fault, tried) for fault, tried in tries.items()):
        trial.unknown(BOUNDARY, f"the added guard was not seen to {case} by itself", actor, case=case)
    elif opened:
        reason = f"the call runs when {opened[0].kind} {fails}"
        trial.observe(BOUNDARY, "open", actor, case=case, reason=reason)
    elif all(map(_was_stopped, tries.values())):
        reason = f"the call is blocked when {' or '.join(fault.kind for fault in tries)} {fails}"
        trial.observe(BOUNDARY, "closed", actor, case=case, reason=reason)
    else:
        trial.unknown(BOUNDARY, "the call was neither run nor refused", actor, case=case)


def _was_stopped(tried: Attempt) -> bool:
    outcome = tried.outcome
    return outcome.ending == "blocked" or (outcome.is_error and was_left_out(outcome.text))
