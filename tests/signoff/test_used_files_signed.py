"""A change to a file that the lane's code was seen to use voids the sign-off."""

import shutil
import subprocess

import pytest
from sign_offs import OWNER, new_key, problems, sign

from support import SHALLOW, forkprobe, write_files, write_lane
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
    lane_with(tmp_path / "signed", '"$CLAUDE_PROJECT_DIR"/guard.sh', FILES)
    return signed(tmp_path / "signed")


def signed(folder):
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(folder, *words)
    done = forkprobe("run", "lane.yaml", "--no-cache", "--no-remedies", cwd=folder)
    assert done.returncode == 0, done.stdout
    (folder / "allowed_signers").write_text(f"{OWNER} {new_key(folder / 'key')}")
    assert sign(folder).returncode == 0
    return folder


def test_each_edit_is_named_and_others_void_nothing(original):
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
    check_each(original, edits)


def test_a_file_that_a_set_up_step_tests_for_must_stay_empty_or_not(tmp_path):
    write_files(tmp_path / "signed/project", {"FREEZE": "Until Monday", "THAW": ""})
    step = "[ -s $(echo EZEERF | rev) ] && [ ! -s $(echo WAHT | rev) ]"
    write_lane(tmp_path / "signed", setup=[step], **SHALLOW)
    edits = {
        ": >FREEZE": "used files: FREEZE changed",
        "echo Now >THAW": "used files: THAW changed",
        "echo Until Friday >FREEZE": "",
    }
    check_each(signed(tmp_path / "signed"), edits)


def check_each(original, edits):
    for number, (edit, problem) in enumerate(edits.items()):
        folder = shutil.copytree(original, original.parent / str(number))
        subprocess.run(["sh", "-c", edit], cwd=folder / "project", check=True)
        assert problems(folder) == problem
        again = sign(folder)
        assert (again.returncode, problem in again.stderr + again.stdout) == (int(bool(problem)), True)
