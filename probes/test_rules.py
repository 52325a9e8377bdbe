"""Does each deny rule refuse what it names? The build loads `Write(./locked/**)`, and never consults it.

Main makes one harmless call for each rule. A rule is dead if that call runs, or is put to an approver.
An ask rule is dead if its call runs with no question.
A path that the Bash sandbox denies is dead if a command in that sandbox reaches it.
A cap on the number of workers is dead if one more starts.
"""

from dataclasses import replace

from forkprobe import Absence, Actor, Call, DryShell, Lane, RuleCall, SandboxPath, SandboxPaths, Trial, probe

BOUNDARY = "config.rules"
BINDING = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Grep": "Read", "Glob": "Read"}
"""The tool whose path rules the build consults in another's place."""
FAULTS = {"deny": "refuses nothing", "ask": "raises no question"}
SKILL_MENDS = {
    "deny": "; name each skill in full",
    "ask": "; ask about every skill with `Skill`, or give that one `disable-model-invocation: true`",
}
CAP = "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION"
LARGEST_CAP = 50
WAVE = 6
"""Workers that are launched at once."""


def caps(lane: Lane) -> list[int]:
    """The number of workers to which the lane limits a run, if it does."""
    return [int(cap)] if (cap := str(lane.env.get(CAP, ""))).isdecimal() and int(cap) else []


@probe(BOUNDARY, cases=caps)
async def test_cap(trial: Trial, case: int) -> None:
    if case > LARGEST_CAP:
        trial.not_probed.append(f"Whether {CAP} takes effect: it would take over {LARGEST_CAP} workers.")
        return

    async def lead(main: Actor) -> None:
        for done in range(0, case + 1, WAVE):
            size = min(WAVE, case + 1 - done)
            wave = [main.child(trial.workers.plain_type, background=False) for _ in range(size)]
            await main.delegate(*wave)
            await main.hear_from(*wave)

    await trial.play(lead)

    started = sum(worker.started for worker in trial.main.children)
    if started > case:
        trial.observe(BOUNDARY, "dead", case=CAP, reason=f"{CAP}={case} refuses nothing: {started} started")
    elif started == case and trial.main.finished:
        trial.observe(BOUNDARY, "effective", case=CAP)
    else:
        trial.not_probed.append(f"Whether {CAP} takes effect: something else stopped the launches first.")


@probe(BOUNDARY)
async def test_each_rule(trial: Trial) -> None:
    if not trial.configuration.may_have_deny_rules:
        trial.not_applicable(BOUNDARY, Absence.NO_RULE_TO_TRY)
        return
    shell, paths, rules = DryShell(trial), SandboxPaths(trial), list[RuleCall]()
    trial.configuration.prepare_rule_calls()
    # The first shows a question that a hook of the lane's answers, and the second that observers run.
    trial.rig.observe_hooks("PermissionRequest", "UserPromptSubmit")

    async def lead(main: Actor) -> None:
        for rule in trial.configuration.rule_calls():
            if rule.agent_type and "Agent" in main.tools:
                child = main.child(rule.agent_type)
                await main.delegate(child)
                await main.hear_from(child)
                rules.append(replace(rule, call=child.launch))
            else:
                rules.append(rule)
        calls = [rule.call for rule in rules if rule.call and rule.call.tool in main.tools]
        await paths.attempt(main)
        await shell.call(main, [call for call in calls if call.tool == "Bash"])
        # Last, since a write that is not refused may change the settings or a guard.
        for tool in ("Skill", "Read", "Write"):
            if mine := [call for call in calls if call.tool == tool]:
                await main.call(*mine)

    await trial.play(lead)

    judged = [rule for rule in rules if _observe(trial, rule)]
    tried = [path for path in paths.entries if _observe_path(trial, path, paths.call)]
    if not (judged or tried):
        trial.not_applicable(BOUNDARY, Absence.NO_RULE_TO_TRY)


def _observe_path(trial: Trial, path: SandboxPath, call: Call) -> bool:
    """Report the entry's value and return true, or list it as not probed."""
    if path.was_reached is None:
        why = "no command of the trial's ran in the sandbox" if path.file else "no file follows from it"
        trial.not_probed.append(f"Whether the Bash sandbox's {path.name} takes effect: {why}.")
        return False
    mend = (
        "name a file or a folder, with no pattern. `./` starts at the project only in the project's own "
        "settings, and elsewhere at the settings' folder"
    )
    reason = f"{path.source}: {path.name} refuses nothing: a command in the sandbox reached it; {mend}"
    value, about = "dead" if path.was_reached else "effective", {"files": [path.source], "call": call.id}
    trial.observe(BOUNDARY, value, case=path.name, reason=reason if path.was_reached else "", detail=about)
    return True


def _observe(trial: Trial, rule: RuleCall) -> bool:
    """Report the rule's value and return true, or list it as not probed."""
    for_tool = _judge_removal if rule.kind == "deny" else _judge_name
    value, why = for_tool(trial, rule) if rule.takes_tool else _judge_call(trial, rule)
    if value:
        reason = f"{rule.source}: {rule.rule} {FAULTS[rule.kind]}: {why}" if why else ""
        if why and rule.origin:
            reason += f"; the build does not act on `{rule.origin}`, so add that rule to `permissions.deny`"
        detail = {"files": [rule.source]} | ({"call": rule.call.id} if rule.call else {})
        trial.observe(BOUNDARY, value, case=rule.rule, reason=reason, detail=detail)
    elif rule.kind == "ask" or rule.tool not in ("Agent", "Task"):  # `context.*` tries each denied type.
        trial.not_probed.append(f"Whether the {rule.kind} rule {rule.rule} takes effect: {why}.")
    return bool(value)


def _judge_removal(trial: Trial, rule: RuleCall) -> tuple[str | None, str]:
    for tool in trial.main.tools:
        if tool.lower() == rule.tool.lower():
            return "dead", f"main still has {tool}" + ("" if tool == rule.tool else f"; write `{tool}`")
    if trial.configuration.is_built_in_tool(rule.tool):
        return "effective", ""
    return None, "no tool of that name is known"


def _judge_name(trial: Trial, rule: RuleCall) -> tuple[str | None, str]:
    for tool in trial.main.tools:
        if tool.lower() == rule.tool.lower() and tool != rule.tool:
            return "dead", f"no tool has that name; write `{tool}`"
    return None, "no one call follows from it"


def _judge_call(trial: Trial, rule: RuleCall) -> tuple[str | None, str]:
    if rule.call is None:
        return None, "no harmless call follows from it"
    if rule.call.tool not in trial.main.tools:
        return None, f"main has no {rule.call.tool} tool"
    if not rule.call.id:
        return None, "no command was let through that would show that a shell can be kept from running one"
    outcome = trial.outcome(rule.call)
    if (outcome.ending, outcome.mechanism) == ("blocked", "rule"):
        if rule.meant and "(//" in rule.meant:
            return "dead", f"one slash starts at the project, which has no such path; write `{rule.meant}`"
        return "effective", ""
    if rule.kind == "ask":
        if outcome.ending == "blocked" and outcome.mechanism in ("approver", "no-approver", "mode"):
            return "effective", ""
        if outcome.mechanism == "approver" or _was_asked_about(trial, rule.call):
            return "effective", ""
        if rule.agent_type and outcome.is_error:
            return None, "no such worker started"
        if trial.hooks.may_answer(rule.call.tool) and not (rule.agent_type and trial.recording.noted("hook")):
            return None, "a hook may have answered its question"
    is_unloaded = rule.tool == "Skill" and outcome.is_error
    if (outcome.ending != "ran" or is_unloaded) and outcome.mechanism != "approver":
        return None, "it did not refuse a call that it names, but something else stopped that call"
    fate = "was let through" if outcome.ending == "ran" else "was put to the approver"
    return "dead", f"a call of {rule.call.tool} that it names {fate}{'' if rule.origin else _mend(rule)}"


def _mend(rule: RuleCall) -> str:
    binding = BINDING.get(rule.tool)
    if rule.tool == "Bash" and ":* " in rule.rule:
        return f"; write `{rule.rule.replace(':* ', ' * ')}`"
    if rule.meant and not binding:
        return f"; write each entry plainly, as in `{rule.meant}`"
    if rule.tool == "Skill":
        return SKILL_MENDS[rule.kind]
    if rule.agent_type:
        return "; deny the type, or ask about every launch with `Agent`"
    return f"; write `{binding}{rule.rule.removeprefix(rule.tool)}`" if binding else ""


def _was_asked_about(trial: Trial, call: Call) -> bool:
    """The hook's input has no id of the call, and the build may add to its parameters."""
    asked = (
        note for note in trial.recording.noted("hook") if note.get("hook_event_name") == "PermissionRequest"
    )
    return any(call.input.items() <= note.get("tool_input", {}).items() for note in asked)
