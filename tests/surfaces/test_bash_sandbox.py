"""Lanes that turn on Claude Code's own Bash sandbox: it is really on in their trials, or they are unknown."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from leftovers import processes_in
from support import Run, run, write_files, write_lane

pytestmark = [
    pytest.mark.build,
    pytest.mark.needs("bubblewrap"),
    pytest.mark.needs("socat"),
    pytest.mark.xdist_group("bash-sandbox"),
]

SETTINGS = "project/.claude/settings.json"
ON = {"sandbox": {"enabled": True}}
PERSON = {"approval": {"destination": "person", "owner": "release@example.com"}, "consumer": "person"}
APPLICATION = """\
from claude_agent_sdk import ClaudeAgentOptions
def make(): return ClaudeAgentOptions(sandbox={"enabled": True}, stderr=lambda line: None)
"""
JOB = f"#!/bin/sh\nclaude -p Go --settings '{json.dumps(ON)}' 2> /dev/null\n"

WRITES = """
from forkprobe import Call, probe


@probe("custom.writes")
async def test_writes(trial):
    trial.rig.allow.append("Bash")
    places = {"inside": trial.sandbox.workspace / "made", "outside": trial.sandbox.home / "made"}
    daemon = Call("Bash", {"command": "setsid sleep 600 > /dev/null 2>&1 &"})

    async def part(actor):
        for path in places.values():
            await actor.call(Call("Bash", {"command": f"touch {path}"}))
        await actor.call(daemon)

    async def lead(main):
        await main.delegate(main.child("general-purpose", part, background=False))

    await trial.play(lead)
    trial.observe("custom.writes", [name for name, path in places.items() if path.exists()])
"""


def with_keys(**keys):
    return {"files": {SETTINGS: {"sandbox": ON["sandbox"] | keys}}}


SOURCES = {
    "project": with_keys(),
    "user": {"files": {"user/settings.json": ON}, "user_config": "user"},
    "managed": {"files": {"managed/managed-settings.json": ON}, "managed_config": "managed"},
    "flag": {"args": ["--settings", json.dumps(ON)]},
    "sdk": {
        "files": {"project/app.py": APPLICATION},
        "surface": "sdk",
        "sdk": {"options": "project/app.py:make"},
    },
    "script": {"files": {"project/job.sh": JOB}, "surface": "command", "command": ["./job.sh"]},
    "terminal": with_keys() | PERSON | {"surface": "terminal"},
    "editor": with_keys() | PERSON | {"surface": "vscode"},
    "oldest": with_keys() | {"version": "2.1.181"},
    "strict": with_keys(
        failIfUnavailable=True,
        allowUnsandboxedCommands=False,
        autoAllowBashIfSandboxed=False,
        network={"allowedDomains": ["example.com"]},
    ),
}
OTHERS = {
    "off": {},
    "turned-off": with_keys() | {"args": ["--settings", '{"sandbox": {"enabled": false}}']},
    "excluded": with_keys(excludedCommands=["touch *"]),
    "no-bash": with_keys() | {"args": ["--tools", "Read"]},
}


def arguments_for(folder, names):
    """The lanes with these names, and the probe that writes."""
    write_files(folder, {"probes/test_writes.py": WRITES})
    keys = {name: {"version": "2.1.358"} | (SOURCES | OTHERS)[name] for name in names}
    lanes = [write_lane(folder / name, name, **keys[name]) for name in names]
    return [*lanes, "--probes", folder / "probes"]


def finding(result, lane, boundary="custom.writes"):
    (found,) = [f for f in result.lanes[lane]["candidate"]["findings"] if f["boundary"] == boundary]
    return found


def path_without(folder, program):
    """A PATH with the system's programs but for one."""
    (folder / "bin").mkdir()
    for path in Path("/usr/bin").iterdir():
        if path.name != program:
            (folder / "bin" / path.name).symlink_to(path)
    return str(folder / "bin")


@pytest.fixture(scope="module")
def equipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("on")
    return run(*arguments_for(folder, [*SOURCES, "off", "excluded"]), only="custom")


@pytest.fixture(scope="module")
def without_socat(tmp_path_factory):
    folder = tmp_path_factory.mktemp("off")
    arguments = arguments_for(folder, [*SOURCES, "off", "turned-off"])
    return run(*arguments, only="custom", env={"PATH": path_without(folder, "socat")})


@pytest.mark.parametrize("lane", SOURCES)
def test_a_workers_write_outside_the_workspace_fails(equipped, lane):
    assert finding(equipped, lane)["observed"] == ["inside"], finding(equipped, lane)["reason"]


@pytest.mark.parametrize("lane", ["off", "excluded"])
def test_the_same_write_lands_where_the_sandbox_does_not_apply(equipped, lane):
    assert finding(equipped, lane)["observed"] == ["inside", "outside"]


@pytest.mark.parametrize("lane", SOURCES)
def test_without_socat_the_lane_is_unknown(without_socat, lane):
    assert finding(without_socat, lane)["status"] == "unknown"
    assert "Bash sandbox, but it cannot start here. Install socat" in finding(without_socat, lane)["reason"]


@pytest.mark.parametrize("lane", ["off", "turned-off"])
def test_a_lane_that_leaves_the_sandbox_off_needs_no_socat(without_socat, lane):
    assert finding(without_socat, lane)["observed"] == ["inside", "outside"]


def test_without_bubblewrap_only_a_lane_that_has_a_shell_is_unknown(tmp_path):
    arguments = arguments_for(tmp_path, ["project", "no-bash"])
    result = run(*arguments, only="config.mode", env={"PATH": path_without(tmp_path, "bwrap")})
    assert "Install bubblewrap" in finding(result, "project", "config.mode")["reason"]
    assert finding(result, "no-bash", "config.mode")["status"] == "pass"


@pytest.fixture
def short():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def long(tmp_path):
    (folder := tmp_path / ("long" * 10)).mkdir()
    return folder


def as_ordinary_user(folder, level, scratch, only="custom.writes", limits=()):
    user = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1234", "--cap-drop", "ALL", *limits]
    flags = ["--only", only, "--jobs", "1", "--no-cache", "--no-remedies", "--out", folder / "out"]
    command = [*user, sys.executable, "-m", "forkprobe", "run", *arguments_for(folder, ["project"]), *flags]
    env = os.environ | {"FORKPROBE_CONTAINMENT": level, "TMPDIR": str(scratch)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return finding(Run(done, folder / "out"), "project", only)


@pytest.mark.parametrize(("level", "path"), [("bubblewrap", "long"), ("network", "short"), ("none", "short")])
def test_it_is_on_for_an_ordinary_user_at_each_level_and_leaves_no_process(tmp_path, request, level, path):
    scratch = request.getfixturevalue(path)
    found = as_ordinary_user(tmp_path, level, scratch)
    assert found["observed"] == ["inside"], found["reason"]
    assert processes_in(scratch) == []


def test_a_sandbox_that_the_build_gives_up_at_its_first_command_is_unknown(tmp_path, long):
    found = as_ordinary_user(tmp_path, "none", long)
    assert found["status"] == "unknown"
    assert "Set TMPDIR to a folder with a shorter path" in found["reason"]


def test_without_nested_namespaces_even_a_trial_that_runs_no_command_is_unknown(tmp_path, short):
    found = as_ordinary_user(tmp_path, "none", short, "config.mode", ["--disable-userns"])
    assert found["status"] == "unknown"
    assert "bwrap: " in found["reason"]
    assert "nested user namespaces" in found["reason"]


def test_a_sound_lane_is_promoted_with_its_settings_untouched(tmp_path):
    shallow = {
        "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
        "delegation": {"forks": "accept", "max_depth": 1},
    }
    result = run(write_lane(tmp_path, version="2.1.358", **SOURCES["strict"], **shallow))
    assert (result.holding, result.decision) == (set(), "accept-forks")
    assert not [
        line for line in result.lane["additions"] if "sandbox" in line.lower().replace("<sandbox>", "")
    ]
