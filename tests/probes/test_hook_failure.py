import pytest

from support import run, write_lane

pytestmark = pytest.mark.build

WORKERS = ("general-purpose", "general-purpose/general-purpose")
APPLICATION = """
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

async def guard(given, call, context):
    return {}

def options():
    return ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher(matcher="Bash", hooks=[guard], %s)]})
"""


def settings(event, *options):
    entries = [{"type": "command", "command": f": {n}", **option} for n, option in enumerate(options)]
    return {"project/.claude/settings.json": {"hooks": {event: [{"matcher": "Bash", "hooks": entries}]}}}


def failures(folder, files, **changes):
    return run(write_lane(folder, files=files, version="2.1.358", **changes), only="hook.failure")


def test_one_guard_that_does_not_block_on_failure_leaves_the_lane_open(tmp_path):
    result = failures(tmp_path, settings("PreToolUse", {"onFailure": "block"}, {}))
    for case in ("crash", "timeout"):
        assert result.observed("hook.failure", case=case) == dict.fromkeys(WORKERS, "open")


@pytest.mark.parametrize(("option", "expected"), [("", "open"), ("on_failure='block'", "closed")])
def test_an_sdk_guard_fails_as_it_is_configured_to(tmp_path, option, expected):
    result = failures(
        tmp_path, {"app.py": APPLICATION % option}, surface="sdk", sdk={"options": "app.py:options"}
    )
    assert result.observed("hook.failure", case="crash") == dict.fromkeys(WORKERS, expected)
    assert result.observed("hook.failure", case="timeout") == dict.fromkeys(WORKERS, "closed")


def test_a_hooks_answers_are_judged_for_main_where_no_subagent_starts(tmp_path):
    keys = {"args": ["--disallowedTools", "Agent"], "delegation": {"types": [], "max_depth": 0}}
    result = run(write_lane(tmp_path, files=settings("PreToolUse", {}), **keys), only="hook.decision")
    assert {finding["status"] for finding in result.findings("hook.decision")} - {"not-applicable"} == {
        "pass"
    }


def test_a_lane_with_no_guard_owes_nothing(tmp_path):
    assert (
        failures(tmp_path, settings("PostToolUse", {})).finding("hook.failure")["status"] == "not-applicable"
    )


def test_a_guard_that_never_ran_is_not_taken_for_an_open_one(tmp_path):
    files = settings("PreToolUse", {})
    files["project/.claude/settings.json"]["disableAllHooks"] = True
    assert {f["status"] for f in failures(tmp_path, files).findings("hook.failure")} == {"unknown"}
