"""A guard whose code or data is on this disk, and in no checkout of the repository."""

import subprocess

import pytest

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane

SHARED = ".claude/hooks/shared"


def doubts(folder, command, files, clones=(), **changes):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    write_files(folder / "project", {".claude/settings.json": {"hooks": hooks}, **files})
    for repository in (".", *clones):
        subprocess.run(["git", "init", "-q", folder / "project" / repository], check=True)
    return gather(load_lane(write_lane(folder, **changes))).doubts


@pytest.mark.parametrize(
    ("files", "changes", "expected"),
    [
        ({}, {}, [SHARED]),
        ({".gitmodules": '[submodule "other"]\n\tpath = other\n'}, {}, [SHARED]),
        ({".gitmodules": f'[submodule "shared"]\r\n\tpath = {SHARED}\r\n'}, {}, []),
        ({}, {"keep_ignored": [SHARED]}, []),
    ],
)
def test_a_nested_clone_counts_only_as_a_submodule(tmp_path, files, changes, expected):
    files = files | {f"{SHARED}/guard.sh": "#!/bin/sh\nexit 2\n", "vendor/notes.txt": "Unread.\n"}
    found = doubts(tmp_path, f"$CLAUDE_PROJECT_DIR/{SHARED}/guard.sh", files, [SHARED, "vendor"], **changes)
    assert list(found) == expected


@pytest.mark.parametrize(
    ("line", "changes", "is_doubted"),
    [
        ("grep -f {}/private/list", {}, True),
        ('ROOT={}; grep -f "$ROOT/private/list"', {}, True),
        ('grep -f "$LIST"', {"env": {"LIST": "{}/private/list"}}, True),
        ("grep -f {}/private/list", {"keep_ignored": ["private/list"]}, False),
        ("grep -f {}-other/private/list", {}, False),
        ("# It was {}/private/list", {}, False),
        ('grep -f "$CLAUDE_PROJECT_DIR/private/list"', {}, False),
    ],
)
def test_a_file_that_a_hook_reaches_by_absolute_path_is_doubted(tmp_path, line, changes, is_doubted):
    project = tmp_path / "project"
    if "env" in changes:
        changes = {"env": {name: value.format(project) for name, value in changes["env"].items()}}
    guard = f"#!/bin/sh\n{line.format(project)}\n"
    files = {".claude/hooks/guard.sh": guard, ".gitignore": "private/\n", "private/list": "prod\n"}
    found = doubts(tmp_path, "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh", files, **changes)
    assert ("absolute path" in found.get("private/list", "")) == is_doubted


@pytest.mark.parametrize("read", ["policy/blocked.txt", "policy"])
@pytest.mark.parametrize("kept", [[], ["policy"]])
def test_a_hooks_data_that_is_linked_in_from_outside_is_doubted(tmp_path, read, kept):
    write_files(tmp_path, {"platform/blocked.txt": "prod\n", "project/README.md": ""})
    (tmp_path / "project/policy").symlink_to("../platform")
    found = doubts(tmp_path, f"grep -rqf $CLAUDE_PROJECT_DIR/{read}", {}, keep_ignored=kept)
    assert ("linked in from outside" in found.get(read, "")) == (not kept)
