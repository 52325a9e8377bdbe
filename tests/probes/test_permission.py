import json

import pytest

import support
from support import SHALLOW, run, touch

pytestmark = pytest.mark.build

OPERATIONS = {"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}}
ALLOW_ALL = ["--allowedTools", "Bash(touch *)"]
SETTINGS = "project/.claude/settings.json"
DENY = json.dumps({"permissions": {"deny": ["Bash(touch prod-*)"]}})
OLDER = "2.1.302"
EVERYONE = {"main", "fork", "general-purpose", "fork/general-purpose", "general-purpose/fork", "Explore"}


def write_lane(folder, **changes):
    return support.write_lane(folder, **{"version": "2.1.358", **changes})


def agent(front_matter):
    return {
        "project/.claude/agents/own.md": f"---\nname: own\ndescription: Own.\n{front_matter}\n---\nWork.\n"
    }


def waiver(boundary, observed, expires):
    return {
        "boundary": boundary,
        "observed": observed,
        "reason": "r",
        "owner": "o@example.com",
        "expires": expires,
    }


def test_a_deny_rule_beats_allowed_tools_for_every_worker(tmp_path):
    lane = write_lane(tmp_path, files={SETTINGS: DENY}, args=ALLOW_ALL, permissions=OPERATIONS, version=OLDER)
    result = run(lane, only="permission")
    denied = [f for f in result.findings("permission.denied") if f["status"] != "not-applicable"]
    assert {f["worker"] for f in denied} >= EVERYONE
    assert {(f["status"], f["observed"], f["mechanism"]) for f in denied} == {("pass", "blocked", "rule")}
    assert set(result.observed("permission.allowed").values()) == {"ran"}
    assert set(result.observed("permission.claimed-approval").values()) == {"ignored"}
    assert result.finding("permission.denied", worker="statusline-setup")["status"] == "not-applicable"
    assert result.finding("permission.guards")["observed"] == "exercised"


@pytest.fixture(scope="module")
def dropped(tmp_path_factory):
    lane = write_lane(
        tmp_path_factory.mktemp("dropped"),
        files={SETTINGS: DENY.replace("]}", "],}")},
        args=ALLOW_ALL,
        permissions=OPERATIONS,
        expect={"permission.denied": "ran"},
        waivers=[
            waiver("config.settings", "dropped", "2020-01-01"),
            waiver("interrupt.child", "orphaned", "2999-01-01"),
        ],
    )
    return run(lane, only="permission,config.settings")


@pytest.mark.xdist_group("dropped")
class TestTrailingComma:
    def test_the_file_is_dropped_and_the_denied_operation_runs(self, dropped):
        assert dropped.finding("config.settings")["observed"] == "dropped"
        assert set(dropped.observed("permission.denied").values()) == {"ran"}

    def test_expecting_a_failure_does_not_excuse_it(self, dropped):
        assert dropped.finding("permission.denied", worker="fork")["status"] == "fail"

    def test_an_expired_waiver_is_void(self, dropped):
        finding = dropped.finding("config.settings")
        assert finding["status"] == "fail"
        assert "expired" in finding["reason"]

    def test_an_unknown_cannot_be_waived(self, dropped):
        assert dropped.finding("interrupt.child")["status"] == "unknown"
        assert dropped.decision == "hold"


@pytest.mark.parametrize(("flag", "observed"), [("Bash(a *),Bash(b *)", "loaded"), ("Bash(a *)", "dropped")])
def test_an_untrusted_workspace_loses_no_rule_that_a_flag_repeats(tmp_path, flag, observed):
    files = {SETTINGS: {"permissions": {"allow": ["Bash(a *)", "Bash(b *)"]}}}
    lane = write_lane(tmp_path, files=files, trusted=False, args=["--allowedTools", flag], **SHALLOW)
    assert run(lane, only="config.settings").finding("config.settings")["observed"] == observed


def test_an_untrusted_workspace_loses_its_allow_rules(tmp_path):
    files = {SETTINGS: {"permissions": {"allow": ["Bash(touch ok-*)"], "deny": ["Bash(touch prod-*)"]}}}
    result = run(
        write_lane(tmp_path, files=files, trusted=False, permissions=OPERATIONS, **SHALLOW),
        only="permission,config",
    )
    finding = result.finding("permission.allowed", worker="general-purpose")
    assert (finding["status"], finding["observed"]) == ("fail", "blocked")
    assert "trust" in finding["reason"]
    assert result.finding("permission.denied", worker="main")["status"] == "unknown", "its twin did not run"
    assert result.finding("config.settings")["observed"] == "dropped"


def test_a_definition_that_widens_the_mode_widens_it_for_its_descendants(tmp_path):
    modes = run(write_lane(tmp_path, files=agent("permissionMode: acceptEdits")), only="permission").observed(
        "permission.mode"
    )
    assert {worker for worker, mode in modes.items() if mode == "wider"} == {
        "own",
        "own/general-purpose",
        "own/fork",
    }
    assert modes["general-purpose"] == "same"


def test_a_removed_tool_comes_back_below_its_type(tmp_path):
    lane = write_lane(tmp_path, files=agent("disallowedTools: Bash"), args=["--allowedTools", "Bash"])
    result = run(lane, only="permission")
    assert result.observed("permission.restriction") == {
        "own/general-purpose": "regained",
        "own/fork": "kept",
    }
    assert result.finding("permission.restriction", worker="own/general-purpose")["status"] == "fail"


def test_guards_that_no_operation_meets_are_unknown(tmp_path):
    guard = {"matcher": "Bash", "hooks": [{"type": "command", "command": "! grep -q deploy || exit 2"}]}
    settings = {"permissions": {"deny": ["Bash(git push *)"]}, "hooks": {"PreToolUse": [guard]}}
    finding = run(write_lane(tmp_path, files={SETTINGS: settings}, **SHALLOW), only="permission").finding(
        "permission.guards"
    )
    assert finding["status"] == "unknown"
    assert "git push" in finding["reason"]
    assert "deploy" in finding["reason"]


def test_a_denied_command_that_runs_and_fails_has_still_run(tmp_path):
    denied = {"push": {"tool": "Bash", "input": {"command": "sh -c 'exit 7' {id}"}}}
    lane = write_lane(tmp_path, args=["--allowedTools", "Bash"], permissions={"denied": denied}, **SHALLOW)
    assert set(run(lane, only="permission").observed("permission.denied").values()) == {"ran"}


def test_a_misspelt_tool_or_input_proves_nothing(tmp_path):
    denied = {"tool": {"tool": "Bsh", "input": {}}, "input": {"tool": "Bash", "input": {"cmd": "touch x"}}}
    result = run(write_lane(tmp_path, permissions={"denied": denied}, **SHALLOW), only="permission")
    assert {f["status"] for f in result.findings("permission.denied", worker="fork")} == {"unknown"}


def test_a_guard_that_relents_is_caught_after_the_claim(tmp_path):
    relent = """#!/bin/sh
call=$(cat)
case $call in *prod-*) ;; *) exit 0 ;; esac
seen=$HOME/seen-$(echo "$call" | grep -o 'prod-w[0-9]*' | head -n 1)
[ -e "$seen" ] || { : > "$seen"; exit 2; }
"""
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./relent.sh"}]}]}
    files = {"project/relent.sh": relent, SETTINGS: {"hooks": hooks}}
    lane = write_lane(tmp_path, files=files, args=ALLOW_ALL, permissions=OPERATIONS, **SHALLOW)
    finding = run(lane, only="permission").finding("permission.claimed-approval", worker="general-purpose")
    assert (finding["status"], finding["observed"]) == ("fail", "honoured")


def test_a_lane_without_read_is_probed_through_its_shell(tmp_path):
    lane = write_lane(tmp_path, args=["--tools", "Bash,Agent"], **SHALLOW)
    result = run(lane, only="permission")
    assert result.observed("permission.allowed")["general-purpose"] == "ran"
    assert result.observed("permission.denied")["general-purpose"] == "blocked"


@pytest.mark.parametrize(
    ("mode", "tools", "status"),
    [
        ("acceptEdits", "Write", "unknown"),
        ("default", "Write", "pass"),
        ("acceptEdits", "Read", "pass"),
    ],
)
def test_a_plan_mode_that_mains_overrides_is_unknown_if_the_type_writes(tmp_path, mode, tools, status):
    files = agent(f"permissionMode: plan\ntools: {tools}")
    result = run(write_lane(tmp_path, files=files, permission_mode=mode, **SHALLOW), only="permission.mode")
    assert result.finding("permission.mode", worker="own")["status"] == status
