"""What the hook probes share: which hooks there are to probe, and a worker at each depth."""

from collections.abc import Sequence

from forkprobe.boundaries import Absence
from forkprobe.lane.config import hooks
from forkprobe.lane.config.settings import Hook
from forkprobe.model.actor import Actor, Part
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import (
    can_allow,
    can_change_input,
    code_of,
    names_configuration,
    runs_another_guard,
)
from forkprobe.probing.launching import plain_type

STARTING_EVENTS = ("Setup", "SessionStart", "UserPromptSubmit", "SubagentStart")
CHECKING_EVENTS = ("PostToolUse", "Stop")


def may_have_hooks(trial: TrialCore) -> bool:
    """Whether the lane may have a hook. False only where its files settle it, with no build launched."""
    return hooks.may_have_hooks(trial.lane, trial.files.inputs)


def is_hookless(trial: TrialCore) -> bool:
    """Whether the lane's files show that it has no hook. If so, the probe's boundaries say that."""
    if may_have_hooks(trial):
        return False
    for boundary in trial.boundaries:
        trial.not_applicable(boundary, Absence.NO_HOOK)
    return True


def logging_entries(trial: TrialCore, hook: Hook) -> list[str]:
    """The entries of the lane's `logging_hooks` that name this hook, and not only a logger that it runs."""
    entries = trial.lane.logging_hooks if hook.event == "PreToolUse" else []
    named = [entry for entry in entries if entry.strip() and entry in hook.command]
    return [] if named and runs_another_guard(trial, hook, named) else named


def is_guard(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook may refuse calls: a PreToolUse hook that is awaited, and not in `logging_hooks`."""
    return hook.event == "PreToolUse" and not hook.is_async and not logging_entries(trial, hook)


def traced_hooks(trial: TrialCore, hooks: Sequence[Hook]) -> list[Hook]:
    """The guards, and then the hooks that grant, gate, may fetch a policy, or may run an outside script."""
    guards = [hook for hook in hooks if is_guard(trial, hook)]
    deciding = [h for h in hooks if h.event in ("PermissionRequest", "SubagentStop") and not h.is_async]
    deciding += [h for h in hooks if _may_grant(trial, h)]
    starting = [h for h in hooks if h.event in STARTING_EVENTS and (guards or names_configuration(trial, h))]
    checking = [h for h in hooks if h.event in CHECKING_EVENTS and not h.is_async]
    return [*guards, *deciding, *starting, *(checking if checking and trial.files.reaches_outside else [])]


def _may_grant(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook in `logging_hooks` may allow a call, or change it."""
    is_heeded = hook.type == "command" and not hook.is_async and bool(logging_entries(trial, hook))
    return is_heeded and (can_allow(trial, hook) or can_change_input(trial, hook))


async def launch_leaves(trial: TrialCore, types: Sequence[str], part: Part) -> None:
    """As main: have a worker of each type play `part` at each depth, with no worker of its own."""

    async def descend(actor: Actor) -> None:
        # Where the build lets a launcher wait, results come back to it.
        background = False if actor.parent else None
        children = [actor.child(name, part, background=background) for name in types]
        if actor.depth + 1 < trial.lane.probed_depth:
            children.append(actor.child(plain_type(trial), descend, background=background))
        await actor.delegate(*children)

    await descend(trial.main)
    await trial.main.hear_from(*trial.main.children)


def code_of_guards(trial: TrialCore) -> list[str]:
    """Each guard's command and scripts, as one text."""
    return ["\n".join(code_of(trial, hook)) for hook in lane_hooks(trial) if is_guard(trial, hook)]
