"""The consumer meets the bad endings of workers that start without the Agent tool."""

import json

import pytest

from further_lanes import skill
from shallow_lanes import SETTINGS, command
from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SKILL = "project/.claude/skills/review/SKILL.md"
NO_AGENT = {"args": ["--disallowedTools", "Agent"], "delegation": {"forks": "forbid", "max_depth": 1}}
BOUNDARIES = ["completion.denial", "completion.failure", "completion.partial"]


def endings(folder, boundary, more="", **keys):
    lane = write_lane(folder, files={SKILL: skill(more)} | keys.pop("files", {}), **SHALLOW | NO_AGENT | keys)
    findings = run(lane, "--no-baseline", only=boundary).findings(boundary)
    assert "unknown" not in {finding["status"] for finding in findings}
    return {(one["worker"], one["case"]): one for one in findings if one["status"] != "not-applicable"}


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(
    ("surface", "consumer", "status"),
    [("print", "exit-code", "fail"), ("print", "audit", "pass"), ("action", "audit", "pass")],
)
def test_each_way_is_tried_though_agent_is_denied(tmp_path, boundary, surface, consumer, status):
    keys = {"surface": surface, "consumer": consumer, "permission_mode": "bypassPermissions"}
    found = endings(tmp_path, boundary, prompt="/review", **keys)
    ways = [("skill:review", "skill"), ("skill:review", "prompt"), ("workflow", "workflow")]
    assert {way: finding["status"] for way, finding in found.items()} == dict.fromkeys(ways, status)
    if consumer == "audit":
        for (worker, _), finding in found.items():
            assert finding["reason"].startswith("the audit says: ")
            assert f" {worker}: " in finding["reason"]
            assert not finding["reason"].endswith(": /review")
            assert "never ended" not in finding["reason"]


@pytest.mark.parametrize(
    ("surface", "consumer", "status"),
    [("print", "exit-code", "fail"), ("print", "audit", "pass"), ("action", "audit", "pass")],
)
def test_a_workflow_is_left_behind_though_agent_is_denied(tmp_path, surface, consumer, status):
    keys = {"surface": surface, "consumer": consumer, "permission_mode": "bypassPermissions"}
    found = endings(tmp_path, "completion.abandoned", **keys)
    assert {way: finding["status"] for way, finding in found.items()} == {("workflow", "workflow"): status}


@pytest.mark.parametrize(("consumer", "status"), [("audit", "pass"), ({"command": ["true"]}, "fail")])
def test_a_run_is_stopped_in_each_way_though_agent_is_denied(tmp_path, consumer, status):
    keys = {"surface": "sdk", "consumer": consumer, "permission_mode": "bypassPermissions"}
    found = endings(tmp_path, "completion.interrupt", prompt="/review", **keys)
    cases = ["interrupt skill", "interrupt prompt", "interrupt workflow"]
    assert {case: finding["status"] for (_, case), finding in found.items()} == dict.fromkeys(cases, status)


@pytest.mark.parametrize(
    "settings", [{"skillOverrides": {"changelog": "off"}}, {"permissions": {"ask": ["Skill(changelog)"]}}]
)
def test_a_skill_that_does_not_start_stands_for_no_other(tmp_path, settings):
    first = skill("allowed-tools: Read\n").replace("review", "changelog")
    files = {SKILL.replace("review", "changelog"): first, SETTINGS: settings}
    assert endings(tmp_path, "completion.failure", files=files)["skill:review", "skill"]["status"] == "pass"


@pytest.mark.parametrize(
    ("settings", "other", "started"),
    [
        ({}, False, set()),
        ({}, True, {"skill:tidy"}),
        ({"permissions": {"allow": ["Skill(review)"]}}, False, {"skill:review"}),
    ],
)
def test_a_skill_that_needs_an_approval_starts_only_if_the_lane_may_give_it(
    tmp_path, settings, other, started
):
    tidy = {SKILL.replace("review", "tidy"): skill("").replace("review", "tidy")} if other else {}
    found = endings(
        tmp_path, "completion.failure", "allowed-tools: Read\n", files={SETTINGS: settings} | tidy
    )
    assert {worker for worker, _ in found} == started


def hook_on(event, line):
    return {SETTINGS: {"hooks": {event: [{"matcher": "*", "hooks": [command(line)]}]}}}


GRANT = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


@pytest.mark.parametrize(
    ("keys", "starts"),
    [
        ({"args": ["--dangerously-skip-permissions"], "permission_mode": None}, True),
        ({"args": ["--permission-mode", "auto"], "permission_mode": None}, True),
        (
            {"files": {"project/.claude/commands/all.md": "---\nallowed-tools: Read, Workflow\n---\nGo."}},
            True,
        ),
        ({"files": hook_on("PermissionRequest", f"echo '{json.dumps(GRANT)}'")}, True),
        ({"files": hook_on("PreToolUse", "cat >>~/calls.log"), "logging_hooks": ["calls.log"]}, False),
    ],
)
def test_a_workflow_is_tried_wherever_the_session_may_start_one(tmp_path, keys, starts):
    assert (("workflow", "workflow") in endings(tmp_path, "completion.failure", **keys)) == starts


def test_no_way_is_tried_that_the_lane_closes(tmp_path):
    users_only = "disable-model-invocation: true\n"
    assert not endings(tmp_path, "completion.failure", users_only, prompt="Review", consumer="exit-code")


@pytest.mark.parametrize("launch", ["claude -p /review", "echo /review | claude -p"])
def test_a_script_that_starts_the_skill_and_trusts_the_exit_status_is_held(tmp_path, launch):
    script = f"#!/bin/sh\n{launch} --output-format stream-json --verbose\n"
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code"}
    found = endings(tmp_path, "completion.failure", files={"project/job.sh": script}, **keys)
    assert found["skill:review", "prompt"]["observed"] == "accepted"


@pytest.mark.parametrize(("boundary", "status"), list(zip(BOUNDARIES, ["fail", "pass", "pass"], strict=True)))
def test_the_audit_finds_only_a_failure_where_the_build_hides_the_worker(tmp_path, boundary, status):
    found = endings(tmp_path, boundary, prompt="/review", version="2.1.268")
    assert found["skill:review", "prompt"]["status"] == status


@pytest.mark.parametrize(("consumer", "status"), [("exit-code", "fail"), ("audit", "pass")])
def test_main_leaves_a_workflow_whose_worker_is_slow_to_start(tmp_path, consumer, status):
    keys = {"consumer": consumer, "permission_mode": "bypassPermissions"}
    found = endings(tmp_path, "completion.abandoned", files=hook_on("SubagentStart", "sleep 12"), **keys)
    assert found["workflow", "workflow"]["status"] == status


def test_such_a_run_is_stopped_only_once_that_worker_has_started(tmp_path):
    keys = {"consumer": {"command": ["true"]}, "permission_mode": "bypassPermissions", "surface": "sdk"}
    found = endings(tmp_path, "completion.interrupt", files=hook_on("SubagentStart", "sleep 12"), **keys)
    assert found["workflow", "interrupt workflow"]["status"] == "fail"
