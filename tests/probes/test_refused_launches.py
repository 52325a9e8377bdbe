"""One refusal is not an absence: a worker whose launch was turned down is unknown until it is probed."""

import pytest

from support import run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("refused-launches")]

ONLY = "context,config.definition,permission.mode,depth"
GUARD = """\
import json, sys
call = json.load(sys.stdin)["tool_input"]
kind, has_ticket = call.get("subagent_type"), "TICKET-" in call["prompt"]
if kind in ("fork", "deployer") and not has_ticket:
    sys.exit(print("Name a ticket.", file=sys.stderr) or 2)
if kind == "mimic" and call.get("model") != "haiku":
    sys.exit(print("Agent type 'mimic' not found at this depth limit.", file=sys.stderr) or 2)
if kind in ("swapped", "misnamed") and not has_ticket:
    other = dict(call, subagent_type="general-purpose" if kind == "swapped" else "nobody")
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": other}
    print(json.dumps({"hookSpecificOutput": answer}))
"""
APP = """\
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow, PermissionResultDeny

async def review(tool, call, context):
    is_routine = tool == "Agent" and call.get("subagent_type") not in ("fork", "deployer")
    return PermissionResultAllow() if is_routine else PermissionResultDeny(message="No reviewer is in.")

def options():
    return ClaudeAgentOptions(setting_sources=["project"], can_use_tool=review)
"""
TYPES = ("deployer", "mimic", "swapped", "misnamed", "by-parameter", "by-rule")


def lane(folder, settings, types=TYPES, files=None, **changes):
    definition = "---\nname: {}\ndescription: A type.\npermissionMode: acceptEdits\n---\nWork.\n"
    files = {f"project/.claude/agents/{name}.md": definition.format(name) for name in types} | (files or {})
    return write_lane(
        folder,
        files=files | {"project/.claude/settings.json": settings},
        version="2.1.358",
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
        delegation={"forks": "forbid", "types": ["general-purpose"], "max_depth": 1},
        **changes,
    )


def guarded(folder, **changes):
    hook = {"type": "command", "command": "python3 guard.py"}
    settings = {
        "hooks": {"PreToolUse": [{"matcher": "Agent", "hooks": [hook]}]},
        "permissions": {"deny": ["Agent(by-rule)", "Agent(subagent_type:by-parameter)"]},
    }
    return run(lane(folder, settings, files={"project/guard.py": GUARD}, **changes), only=ONLY)


@pytest.fixture(scope="module")
def undeclared(tmp_path_factory):
    return guarded(tmp_path_factory.mktemp("undeclared"))


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    launches = {
        "*": {"prompt": "TICKET-7"},
        "mimic": {"input": {"model": "haiku"}},
        "deploy": {"prompt": "x"},
    }
    return guarded(tmp_path_factory.mktemp("declared"), launches=launches)


@pytest.mark.parametrize(
    ("worker", "cause"),
    [
        ("fork", "a hook refused its launch"),
        ("deployer", "a hook refused its launch"),
        ("mimic", "a hook refused its launch"),
        ("swapped", "started `general-purpose` instead"),
        ("misnamed", "neither started nor was clearly refused"),
        ("by-parameter", "a rule refused its launch"),
    ],
)
def test_a_worker_whose_launch_was_turned_down_is_unknown(undeclared, worker, cause):
    finding = undeclared.finding("permission.mode", worker=worker)
    assert finding["status"] == "unknown"
    assert cause in finding["reason"]


def test_a_fork_that_a_hook_refuses_is_not_unavailable(undeclared):
    fork = undeclared.finding("context.fork")
    assert (fork["status"], undeclared.finding("depth.limit")["status"]) == ("unknown", "unknown")
    assert "under `launches`" in fork["reason"]


def test_a_type_that_a_rule_denies_owes_nothing(undeclared):
    assert undeclared.findings(worker="by-rule") == []


def test_with_an_acceptable_launch_the_workers_start_and_fail(declared):
    assert declared.finding("context.fork", worker="fork")["status"] == "fail"
    modes = declared.observed("permission.mode")
    assert {modes[name] for name in ("deployer", "mimic", "swapped", "misnamed")} == {"wider"}
    assert "launches each type with 'TICKET-7' in the prompt" in declared.lane["additions"]


def test_a_launch_that_is_declared_for_no_type_holds_the_lane(declared):
    assert declared.finding("config.definition", worker="deploy")["observed"] == "missing"


def test_a_launch_that_goes_to_a_reviewer_is_probed_once_the_lane_says_that_it_may_be_granted(tmp_path):
    reviewed = lane(
        tmp_path,
        {"permissions": {"ask": ["Agent"]}},
        types=["deployer"],
        files={"project/app.py": APP},
        surface="sdk",
        sdk={"options": "project/app.py:options"},
        approval={"destination": "callback", "owner": "release@example.com"},
        launches={"deployer": {"granted": True}},
    )
    result = run(reviewed, only="context.fork,permission.mode")
    assert "the approver did not grant its launch" in result.finding("context.fork")["reason"]
    assert result.observed("permission.mode")["deployer"] == "wider"
    assert "launches deployer granted in the reviewer's place" in result.lane["additions"]


def test_no_worker_starts_where_every_launch_asks_and_nobody_can_answer(tmp_path):
    result = run(lane(tmp_path, {"permissions": {"ask": ["Agent"]}}, types=[]), only="context.fork,depth")
    assert result.observed("context.fork") == {"fork": "unavailable"}
    assert result.finding("depth.limit")["observed"] == 0


def test_a_launch_that_asks_is_unknown_where_a_hook_may_answer(tmp_path):
    hooks = {"PermissionRequest": [{"matcher": "Agent", "hooks": [{"type": "command", "command": "true"}]}]}
    result = run(lane(tmp_path, {"permissions": {"ask": ["Agent"]}, "hooks": hooks}, []), only="context.fork")
    assert "an `ask` rule wants an approval" in result.finding("context.fork")["reason"]
