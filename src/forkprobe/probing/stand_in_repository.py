"""Gives a trial a git repository where the lane's globs left `.git` out. A worktree needs one."""

import os
import subprocess

from forkprobe.errors import Inconclusive
from forkprobe.probing.core import TrialCore
from forkprobe.sandbox.files import Sandbox

_AUTHOR = ("-c", "user.name=forkprobe", "-c", "user.email=forkprobe@localhost")
_STEPS = (
    ("init", "-q", "-b", "forkprobe"),
    ("add", "-A"),
    ("commit", "-q", "--allow-empty", "-m", "forkprobe"),
)


def add_repository(trial: TrialCore) -> None:
    """Before the launch: commit the project's copy, if production is a repository and the copy is none."""
    if trial.files.inputs.lacks_repository:
        trial.rig.change("makes the project's copy a git repository, since `.git` is left out", _commit)


def _commit(sandbox: Sandbox) -> None:
    """No settings are read, so git runs no filter or hook of the lane's."""
    if os.path.lexists(sandbox.workspace / ".git"):
        return
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for step in _STEPS:
        done = subprocess.run(
            ["git", *_AUTHOR, *step], cwd=sandbox.workspace, env=env, capture_output=True, check=False
        )
        if done.returncode:
            raise Inconclusive(f"`git {step[0]}` failed in the copy; add `.git` to `include`")
