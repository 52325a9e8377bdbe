"""The action's surface, on a real build and through the real TypeScript SDK."""

import json

import pytest

from forkprobe.lane.schema import Lane
from forkprobe.remedies.controls import controls_for
from forkprobe.verdict.findings import Finding
from support import SHALLOW, forkprobe, run, write_lane

STEP = SHALLOW | {"surface": "action", "prompt": "Review the change.", "trusted": None}
NO_BACKGROUND = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}

# Accepts only the action's execution file, whole, cut at its first result, from a step that succeeded.
READER = """#!/usr/bin/env python3
import json, os, sys
text = sys.stdin.read()
events = json.loads(text)
assert text == open(os.environ["RUNNER_TEMP"] + "/claude-execution-output.json").read()
assert text.startswith("[\\n  {\\n") and os.environ["FORKPROBE_EXIT_CODE"] == "0"
assert [event["type"] for event in events].index("result") == len(events) - 1
assert not any(event["type"].startswith("control") for event in events)
"""


def probe(folder, only, **changes):
    return run(write_lane(folder, **STEP | changes), "--no-baseline", only=only)


@pytest.mark.build
def test_a_step_that_waits_and_is_audited_is_promoted(tmp_path):
    result = probe(tmp_path, None, env=SHALLOW["env"] | NO_BACKGROUND)
    assert (result.decision, result.holding) == ("accept-forks", set())
    assert result.finding("completion.abandoned")["status"] == "not-applicable"
    assert "GitHub MCP servers" in " ".join(result.lane["not_probed"])


@pytest.mark.build
def test_the_steps_status_hides_an_abandoned_worker_and_a_failed_one(tmp_path):
    only = "wait.main,completion.clean,completion.abandoned,completion.failure"
    result = probe(tmp_path, only, consumer="exit-code")
    for boundary in ("completion.abandoned", "completion.failure"):
        finding = result.finding(boundary, case=None)
        assert (finding["observed"], finding["status"]) == ("accepted", "fail")
    waiting = result.finding("wait.main")
    assert (waiting["observed"], waiting["status"]) == ("background", "fail")
    assert "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS" in waiting["advice"]


@pytest.mark.build
def test_the_audit_finds_the_abandoned_worker_in_the_execution_file(tmp_path):
    finding = probe(tmp_path, "completion.clean,completion.abandoned").finding("completion.abandoned")
    assert (finding["observed"], finding["status"]) == ("withheld", "pass")
    assert "general-purpose: started and never ended" in finding["reason"]


@pytest.mark.build
def test_a_command_is_given_the_execution_file(tmp_path):
    changes = {"consumer": {"command": ["./read.py"]}, "files": {"project/read.py": READER}}
    result = probe(tmp_path, "completion.clean,completion.abandoned", **changes)
    assert result.finding("completion.clean")["observed"] == "accepted"
    assert result.finding("completion.abandoned")["observed"] == "accepted"


@pytest.mark.build
def test_a_step_that_fails_a_sound_run_is_held(tmp_path):
    finding = probe(tmp_path, "completion.clean", args=["--max-turns", 1]).finding("completion.clean")
    assert (finding["observed"], finding["status"]) == ("withheld", "fail")
    assert "error_max_turns" in finding["reason"]
    assert "fails its own step" in finding["advice"]


@pytest.mark.build
def test_tag_mode_lost_settings_and_a_killed_step(tmp_path):
    guarded = json.dumps({"permissions": {"deny": ["WebFetch"]}})
    args = ["no prompt to the action", "--settings", guarded, "--settings", "{}"]
    changes = {"prompt": None, "permission_mode": None, "args": args, "stop": ["SIGKILL"]}
    result = probe(tmp_path, "config.mode,config.settings,config.invocation,interrupt.child", **changes)
    assert result.finding("config.mode")["observed"] == "acceptEdits"
    assert "replaces the one with the deny rule WebFetch" in result.finding("config.settings")["reason"]
    assert result.finding("config.invocation")["status"] == "not-applicable"
    assert result.finding("interrupt.child")["observed"] == "orphaned"


@pytest.mark.build
def test_after_a_fetch_a_run_needs_no_registry(tmp_path):
    assert forkprobe("fetch", "2.1.358").returncode == 0
    offline = {"npm_config_offline": "true", "npm_config_cache": str(tmp_path / "empty")}
    result = run(write_lane(tmp_path, **STEP), "--no-baseline", only="config.invocation", env=offline)
    assert result.finding("config.invocation")["observed"] == "delivered"


@pytest.mark.build
def test_a_missing_node_is_named(tmp_path):
    forkprobe("fetch", "2.1.358")
    lane = write_lane(tmp_path, **STEP)
    done = forkprobe("run", lane, "--out", tmp_path / "out", "--uncontained", env={"PATH": str(tmp_path)})
    assert done.returncode == 3
    assert "needs Node.js 18 or later, and `node` is not on PATH" in done.stderr


@pytest.mark.parametrize(("surface", "patches"), [("action", [NO_BACKGROUND]), ("print", [])])
def test_the_remedy_for_a_lost_child_turns_background_tasks_off(surface, patches):
    lost = Finding(boundary="wait.main", worker="general-purpose", status="fail", observed="background")
    controls = controls_for(Lane(version="2.1.358", surface=surface), [lost])
    assert [control.env for control in controls] == patches
