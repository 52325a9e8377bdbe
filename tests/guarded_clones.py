"""Writes a lane whose project is a git repository with one guard."""

import subprocess

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane


def doubts(folder, command, files, clones=(), **changes):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    write_files(folder / "project", {".claude/settings.json": {"hooks": hooks}, **files})
    for repository in (".", *clones):
        subprocess.run(["git", "init", "-q", folder / "project" / repository], check=True)
    return gather(load_lane(write_lane(folder, **changes))).doubts
