"""Reports `permission.guards`: whether each guard hook, and the deny rules, were seen to refuse a call.

The build names only the mechanism of a refusal. So a hook is judged by what it answered itself.
"""

from collections.abc import Iterator, Sequence

from forkprobe.boundaries import Absence
from forkprobe.lane.config.agents import inline_servers
from forkprobe.lane.config.reading import objects_in
from forkprobe.lane.config.settings import Hook
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import (
    deny_rules,
    rules_against_worktrees,
    rules_meeting,
    rules_refusing,
)
from forkprobe.probing.hooks.answers import HookAnswers
from forkprobe.probing.hooks.code import (
    is_listed_as_logger,
    named_as_loggers,
    names_tool,
    spells_out_a_denial,
)
from forkprobe.probing.hooks.common import is_guard, logging_entries, traced_hooks
from forkprobe.probing.hooks.doubts import (
    doubt_about_a_gate,
    doubt_about_files,
    doubt_about_parts,
    doubt_about_surroundings,
)
from forkprobe.probing.hooks.hidden_gaps import doubt_about_gaps
from forkprobe.probing.hooks.matchers import SOMETIMES_OFFERED, is_for_server, why_dead
from forkprobe.probing.hooks.recorder import HookRecorder
from forkprobe.probing.launching import BUILT_IN_TYPES, offered_types, refusal

BOUNDARY = "permission.guards"
_LAUNCH_TOOLS = {"Agent", "Task"}
_WORKING_TOOLS = {"Bash", "PowerShell", "Read", "Write", "Edit", "NotebookEdit", "WebFetch"}
_MEND_HOOK = (
    "declare under `permissions.denied` a call that the hook refuses, correct the hook if one is declared, "
    "or list it in `logging_hooks` if it never refuses one"
)


def observe_each_guard(
    trial: TrialCore, declared: Sequence[Call], recorder: HookRecorder | None = None
) -> None:
    """Report `permission.guards` from the workers' tries at the lane's declared operations.

    With no recorder, a hook gets credit only for a refusal that no other hook can have made.
    """
    answers, rules = HookAnswers(trial, recorder), list(_rules_within_reach(trial))
    launches = [actor.launch for actor in trial.script.actors.values() if actor.launch]
    by_rule = {call: rules_refusing(trial, rules, call) for call in [*declared, *launches]}
    met = {*_removed_tools(trial, rules), *(rule for refusing in by_rule.values() for rule in refusing)}
    if not trial.has_further:  # The trial that has them asks for a worktree, and probes one that starts.
        met |= rules_against_worktrees(trial, rules)
    unmet = [rule for rule in rules if rule not in met]
    trial.not_probed += [f"The deny rule {rule} refused no call: no operation meets it." for rule in unmet]

    guards = list(_guards_within_reach(trial, answers.hooks))
    idle = [
        guard
        for guard in guards
        if not any(answers.was_refused_by(guard, call) for call in _telling(trial, guard, declared, launches))
    ]

    problems = [*_untrue_entries(trial, answers)]
    problems += [f"{hook.name} {answers.why_idle(hook, declared)}; {_MEND_HOOK}" for hook in idle]
    problems += filter(None, (doubt_about_gaps(trial, answers, hook, declared) for hook in guards))
    has_refusal = any(
        by_rule[call] or any(answers.was_refused_by(guard, call) for guard in guards)
        for call in declared
        if call.tool not in _LAUNCH_TOOLS
    )
    if unmet and not has_refusal:
        mend = "declare under `permissions.denied` a call that one of the deny rules refuses"
        problems.append(f"no declared operation meets the lane's deny rules ({'; '.join(unmet)}); {mend}")

    detail = {"never_exercised": [*unmet, *(hook.name for hook in idle)]}
    if problems:
        trial.unknown(BOUNDARY, ". Also, ".join(problems), detail=detail)
    elif rules or guards:
        reason = f"never exercised: {'; '.join(unmet)}" if unmet else "each one refused a call"
        trial.observe(BOUNDARY, "exercised", reason=reason, detail=detail)
    else:
        has_others = deny_rules(trial) or any(hook.event == "PreToolUse" for hook in answers.hooks)
        trial.not_applicable(BOUNDARY, f"{Absence.NO_GUARD}{' that can refuse a call' if has_others else ''}")
    others = (hook for hook in traced_hooks(trial, answers.hooks) if not is_guard(trial, hook))
    doubted = []
    for hook in (*guards, *others):
        replays = recorder.replays_of(hook) if recorder else []
        if hook in guards or answers.has_denied_a_request(hook):
            refused = [call for call in declared if answers.was_refused_by(hook, call)]
            is_backed = refused and all(rules_meeting(trial, rules, call) for call in refused)
            on_a_runner = recorder.doubts_on_a_runner.get(hook) if recorder else None
            doubt = None if is_backed else doubt_about_surroundings(trial, hook, replays) or on_a_runner
            runs = answers.runs if hook in guards else answers.requests
            doubt = doubt or (None if hook in idle else doubt_about_parts(trial, hook, runs, replays))
        else:
            doubt = doubt_about_files(trial, hook, replays) or doubt_about_a_gate(trial, hook, replays)
        if further := recorder and recorder.further_replays.get(hook):
            doubt = doubt or doubt_about_files(trial, hook, further)
        if recorder:
            doubt = doubt or recorder.lost_failures.get(hook)
        if doubt:
            doubted.append(hook)
            trial.unknown(BOUNDARY, doubt, case=hook.name)
    _observe_request_hooks(trial, answers)
    for hook in answers.hooks:
        if logging_entries(trial, hook) and not answers.has_refused(hook) and hook not in doubted:
            trial.not_applicable(BOUNDARY, Absence.HOOK_ONLY_LOGS, case=hook.name)


def _rules_within_reach(trial: TrialCore) -> Iterator[str]:
    """The deny rules, less each for an agent type that was tried and that this build does not have."""
    absent = {
        f"{tool}({actor.type})"
        for actor in trial.main.children
        if actor.launch
        and not actor.way
        and refusal(trial, actor)
        and trial.outcome(actor.launch).ending != "blocked"
        for tool in _LAUNCH_TOOLS
    }
    tried = {*offered_types(trial), *(actor.type for actor in trial.main.children)}
    unlisted = {f"{tool}({name})" for name in {*BUILT_IN_TYPES} - tried for tool in _LAUNCH_TOOLS}
    for rule in deny_rules(trial):
        if rule in absent:
            trial.not_probed.append(f"The deny rule {rule} refused no call: the build has no such type.")
        elif rule in unlisted:
            trial.not_probed.append(f"The deny rule {rule} refused no call: that type is not on offer.")
        else:
            yield rule


def _removed_tools(trial: TrialCore, rules: list[str]) -> set[str]:
    """The rules that are the bare name of a built-in tool which no worker was offered. They need no call."""
    offered = {tool for actor in trial.script.actors.values() for tool in actor.tools}
    offered |= {*trial.recording.init.get("tools", [])}
    return {rule for rule in rules if rule in SOMETIMES_OFFERED} - offered - _LAUNCH_TOOLS


def _guards_within_reach(trial: TrialCore, hooks: list[Hook]) -> Iterator[Hook]:
    """The hooks that must be seen to refuse a call. The trial lists the others as not probed."""
    for hook in (hook for hook in hooks if hook.event == "PreToolUse"):
        if why := _why_excused(trial, hook):
            trial.not_probed.append(f"The hook {hook.name} was not made to refuse a call: {why}.")
        else:
            yield hook


def _observe_request_hooks(trial: TrialCore, answers: HookAnswers) -> None:
    """Report each PermissionRequest hook that denied nothing: as unknown, if its code is meant to deny."""
    for hook in (hook for hook in answers.hooks if hook.event == "PermissionRequest"):
        if not answers.is_watched(hook) or answers.has_denied_a_request(hook):
            continue
        is_listed = is_listed_as_logger(trial, hook)
        if spells_out_a_denial(trial, hook) and not (is_listed or _why_excused(trial, hook)):
            only_way = "there only `behavior: deny` does, and exit 2 does not"
            reason = f"{hook.name} can deny a call, and denied none ({only_way}); {_MEND_HOOK}"
            trial.unknown(BOUNDARY, reason, case=hook.name)
        else:
            trial.not_probed.append(f"The hook {hook.name} was not seen to deny a call.")


def _why_excused(trial: TrialCore, hook: Hook) -> str | None:
    if logging_entries(trial, hook):
        return Absence.HOOK_ONLY_LOGS
    if hook.is_async:
        return "the build does not wait for its answer"
    if hook.skill:
        return f"it fires only while {hook.skill} is in use"
    actors = [actor for actor in trial.script.actors.values() if hook.agent in (None, actor.type)]
    if all(refusal(trial, actor) for actor in actors):
        return f"no worker of the type {hook.agent} starts"
    # A misspelt matcher, a server that did not start and a worker that did not, all leave it no tool too.
    is_in_doubt = why_dead(hook, (), ()) or (is_for_server(hook) and _has_servers(trial))
    if not _tools_for(trial, hook) and not is_in_doubt and any(actor.started for actor in actors):
        return "no worker has a tool that it matches"
    return None


def _has_servers(trial: TrialCore) -> bool:
    of_session = objects_in(trial.recording.init.get("mcp_servers", [{}]))
    return bool(of_session or inline_servers(trial.sandbox.root, trial.recording.arguments))


def _tools_for(trial: TrialCore, hook: Hook) -> set[str]:
    """The tools that a hook matches, among those of the workers that it fires for."""
    actors = [actor for actor in trial.script.actors.values() if hook.agent in (None, actor.type)]
    deferred = [] if hook.agent else trial.recording.init.get("tools", [])
    return set(filter(hook.matches, [*deferred, *(tool for actor in actors for tool in actor.tools)]))


def _telling(trial: TrialCore, hook: Hook, declared: Sequence[Call], launches: list[Call]) -> list[Call]:
    """The calls whose refusal shows that a guard works. A launch says nothing of its other tools."""
    if _tools_for(trial, hook) <= _LAUNCH_TOOLS:
        return [*declared, *launches]
    is_for_others = _checks_other_tools(trial, hook)
    return [call for call in declared if not (is_for_others and call.tool in _LAUNCH_TOOLS)]


def _checks_other_tools(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's matcher, or its code, names a tool of its own that launches nothing."""
    tools = _tools_for(trial, hook) & _WORKING_TOOLS
    return any(tool in hook.matcher or names_tool(trial, hook, tool) for tool in tools)


def _untrue_entries(trial: TrialCore, answers: HookAnswers) -> Iterator[str]:
    """What is wrong with the lane's `logging_hooks`."""
    hooks = [hook for hook in answers.hooks if hook.event == "PreToolUse"]
    answering = [hook for hook in answers.hooks if hook.event in ("PermissionRequest", "SubagentStop")]
    for entry in trial.lane.logging_hooks:
        named = [hook for hook in hooks if entry in logging_entries(trial, hook)]
        is_run = any(entry.strip() and entry in hook.command for hook in (*hooks, *answering))
        if not (named or is_run or named_as_loggers(answers.scripts, [entry])):
            commands = "; ".join(dict.fromkeys(hook.command for hook in (*hooks, *answering))) or "none"
            yield f"`logging_hooks` lists `{entry}`, which is in no guard's or gate's command ({commands})"
        commands_named = list(dict.fromkeys(hook.command for hook in named))
        if len(commands_named) > 1 and not {*commands_named} <= {*trial.lane.logging_hooks}:
            yield f"`logging_hooks` lists `{entry}`, which fits {' and '.join(commands_named)}; name each"
        for hook in filter(answers.has_refused, named):
            yield f"`logging_hooks` lists `{entry}`, yet {hook.name} refused a call; take the entry out"
