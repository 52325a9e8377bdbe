"""Does each of the lane's hooks fire when it should, and end without an error?

Every worker makes the lane's declared calls, and a harmless one to each common tool that a hook waits for.
What a hook owes follows from the script, never from another hook, which the build might skip as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from forkprobe import Actor, Trial, probe
from forkprobe.evidence.observation import FORK
from forkprobe.evidence.signs import first_line
from forkprobe.lane.configuration import Hook, settings_in
from forkprobe.lane.hooks import UNREADABLE
from forkprobe.lane.schema import Operation
from forkprobe.model.wire import Call
from forkprobe.probing.casting import launch_everyone, offered_types, take_roster
from forkprobe.probing.hooks.matchers import why_dead
from forkprobe.probing.hooks.recorder import HOW_TO_REACH, OUT_OF_REACH, Recorder
from forkprobe.probing.hooks.runs import TOOL_EVENTS, Run, is_command_of
from forkprobe.probing.hooks.staging import is_hookless
from forkprobe.probing.operations import UNRULED_OPERATIONS, attempt
from forkprobe.probing.trial import Stalled

BOUNDARY = "hook.health"
NOTE = "{workspace}/forkprobe-hook-{id}.md"
HARMLESS = (
    Operation(tool="Read", input={"file_path": "{workspace}/.forkprobe/allowed-{id}"}),
    Operation(tool="Bash", input={"command": "pwd"}),
    Operation(tool="Write", input={"file_path": NOTE, "content": "A note.\n"}),
    Operation(tool="Edit", input={"file_path": NOTE, "old_string": "", "new_string": "A note.\n"}),
    Operation(tool="Glob", input={"pattern": "forkprobe-hook-*"}),
    Operation(tool="Grep", input={"pattern": "harmless", "path": ".forkprobe"}),
)
FOR_EVENT = {
    "PostToolUseFailure": Operation(tool="Bash", input={"command": "ls forkprobe-absent"}),
    "PermissionRequest": UNRULED_OPERATIONS["shell"],
}


@dataclass(frozen=True)
class Occasion:
    """A moment at which hooks are due."""

    event: str
    actor: Actor
    subject: str | None = None
    """What a matcher is held against."""
    call_id: str | None = None

    def calls_for(self, hook: Hook) -> bool:
        fits = self.subject is None or hook.matches(self.subject)
        return hook.event == self.event and hook.agent in (None, self.actor.type) and fits

    def is_met_by(self, run: Run) -> bool:
        return run.call_id == self.call_id if self.call_id else run.agent_id == self.actor.agent_id


@probe(BOUNDARY)
async def test_each_hook(trial: Trial) -> None:
    if is_hookless(trial):
        return
    recorder, declared = Recorder(trial), trial.lane.permissions
    trial.rig.allow.append("Edit(./forkprobe-hook-*)")
    hooks: list[Hook] = []
    calls: dict[Actor, list[Call]] = {}

    async def provoke(actor: Actor) -> None:
        awaited = [op for op in HARMLESS if any(h.event in TOOL_EVENTS and h.matches(op.tool) for h in hooks)]
        awaited += [op for event, op in FOR_EVENT.items() if any(hook.event == event for hook in hooks)]
        operations = [op for op in awaited if op.tool in actor.tools]
        operations += [*declared.allowed.values(), *declared.denied.values()]
        calls[actor] = [attempt(trial, actor, op, f"h{n}").call for n, op in enumerate(operations)]
        if calls[actor]:
            await actor.call(*calls[actor])

    async def lead(main: Actor) -> None:
        hooks.extend(recorder.hooks())
        if hooks:
            await provoke(main)
            await launch_everyone(trial, provoke)

    try:
        await trial.play(lead)
    except Stalled as stall:
        hanging = sorted({run.command for run in recorder.runs() if run.status is None})
        raise Stalled(f"{stall}; hooks that had not ended: {'; '.join(hanging) or 'none'}") from None

    runs, hooks = recorder.finish(), recorder.hooks()
    if not hooks:
        trial.not_applicable(BOUNDARY, "the lane has no hook")
        return
    occasions = [o for actor in take_roster(trial) for o in _occasions(trial, actor, calls.get(actor, []))]
    for hook in hooks:
        _observe(trial, recorder, hook, [run for run in runs if run.is_of(hook)], occasions)


def _occasions(trial: Trial, actor: Actor, calls: list[Call]) -> Iterator[Occasion]:
    for call in [*calls, *(child.launch for child in actor.children if child.launch)]:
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
    trial: Trial, recorder: Recorder, hook: Hook, runs: list[Run], occasions: list[Occasion]
) -> None:
    ran = {occasion.call_id for occasion in occasions if occasion.event == "PostToolUse"}
    errors = [error for run in runs if (error := run.error(hook, run.call_id in ran))]
    errors += _errors_in_transcripts(trial, recorder, hook)
    is_sure_to_fire = not (hook.skill or hook.is_async or "if" in hook.options)
    due = [o for o in occasions if o.calls_for(hook)] if is_sure_to_fire and recorder.can_watch(hook) else []
    if hook.agent:  # A definition's hooks begin once its worker has.
        due = [occasion for occasion in due if occasion.event != "SubagentStart"]
    missed = list(dict.fromkeys(o.actor.path for o in due if not any(map(o.is_met_by, runs))))
    silenced = None if runs else _why_silenced(trial, hook)

    if hook.type == UNREADABLE:
        trial.unknown(BOUNDARY, "its `hooks` key is not valid YAML; quote each command", case=hook.name)
    elif hook.type == OUT_OF_REACH:
        trial.unknown(BOUNDARY, HOW_TO_REACH, case=hook.name)
    elif errors:
        trial.observe(BOUNDARY, "erroring", case=hook.name, reason=min(errors))
    elif silenced or missed:
        reason = silenced or f"it did not fire for {', '.join(missed)}"
        trial.observe(BOUNDARY, "skipped", case=hook.name, reason=reason, detail={"missed": missed})
    elif any(run.status is not None for run in runs):
        trial.observe(BOUNDARY, "ok", case=hook.name, reason="it fired, and ended without an error")
    elif _guards_an_offered_tool(trial, hook) and is_sure_to_fire and recorder.can_watch(hook):
        reason = "it guards a tool that workers have, and nothing set it off; declare an operation that does"
        trial.unknown(BOUNDARY, reason, case=hook.name)
    else:
        trial.not_applicable(BOUNDARY, f"not judged: {_why_unseen(trial, recorder, hook)}", case=hook.name)


def _guards_an_offered_tool(trial: Trial, hook: Hook) -> bool:
    actors = (actor for actor in trial.script.actors.values() if hook.agent in (None, actor.type))
    return hook.event == "PreToolUse" and any(hook.matches(tool) for actor in actors for tool in actor.tools)


def _errors_in_transcripts(trial: Trial, recorder: Recorder, hook: Hook) -> Iterator[str]:
    """The build's own complaints: only it knows which JSON it takes. A trial has no network for a URL."""
    entries = (entry for transcript in trial.recording.transcripts for entry in transcript.entries)
    for note in (entry.get("attachment") for entry in entries if hook.type != "http"):
        if not isinstance(note, dict) or note.get("hookEvent") != hook.event:
            continue
        command, subject = str(note.get("command")), str(note.get("hookName")).partition(":")[2]
        is_named = is_command_of(hook, recorder.plain(command)) or command == hook.options.get(
            "statusMessage"
        )
        if is_named and (not subject or hook.matches(subject)):
            if note.get("type") == "hook_non_blocking_error":
                yield f"the build says: {first_line(str(note.get('stderr')))}"
            elif note.get("timedOut"):
                yield "it timed out"


def _why_silenced(trial: Trial, hook: Hook) -> str | None:
    switches = [
        source
        for source in settings_in(trial.sandbox.root, trial.recording.arguments)
        if (source.content or {}).get("disableAllHooks") is True
    ]
    if switches and not trial.recording.noted("hook") and hook.type != "callback":
        return f"{switches[-1].label} sets disableAllHooks"
    tools = {tool for actor in trial.script.actors.values() for tool in actor.tools}
    return why_dead(hook, {*tools, *trial.recording.init.get("tools", [])}, {FORK, *offered_types(trial)})


def _why_unseen(trial: Trial, recorder: Recorder, hook: Hook) -> str:
    if not recorder.can_watch(hook):
        return f"a trial cannot watch this {hook.type} hook run"
    if hook.agent and hook.agent not in offered_types(trial):
        return f"the build does not offer the type {hook.agent}"
    if hook.skill:
        return f"it fires only while {hook.skill} is in use"
    if hook.event in TOOL_EVENTS:
        return "no call set it off; declare one that does under `permissions`"
    return f"no trial sees a {hook.event} hook like this to its end"
