"""A lane that lets few workers run at once gets the findings of one that has no such cap."""

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build

ONLY = "context.history,permission.mode,wait,depth,interrupt"


def findings(folder, cap):
    env = {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 2} | (
        {"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": cap} if cap else {}
    )
    delegation = {"forks": "accept", "types": ["general-purpose"], "max_depth": 2}
    result = run(write_lane(folder, version="2.1.358", env=env, delegation=delegation), only=ONLY)
    return [
        finding
        for name in ONLY.split(",")
        for finding in result.findings(name if "." in name else f"{name}.")
    ]


def test_a_cap_above_the_depth_changes_no_finding(tmp_path):
    def outline(found):
        return {(one["boundary"], one["worker"], one["status"], str(one["observed"])) for one in found}

    capped = outline(findings(tmp_path / "capped", 3))
    assert capped == outline(findings(tmp_path / "free", None))
    assert {one[2] for one in capped if one[0] in ("interrupt.nested", "depth.limit")} == {"pass"}


def test_a_cap_that_leaves_no_room_for_a_nested_worker_is_named(tmp_path):
    env = {"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": 1}
    finding = run(write_lane(tmp_path, version="2.1.358", env=env), only="depth.limit").finding("depth.limit")
    assert finding["status"] == "unknown"
    assert "room for one more worker" in str(finding)


def test_a_cap_hides_no_nested_worker_that_goes_on_or_is_waited_for(tmp_path):
    env = {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 2, "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": 3}
    keys = {"surface": "sdk", "stop": ["stop_task"], "expect": {"wait.nested": "background"}}
    delegation = {"forks": "accept", "types": ["general-purpose"], "max_depth": 2}
    lane = write_lane(tmp_path, version="2.1.358", env=env, delegation=delegation, **keys)
    result = run(lane, only="interrupt.nested,wait.nested")
    stopped, waited = result.finding("interrupt.nested"), result.finding("wait.nested")
    assert (stopped["status"], waited["status"]) == ("unknown", "fail")
    assert "running" in stopped["reason"]
