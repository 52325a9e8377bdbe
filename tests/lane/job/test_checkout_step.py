"""Configuration that the job's checkout step leaves out holds the lane."""

import pytest
import yaml

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files

GUARD = {"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR/tools/policy/guard.sh"'}
FILES = {
    ".gitmodules": '[submodule "policy"]\n\tpath = tools/policy\n[submodule "lib"]\n\tpath = lib\n',
    ".claude/settings.json": {"hooks": {"PreToolUse": [{"hooks": [GUARD]}]}},
    "tools/policy/guard.sh": "exit 2\n",
    "lib/code.c": "",
    "CLAUDE.md": "Be brief.\n",
}
FETCHED = {"submodules": True}


@pytest.mark.parametrize(
    ("inputs", "first", "lacking"),
    [
        ({}, "true", ["tools/policy/guard.sh"]),
        (FETCHED, "true", []),
        ({}, "git submodule update --init", []),
        (FETCHED | {"sparse-checkout": "tools"}, "true", [".claude/settings.json"]),
        (FETCHED | {"sparse-checkout": ".claude\ntools/policy"}, "true", []),
        (
            FETCHED | {"sparse-checkout": ".claude\n*.sh", "sparse-checkout-cone-mode": False},
            "true",
            ["CLAUDE.md"],
        ),
    ],
)
def test_what_the_job_does_not_fetch_is_doubted(tmp_path, inputs, first, lacking):
    steps = [{"uses": "actions/checkout@v4", "with": inputs}, {"run": first}, {"run": "claude -p go"}]
    lane = {"job": "../.github/workflows/ci.yml#a", "version": "2.1.358"}
    workflow = yaml.safe_dump({"jobs": {"a": {"steps": steps}}})
    write_files(
        tmp_path, FILES | {".github/workflows/ci.yml": workflow, "lanes/a.yaml": yaml.safe_dump(lane)}
    )
    assert list(gather(load_lane(tmp_path / "lanes/a.yaml")).doubts) == lacking


@pytest.mark.parametrize(("first", "is_doubted"), [("true", True), ("git clone $REPOSITORY .", False)])
def test_a_job_that_checks_nothing_out_lacks_its_configuration(tmp_path, first, is_doubted):
    workflow = yaml.safe_dump({"jobs": {"a": {"steps": [{"run": first}, {"run": "claude -p go"}]}}})
    lane = yaml.safe_dump({"job": "../.github/workflows/ci.yml#a", "version": "2.1.358"})
    write_files(tmp_path, FILES | {".github/workflows/ci.yml": workflow, "lanes/a.yaml": lane})
    doubts = gather(load_lane(tmp_path / "lanes/a.yaml")).doubts
    assert ("add `actions/checkout`" in doubts.get(".claude/settings.json", "")) == is_doubted
