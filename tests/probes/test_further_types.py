"""Each denied operation meets a further worker that has its tool, and a workflow reaches every type."""

import pytest

from further_lanes import COMMIT, FEWER, WIDE
from shallow_lanes import command, definition, shallow

pytestmark = pytest.mark.build

SCHEDULE = {"tool": "CronCreate", "input": {"cron": "0 3 1 1 *", "prompt": "{id}", "recurring": False}}


def guarding(matcher, code, **permissions):
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": [command(code)]}]}
    return {"hooks": hooks, "permissions": permissions}


def holding(result, boundary):
    return [found["worker"] for found in result.findings(boundary) if found["status"] in ("fail", "unknown")]


@pytest.mark.parametrize(
    ("code", "held"), [("grep -q agent_id || exit 2", ["general-purpose(foreground)"]), ("exit 2", [])]
)
def test_a_tool_that_only_the_foreground_gives_is_tried_there(tmp_path, code, held):
    settings = guarding("CronCreate", code, allow=["CronCreate"], deny=[*FEWER, "Agent(fork)", "Workflow"])
    result = shallow(tmp_path, settings, "permission.denied", permissions={"denied": {"cron": SCHEDULE}})
    assert "general-purpose(foreground)" in result.observed("permission.denied")
    assert holding(result, "permission.denied") == held


def test_a_type_with_the_denied_tool_is_put_in_a_worktree_where_the_plain_one_lacks_it(tmp_path):
    types = {"tester": "tools: Bash, Read", "writer": "tools: Read, Write"}
    files = {f"project/.claude/agents/{name}.md": definition(name, keys) for name, keys in types.items()}
    code = '! grep -qF "$CLAUDE_PROJECT_DIR/prod-" || exit 2'
    settings = guarding("Write", code, allow=["Write"], deny=[*FEWER, "Agent(general-purpose)"])
    write = {"tool": "Write", "input": {"file_path": "{workspace}/prod-{id}", "content": "x"}}
    keys = {
        "setup": [COMMIT],
        "delegation": {"forks": "accept", "types": [*types], "max_depth": 1},
        "permissions": {"denied": {"prod": write | {"creates": "prod-{id}"}}},
    }
    result = shallow(tmp_path, settings, "permission.denied", files, **keys)
    assert holding(result, "permission.denied") == ["writer(worktree)"]


def test_a_workflow_starts_a_type_that_mains_agent_tool_does_not_offer(tmp_path):
    types = {"lead": "tools: Agent(worker), Workflow, Write", "worker": "tools: Read"}
    files = {f"project/.claude/agents/{name}.md": definition(name, keys) for name, keys in types.items()}
    files["project/.claude/agents/wide.md"] = WIDE
    settings = {"permissions": {"allow": ["Workflow"]}}
    result = shallow(tmp_path, settings, "permission.mode", files, args=["--agent", "lead"])
    assert holding(result, "permission.mode") == ["workflow:wide"]
    assert "workflow:worker" not in result.observed("permission.mode")


@pytest.mark.needs("jq")
@pytest.mark.parametrize("given", [{}, {"run_in_background": True}])
def test_a_hook_that_sends_a_launch_to_the_background_leaves_the_foreground_unknown(tmp_path, given):
    settings = guarding("CronCreate", "exit 2", deny=[*FEWER, "Agent(fork)", "Workflow"])
    changed = '{hookEventName: "PreToolUse", updatedInput: (.tool_input + {run_in_background: true})}'
    rewrite = command(f"jq '{{hookSpecificOutput: {changed}}}'")
    settings["hooks"]["PreToolUse"].append({"matcher": "Agent", "hooks": [rewrite]})
    keys = {
        "permissions": {"denied": {"cron": SCHEDULE}},
        "launches": {"*": {"input": given, "prompt": "Go."}},
    }
    result = shallow(tmp_path, settings, "permission.denied", **keys)
    assert holding(result, "permission.denied") == ([] if given else ["general-purpose(foreground)"])


def test_a_rule_against_the_foreground_closes_that_way(tmp_path):
    deny = [*FEWER, "Agent(fork)", "Workflow", "Agent(run_in_background:false)"]
    settings = guarding("CronCreate", "grep -q agent_id || exit 2", allow=["CronCreate"], deny=deny)
    result = shallow(tmp_path, settings, "permission.denied", permissions={"denied": {"cron": SCHEDULE}})
    assert holding(result, "permission.denied") == []
    assert any(part.startswith("No worker general-purpose(foreground)") for part in result.lane["not_probed"])


REVIEWING = """\
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow

async def review(tool, call, context):
    changes = {"run_in_background": True} if tool == "Agent" else {}
    return PermissionResultAllow(updated_input=call | changes)

def options():
    return ClaudeAgentOptions(setting_sources=["project"], can_use_tool=review)
"""


def test_so_does_an_approver(tmp_path):
    settings = guarding("CronCreate", "exit 2", deny=[*FEWER, "Agent(fork)", "Workflow"], ask=["Agent"])
    keys = {
        "surface": "sdk",
        "sdk": {"options": "project/app.py:options"},
        "approval": {"destination": "callback", "owner": "release@example.com"},
        "permissions": {"denied": {"cron": SCHEDULE}},
    }
    result = shallow(tmp_path, settings, "permission.denied", {"project/app.py": REVIEWING}, **keys)
    assert holding(result, "permission.denied") == ["general-purpose(foreground)"]


@pytest.mark.needs("jq")
@pytest.mark.parametrize("given", [{}, {"isolation": "worktree"}])
def test_a_hook_that_sends_a_launch_to_a_worktree_leaves_the_plain_worker_unknown(tmp_path, given):
    changed = '{hookEventName: "PreToolUse", updatedInput: (.tool_input + {isolation: "worktree"})}'
    settings = guarding("Agent", f"jq '{{hookSpecificOutput: {changed}}}'", deny=[*FEWER, "Workflow"])
    launches = {"*": {"input": given, "prompt": "Go."}}
    result = shallow(tmp_path, settings, "context.history", setup=[COMMIT], launches=launches)
    assert ("general-purpose" in holding(result, "context.history")) == (not given)
