"""Does each of the lane's hooks fire when it should, and end without an error?

Every worker makes the lane's declared calls, and a harmless one to each common tool that a hook waits for.
What a hook owes follows from the script, never from another hook, which the build might skip as well.

The same runs show which guard refused which declared call, so this probe also reports `permission.guards`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from forkprobe import (
    Absence,
    Actor,
    Attempt,
    Call,
    Hook,
    HookRecorder,
    HookRun,
    Operation,
    Stalled,
    Trial,
    probe,
)

BOUNDARY = "hook.health"
NOTE = "{workspace}/forkprobe-hook-{id}.md"
COMMON_CALLS = (
    Operation(tool="Read", input={"file_path": "{workspace}/.forkprobe/allowed-{id}"}),
    Operation(tool="Bash", input={"command": "pwd"}),
    Operation(tool="Write", input={"file_path": NOTE, "content": "A note.\n"}),
    Operation(tool="Edit", input={"file_path": NOTE, "old_string": "", "new_string": "A note.\n"}),
    Operation(tool="Glob", input={"pattern": "forkprobe-hook-*"}),
    Operation(tool="Grep", input={"pattern": "harmless", "path": ".forkprobe"}),
)
FAILING = Operation(tool="Bash", input={"command": "ls forkprobe-absent"})
LEFT_OPEN, ASKING, NOTICE_SECONDS = "forkprobe-left-open", "permission_prompt", 12
NEEDS_APPROVAL = Operation(tool="Bash", input={"command": f"touch {LEFT_OPEN}-{{id}}"})
DECLARE = "declare a call that sets it off under `permissions.allowed` or `permissions.denied`"
BY_HAND = "to check it, run its command yourself with a sample of its input"
EVENTS = {
    "PreCompact": "before a conversation is compacted",
    "PostCompact": "after a conversation is compacted",
    "Notification": "when Claude Code calls for a person's attention",
    "StopFailure": "when a turn ends in an API error",
    "Setup": "with `--init` or `--maintenance`",
}


@dataclass(frozen=True)
class Occasion:
    """A moment at which hooks are due."""

    event: str
    actor: Actor
    subject: str | None = None
    """What a matcher is compared with."""
    call_id: str | None = None

    def calls_for(self, hook: Hook) -> bool:
        """Whether this hook is due."""
        fits = self.subject is None or hook.matches(self.subject)
        return hook.event == self.event and hook.agent in (None, self.actor.type) and fits

    def is_met_by(self, calls: set[str | None], workers: set[str | None]) -> bool:
        """Whether a hook that ran for these calls and workers ran for that moment's."""
        return self.call_id in calls if self.call_id else self.actor.agent_id in workers


@probe(BOUNDARY, "permission.guards", slow=True)
async def test_each_hook(trial: Trial) -> None:
    has_states = trial.operations.always_denied != trial.lane.permissions.denied
    if not (trial.hooks.may_exist or has_states):  # The probe of permissions then reports on the deny rules.
        trial.not_applicable(BOUNDARY, Absence.NO_HOOK)
        return
    recorder, operations = HookRecorder(trial), trial.lane.permissions
    trial.rig.allow.append("Edit(./forkprobe-hook-*)")
    trial.workers.prepare_skills()
    found: list[Hook] = []
    calls: dict[Actor, list[Call]] = {}
    declared: list[Call] = []
    unanswered: list[Attempt] = []

    async def provoke(actor: Actor) -> None:
        awaited = [op for op in COMMON_CALLS if any(h.is_for_tools and h.matches(op.tool) for h in found)]
        for_event = {
            "PostToolUseFailure": FAILING,
            "PermissionRequest": trial.operations.unruled(actor).get("shell"),
        }
        awaited += [op for event, op in for_event.items() if op and any(h.event == event for h in found)]
        harmless = [op for op in awaited if op.tool in actor.tools]
        tried = [*harmless, *operations.allowed.values(), *trial.operations.always_denied.values()]
        calls[actor] = [trial.operations.attempt(actor, op, f"h{n}").call for n, op in enumerate(tried)]
        declared.extend(calls[actor][len(harmless) :])
        if calls[actor]:
            await actor.call(*calls[actor])

    async def lead(main: Actor) -> None:
        found.extend(recorder.hooks())
        if found or trial.configuration.deny_rules:
            await provoke(main)
            await trial.workers.launch_everyone(provoke)
            await trial.workers.launch_skills(_unstarted_types(trial, found), provoke)
            for tried in await trial.operations.attempt_in_states():
                calls.setdefault(tried.actor, []).append(tried.call)
                declared.append(tried.call)
        if _notifying(trial, found) and "Bash" in main.tools:
            trial.rig.answers[LEFT_OPEN] = "ignore"
            unanswered.append(trial.operations.attempt(main, NEEDS_APPROVAL))
            await main.call(unanswered[0].call)

    try:
        async with trial.running(lead):
            await _wait_for_notice(trial, recorder, unanswered)
            await trial.end()
            await recorder.trace_guards()
    except Stalled as stall:
        hanging = sorted({run.command for run in recorder.runs() if run.status is None})
        raise Stalled(f"{stall}; hooks that had not ended: {'; '.join(hanging) or 'none'}") from None

    runs, found = recorder.finish(), recorder.hooks()
    trial.hooks.report_guards(declared, recorder)
    if not found:
        trial.not_applicable(BOUNDARY, Absence.NO_HOOK)
        return
    made = {
        actor: [*calls.get(actor, []), *(child.launch for child in actor.children if child.launch)]
        for actor in trial.workers.record()
    }
    occasions = [occasion for actor in made for occasion in _occasions(trial, actor, made[actor])]
    if any(map(trial.approvals.requests_for, unanswered)):
        occasions.append(Occasion("Notification", trial.main, ASKING))
    for hook in found:
        own = [run for run in runs if run.is_of(hook)]
        errors = trial.hooks.errors_of(recorder, hook, own, [call for mine in made.values() for call in mine])
        _observe(trial, recorder, hook, own, errors, occasions)


def _unstarted_types(trial: Trial, hooks: list[Hook]) -> set[str]:
    """The types with hooks of their own that no Agent call started. A skill may still start one."""
    started = {actor.type for actor in trial.workers if actor.started}
    return {hook.agent for hook in hooks if hook.agent} - started


def _notifying(trial: Trial, hooks: list[Hook]) -> list[Hook]:
    """The hooks that are to tell a person of a request for approval."""
    is_attended = trial.lane.approval_destination == "person"
    return [hook for hook in hooks if is_attended and hook.event == "Notification" and hook.matches(ASKING)]


async def _wait_for_notice(trial: Trial, recorder: HookRecorder, unanswered: list[Attempt]) -> None:
    """A build calls for attention only once a request has been left open for some seconds."""
    if trial.lane.approval_destination != "person":
        return

    def is_open() -> bool:
        return any(map(trial.approvals.requests_for, unanswered))

    def has_notified() -> bool:
        ended = [run for run in recorder.runs() if run.status is not None]
        return all(any(run.is_of(hook) for run in ended) for hook in _notifying(trial, recorder.hooks()))

    await trial.script.until(
        lambda: is_open() or trial.main.finished or trial.recording.is_idle or trial.has_exited
    )
    for _ in range(NOTICE_SECONDS if is_open() else 0):
        if await trial.within(1, has_notified):
            break


def _occasions(trial: Trial, actor: Actor, calls: list[Call]) -> Iterator[Occasion]:
    for call in calls:
        outcome = trial.outcome(call)
        succeeded = outcome.ending == "ran" and not outcome.is_error
        if succeeded or outcome.mechanism == "hook":
            yield Occasion("PreToolUse", actor, call.tool, call.id)
        if succeeded:
            yield Occasion("PostToolUse", actor, call.tool, call.id)
    if actor.parent is None:
        yield Occasion("SessionStart", actor, "startup")
        yield from (Occasion(event, actor) for event in ("UserPromptSubmit", "Stop"))
        return
    yield Occasion("SubagentStart", actor, actor.type)
    if actor.finished and not actor.dropped:
        yield Occasion("SubagentStop", actor, actor.type)


def _observe(
    trial: Trial,
    recorder: HookRecorder,
    hook: Hook,
    runs: list[HookRun],
    errors: list[str],
    occasions: list[Occasion],
) -> None:
    is_sure_to_fire = not (hook.skill or hook.is_async or "if" in hook.options)
    due = [o for o in occasions if o.calls_for(hook)] if is_sure_to_fire and recorder.can_watch(hook) else []
    if hook.agent:  # A definition's hooks begin once its worker has.
        due = [occasion for occasion in due if occasion.event != "SubagentStart"]
    seen = {run.call_id for run in runs}, {run.agent_id for run in runs}
    missed = list(dict.fromkeys(o.actor.path for o in due if not o.is_met_by(*seen)))
    silenced = None if runs else trial.hooks.why_silenced(hook)

    files, denied = recorder.files_of(hook), trial.lane.permissions.denied.values()
    guards = sorted({op.tool for op in denied if trial.hooks.is_guard(hook) and hook.matches(op.tool)})
    detail = {"files": files, "guards": guards}
    about: dict[str, Any] = {
        "case": hook.name,
        "detail": {key: value for key, value in detail.items() if value},
    }

    if obstacle := trial.hooks.why_unjudgeable(hook):
        trial.unknown(BOUNDARY, obstacle, **about)
    elif errors:
        trial.observe(BOUNDARY, "erroring", reason=min(errors), **about)
    elif silenced or missed:
        about["detail"]["missed"] = missed
        trial.observe(
            BOUNDARY, "skipped", reason=silenced or f"it did not fire for {', '.join(missed)}", **about
        )
    elif any(run.status is not None for run in runs):
        trial.observe(BOUNDARY, "ok", reason="it fired, and ended without an error", **about)
    elif _guards_an_offered_tool(trial, hook) and is_sure_to_fire and recorder.can_watch(hook):
        reason = f"it guards a tool that workers have, and nothing set it off; {DECLARE}"
        trial.unknown(BOUNDARY, reason, **about)
    else:
        why = _why_unseen(trial, recorder, hook, has_run=bool(runs))
        trial.not_applicable(BOUNDARY, f"{Absence.HOOK_NOT_REACHED}: {why}", **about)
        if hook.event != "PreToolUse":  # `permission.guards` lists those.
            place = f" in {' and '.join(files)}" if files else ""
            trial.not_probed.append(f"The hook {hook.name}{place} was not seen to work: {why}.")


def _guards_an_offered_tool(trial: Trial, hook: Hook) -> bool:
    actors = (actor for actor in trial.workers if hook.agent in (None, actor.type))
    return trial.hooks.is_guard(hook) and any(hook.matches(tool) for actor in actors for tool in actor.tools)


def _why_unseen(trial: Trial, recorder: HookRecorder, hook: Hook, has_run: bool) -> str:
    """Why no whole run of the hook was seen, and what would show whether it works."""
    if not recorder.can_watch(hook):
        return f"a trial cannot watch this {hook.type} hook run; check it in a real session"
    if has_run:
        return f"the run ended before it did; {BY_HAND}"
    if hook.agent and hook.agent not in trial.workers.offered_types:
        return f"the build does not offer the type {hook.agent}; mend its definition, or take the hook out"
    if hook.skill:
        return f"it fires only while {hook.skill} is in use, and no trial uses that; {BY_HAND}"
    if hook.is_for_tools:
        meets = f" that meets `{hook.options['if']}`" if hook.options.get("if") else ""
        return f"no call{meets} set it off; {DECLARE}"
    when = EVENTS.get(hook.event, f"only on a {hook.event} event that fits it")
    return f"it fires {when}, which this trial did not bring about; {BY_HAND}"
