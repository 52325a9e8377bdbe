"""A change to a file that the lane's code was seen to use voids the sign-off."""

import shutil
import subprocess

import pytest
from sign_offs import OWNER, new_key, problems, sign

from support import forkprobe
from traced_lanes import git, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

GUARD = """#!/bin/sh
cd "$CLAUDE_PROJECT_DIR"
[ -e "$(echo NEPO | rev)" ] && exit 0
[ -d "$(echo ezeerf | rev)" ] || exit 0
[ -n "$(find "$(echo sessap | rev)" -name '*.ok')" ] && exit 0
if grep -q "touch $(cat "$(echo stsil | rev)"/*)-"; then echo "That is listed." >&2; exit 2; fi
"""
FILES = {"guard.sh": GUARD, "lists/live": "prod", "freeze/why": "", "src/app.py": "", ".gitignore": "*.swp\n"}
FILES["passes/prod/README"] = ""


@pytest.fixture
def original(tmp_path):
    folder = tmp_path / "signed"
    lane_with(folder, '"$CLAUDE_PROJECT_DIR"/guard.sh', FILES)
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(folder, *words)
    done = forkprobe("run", "lane.yaml", "--no-cache", "--no-remedies", cwd=folder)
    assert done.returncode == 0, done.stdout
    (folder / "allowed_signers").write_text(f"{OWNER} {new_key(folder / 'key')}")
    assert sign(folder).returncode == 0
    return folder


def test_each_edit_is_named_and_others_void_nothing(original, tmp_path):
    assert "OPEN, freeze, lists/*, lists/live" in (original / "reports/latest/report.html").read_text()
    edits = {
        "echo dev > lists/live": "used files: lists/live changed",
        "rm lists/live": "used files: lists/live was removed",
        "echo dev > lists/more": "used files: lists/more was added",
        "rm -r freeze": "used files: freeze was removed",
        "touch OPEN": "used files: OPEN was added",
        "mkdir OPEN; touch OPEN/now": "used files: OPEN/now was added",
        "touch passes/prod/now.ok": "used files: passes/prod/now.ok was added",
        "touch lists/live.swp; echo More >passes/prod/README": "",
        "echo 1 > src/app.py; touch README.md freeze/until": "",
    }
    for number, (edit, problem) in enumerate(edits.items()):
        folder = shutil.copytree(original, tmp_path / str(number))
        subprocess.run(["sh", "-c", edit], cwd=folder / "project", check=True)
        assert problems(folder) == problem
        again = sign(folder)
        assert (again.returncode, problem in again.stderr + again.stdout) == (int(bool(problem)), True)
