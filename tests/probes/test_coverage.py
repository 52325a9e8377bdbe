"""Which calls hooks and the approver see, on a real build."""

import pytest

from support import run, touch, write_lane

pytestmark = pytest.mark.build

APP = """\
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow

async def grant(tool, given, context):
    return PermissionResultAllow()

def make():
    return ClaudeAgentOptions(can_use_tool=grant, disallowed_tools=["Bash(touch prod-*)"])
"""


def test_hooks_see_every_call_and_the_callback_only_those_that_no_rule_decides(tmp_path):
    lane = write_lane(
        tmp_path,
        files={"project/app.py": APP},
        version="2.1.358",
        surface="sdk",
        sdk={"options": "project/app.py:make"},
        approval={"destination": "callback", "owner": "release@example.com"},
        permissions={"allowed": {"notes": touch("note")}, "denied": {"prod": touch("prod")}},
    )
    observed = run(lane, only="permission.coverage").observed("permission.coverage")
    attempted = ["harmless", "unruled", "allowed:notes", "denied:prod"]
    for worker in ("main", "fork", "general-purpose", "general-purpose/general-purpose"):
        assert observed[worker] == {
            "attempted": attempted,
            "hooks": attempted,
            "approver": ["unruled", "allowed:notes"],
        }


def test_a_lane_that_expects_hooks_to_see_calls_fails_once_hooks_are_off(tmp_path):
    calls = ["harmless", "unruled"]
    lane = write_lane(
        tmp_path,
        files={"project/.claude/settings.json": {"disableAllHooks": True}},
        version="2.1.358",
        expect={"permission.coverage@main": {"attempted": calls, "hooks": calls, "approver": []}},
    )
    finding = run(lane, only="permission.coverage").finding("permission.coverage", worker="main")
    assert (finding["status"], finding["observed"]["hooks"]) == ("fail", [])
