"""Writes lanes whose own programs are traced, and reads what is doubted."""

import subprocess

from shallow_lanes import SETTINGS, command
from support import SHALLOW, run, touch, write_files, write_lane

CHECK = '#!/bin/sh\nif grep -q "touch {0}-"; then echo "No {0} files here." >&2; exit {1}; fi\n'
BY_LIST = '#!/bin/sh\nif grep -qf "$(echo {0} | rev)"; then echo "That is listed." >&2; exit 2; fi\n'
"""Its list's path is spelt backwards, which stands for any name that no reader of the text can follow."""


def lane_with(folder, hook, files, declared=("prod",), **keys):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(hook)]}]}
    write_files(folder / "project", files)
    settings = {SETTINGS: {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}}
    operations = {"permissions": {"denied": {name: touch(name) for name in declared}}}
    return write_lane(folder, files=settings, **SHALLOW | operations | keys)


def doubts(lane, edit=":", boundary="permission.guards"):
    """`edit` is run once the snapshot is taken, as pytest collects the probes."""
    write_files(lane.parent, {"edits/test_edit.py": f"import os\nos.system({edit!r})\n"})
    findings = run(lane, "--probes", "edits", only=boundary).findings(boundary)
    assert findings
    return " ".join(finding["reason"] for finding in findings if finding["status"] == "unknown")


def by_list(folder, path, files=None, **keys):
    return lane_with(
        folder, "./guard.sh", {"guard.sh": BY_LIST.format(str(path)[::-1]), **(files or {})}, **keys
    )


def git(folder, *words):
    author = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", "-C", folder / "project", *author, *words], check=True, capture_output=True)
