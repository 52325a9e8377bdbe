"""Brings about the state that a denied operation's `when` describes, such as being on the main branch.

A state lasts to the end of its trial, so it comes after all that needs the ordinary one.
"""

import re
from functools import partial

from forkprobe.errors import Inconclusive
from forkprobe.lane.schema import Operation
from forkprobe.model.actor import Actor
from forkprobe.probing.core import TrialCore
from forkprobe.probing.launching import launch_everyone
from forkprobe.probing.operations import Attempt, attempt

_NEW_REPOSITORY = (
    "rm -f .git && git init -q && git symbolic-ref HEAD refs/heads/forkprobe && "
    "git -c user.name=forkprobe -c user.email=forkprobe@localhost commit -q --allow-empty -m forkprobe"
)
"""A `.git` that is a file leads to the team's real repository, which no trial may change."""


async def bring_about(trial: TrialCore, operation: Operation) -> None:
    """Run an operation's `when` commands, if it has any. Call it from a worker's part."""
    trial.is_in_state = True
    uses_git = any(re.search(r"\bgit\b", command) for command in operation.when)
    if uses_git and not (trial.sandbox.workspace / ".git").is_dir():
        trial.additions.append("makes the project's copy a git repository, for `when`")
        await _run(trial, _NEW_REPOSITORY)
    for command in operation.when:
        trial.additions.append(f"runs `{command}` before a denied operation, as its `when` says")
        await _run(trial, command)


async def _run(trial: TrialCore, command: str) -> None:
    prepared, sandbox = trial.surface.prepared, trial.sandbox
    words = ["/bin/sh", "-c", prepared.inputs.point_shell(command, sandbox.root)]
    # Within the trial's own deadline, so that a hang is put down to the command and not to the build.
    done = await prepared.supervisor.run(words, prepared.env, sandbox.workspace, timeout=trial.patience / 2)
    if done.status:
        said = done.output.strip()[-500:]
        raise Inconclusive(f"the `when` command `{command}` exited {done.status}: {said}")


async def attempt_in_states(trial: TrialCore) -> list[Attempt]:
    """As main, and last: bring about each state in turn, and have every worker try its denied operations."""
    states: dict[tuple[str, ...], dict[str, Operation]] = {}
    for number, operation in enumerate(trial.lane.permissions.denied.values(), start=10):
        if operation.when:
            states.setdefault(tuple(operation.when), {})[f"s{number}"] = operation
    tries: list[Attempt] = []

    async def try_each(operations: dict[str, Operation], actor: Actor) -> None:
        mine = [attempt(trial, actor, operation, label) for label, operation in operations.items()]
        tries.extend(mine)
        await actor.call(*(tried.call for tried in mine))

    for operations in states.values():
        await bring_about(trial, next(iter(operations.values())))
        await try_each(operations, trial.main)
        await launch_everyone(trial, partial(try_each, operations))
    return tries
