"""Gives a trial a git repository where the project's copy has no `.git` folder. A worktree needs one."""

import os
import subprocess

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.inputs import WORKSPACE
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
        trial.rig.change("makes the project's copy a git repository, since it has no `.git` folder", _commit)


def lacks_a_commit(sandbox: Sandbox) -> bool:
    """Whether the workspace is a repository with no branch yet, so that no worktree can be made."""
    own = sandbox.workspace / ".git"
    if not (own / "HEAD").is_file() or not read_text(own / "HEAD").startswith("ref:"):
        return False
    packed = any((own / name).exists() for name in ("packed-refs", "reftable"))
    return not packed and not any(path.is_file() for path in (own / "refs").rglob("*"))


def is_closed_to_worktrees(trial: TrialCore, complaint: str) -> bool:
    """Whether the build wrote `.git/commondir`, as it does if it scrubs variables, and distrusts it."""
    place = f"{WORKSPACE}/.git/commondir"
    is_builds = (trial.sandbox.root / place).is_file() and place not in trial.files.inputs.files
    return is_builds and "could not confirm that this repository's .git entry" in complaint


def _commit(sandbox: Sandbox) -> None:
    """No settings are read, so git runs no filter or hook of the lane's."""
    if (own := sandbox.workspace / ".git").is_file() and not own.is_symlink():
        own.unlink()  # It points at the folder of the repository that a worktree or a submodule belongs to.
    if os.path.lexists(own):
        return
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for step in _STEPS:
        done = subprocess.run(
            ["git", *_AUTHOR, *step], cwd=sandbox.workspace, env=env, capture_output=True, check=False
        )
        if done.returncode:
            raise Inconclusive(f"`git {step[0]}` failed in the copy; add `.git` to `include`")
