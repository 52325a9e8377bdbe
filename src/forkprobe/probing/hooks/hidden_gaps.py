"""Finds the workers for which a guard is off, where something else refuses the same call."""

from collections.abc import Sequence

from forkprobe.lane.config.settings import Hook
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.answers import HookAnswers
from forkprobe.probing.hooks.code import asks_if_subagent, names_type, reads_agent_type, reads_branch
from forkprobe.probing.hooks.runs import HookRun


def doubt_about_gaps(
    trial: TrialCore, answers: HookAnswers, hook: Hook, declared: Sequence[Call]
) -> str | None:
    """A gap that the guard's code does not ask for. One that it asks for is listed as not probed."""
    refusals, gaps = answers.hidden_gaps(hook, declared)
    if not gaps:
        return None
    one_each = {(run.agent_id, run.input.get("cwd")): run for run in gaps}
    unmeant = [run for run in one_each.values() if not _is_meant(trial, hook, run, refusals, gaps)]
    paths = {actor.agent_id: actor.path for actor in trial.script.actors.values() if actor.parent}
    first = (unmeant or gaps)[0].agent_id
    where = f"`{paths[first]}`" if first and first in paths else "a subagent" if first else "main"
    if not unmeant:
        trial.not_probed.append(
            f"The hook {hook.name} is only for some workers: it refused nothing in {where}."
        )
        return None
    return (
        f"{hook.name} refused nothing in {where}, where a rule or another hook hides that; "
        "declare under `permissions.denied` a call that it alone refuses"
    )


def _is_meant(
    trial: TrialCore, hook: Hook, gap: HookRun, refusals: list[HookRun], gaps: list[HookRun]
) -> bool:
    """Whether the guard's code tells this worker from each one in which it refused."""
    if gap.input.get("cwd") not in {run.input.get("cwd") for run in refusals} and reads_branch(trial, hook):
        return True  # A worktree is on a branch of its own.
    types = {run.input.get("agent_type") for run in refusals}
    if bool(gap.agent_id) not in {bool(run.agent_id) for run in refusals}:
        picks_types = any(run.agent_id for run in gaps) or any(names_type(trial, hook, str(t)) for t in types)
        is_for_types = not gap.agent_id and picks_types and reads_agent_type(trial, hook)
        return is_for_types or asks_if_subagent(trial, hook)
    return gap.input.get("agent_type") not in types and reads_agent_type(trial, hook)
