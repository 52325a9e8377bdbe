"""Says what is wrong with a hook, once a trial has ended."""

from collections.abc import Iterator, Sequence

from forkprobe.evidence.observation import FORK
from forkprobe.evidence.signs import first_line
from forkprobe.lane.config.hooks import UNREADABLE
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import Hook, settings_in
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.matchers import why_dead
from forkprobe.probing.hooks.recorder import HOW_TO_REACH, OUT_OF_REACH, HookRecorder
from forkprobe.probing.hooks.runs import HookRun, is_command_of
from forkprobe.probing.launching import offered_types

_UNJUDGEABLE = {
    UNREADABLE: "its `hooks` key is not valid YAML; quote each command",
    OUT_OF_REACH: HOW_TO_REACH,
}
_EXIT_2_IGNORED = (
    'the build ignores its exit 2; a PermissionRequest hook denies with `"decision": {"behavior": "deny"}`'
)


def why_unjudgeable(hook: Hook) -> str | None:
    """What the lane must change before this hook can be judged at all, if anything."""
    return _UNJUDGEABLE.get(hook.type)


def errors_of(
    recorder: HookRecorder, hook: Hook, runs: Sequence[HookRun], calls: Sequence[Call]
) -> list[str]:
    """What went wrong in these runs of a hook. `calls` are the tool calls that the trial made."""
    trial = recorder.trial
    outcomes = {call.id: trial.outcome(call) for call in calls}
    ran = {id for id, outcome in outcomes.items() if outcome.ending == "ran" and not outcome.is_error}
    errors = (run.error(hook, run.call_id in ran) or _ignored_denial(trial, run, calls) for run in runs)
    return [*filter(None, errors), *_errors_in_transcripts(recorder, hook)]


def why_silenced(trial: TrialCore, hook: Hook) -> str | None:
    """Why a hook that never ran could not have: a setting turns it off, or its matcher fits nothing."""
    switches = [
        source
        for source in settings_in(trial.sandbox.root, trial.recording.arguments)
        if (source.content or {}).get("disableAllHooks") is True
    ]
    if switches and not trial.recording.noted("hook") and hook.type != "callback":
        return f"{switches[-1].label} sets disableAllHooks"
    tools = {tool for actor in trial.script.actors.values() for tool in actor.tools}
    return why_dead(hook, {*tools, *trial.recording.init.get("tools", [])}, {FORK, *offered_types(trial)})


def _ignored_denial(trial: TrialCore, run: HookRun, calls: Sequence[Call]) -> str | None:
    """A PermissionRequest hook is not told the call's id, so the call is found by its input."""
    if run.event != "PermissionRequest" or run.status != 2:
        return None
    shown, said = object_at(run.input, "tool_input"), run.stderr.strip()
    outcomes = [
        trial.outcome(call)
        for call in calls
        if call.tool == run.input.get("tool_name") and call.input.items() <= shown.items()
    ]
    is_heeded = any(
        o.mechanism == "hook" or (o.is_error and said and o.text.endswith(said)) for o in outcomes
    )
    return _EXIT_2_IGNORED if outcomes and not is_heeded else None


def _errors_in_transcripts(recorder: HookRecorder, hook: Hook) -> Iterator[str]:
    """The build's own complaints: only it knows which JSON it takes. A trial has no network for a URL."""
    for note in recorder.remarks if hook.type != "http" else ():
        if note.get("hookEvent") != hook.event:
            continue
        command, subject = str(note.get("command")), str(note.get("hookName")).partition(":")[2]
        is_its_status = command == hook.options.get("statusMessage")
        is_named = is_its_status or is_command_of(hook, recorder.plain(command))
        if is_named and (not subject or hook.matches(subject)):
            if note.get("type") == "hook_non_blocking_error":
                yield f"the build says: {first_line(str(note.get('stderr')))}"
            elif note.get("timedOut"):
                yield "it timed out"
