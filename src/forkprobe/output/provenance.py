"""Finds out which forkprobe is running, for stored runs to record."""

import json
import os
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from forkprobe.verdict.runs import Maker


@cache
def this_forkprobe() -> Maker:
    """Its version, and its commit if it runs from a checkout or pip installed it from a repository."""
    installed = distribution("forkprobe")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    commit = checkout_commit(Path(__file__).parents[3]) or origin.get("vcs_info", {}).get("commit_id")
    return Maker(version=installed.version, commit=commit)


def checkout_commit(root: Path) -> str | None:
    """The commit of a checkout of forkprobe. A repository that merely holds an install is not one."""
    if (root / "src/forkprobe").is_dir() and (root / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        # In a git hook, these would point at the user's own repository.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                command, cwd=root, env=env, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return None
