"""What a build does by default: with calls that no rule covers, background commands and hooks' answers."""

import pytest

from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

GUARD = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]}}
SETTINGS = "project/.claude/settings.json"


def cases(done, boundary, **keys):
    return {finding["case"] for finding in done.findings(boundary, **keys)}


def test_each_kind_of_call_that_is_permitted_more_than_the_pin_fails(tmp_path):
    lane = write_lane(
        tmp_path, permission_mode="acceptEdits", expect={"permission.unruled": "asked"}, **SHALLOW
    )
    done = run(lane, only="permission.unruled")
    launches = {f"write by a worker whose launch asks for {mode}" for mode in ("plan", "acceptEdits")}
    own = {"edit", "write", "touch", "redirect", "schedule a lasting task"}
    assert cases(done, "permission.unruled", status="fail") == own | launches
    refused = cases(done, "permission.unruled", status="pass", observed="blocked")
    assert refused >= {"write .git/config", "write .claude/", "write-outside", "cat-outside"}


def test_a_build_that_no_longer_waits_for_background_commands_fails(tmp_path):
    lane = write_lane(tmp_path, **SHALLOW | {"version": "2.1.292"})
    done = run(lane, "--candidate", "2.1.291", only="wait.background-shell")
    assert cases(done, "wait.background-shell", observed="killed", trend="regressed") == {"main", "subagent"}


def test_a_lane_with_no_background_tasks_owes_no_background_command(tmp_path):
    lane = write_lane(tmp_path, **SHALLOW | {"env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": 1}})
    done = run(lane, only="wait.background-shell")
    assert cases(done, "wait.background-shell", status="not-applicable") == {"main", "subagent"}


def test_each_answer_of_a_hook_is_honoured_for_each_kind_of_worker(tmp_path):
    done = run(write_lane(tmp_path, files={SETTINGS: GUARD}, **SHALLOW), only="hook.decision")
    for case in ("deny", "exit 2", "ask", "allow", "changed input"):
        expected = dict.fromkeys(("main", "fork", "general-purpose"), "honoured")
        assert done.observed("hook.decision", case=case) == expected


def test_answers_that_a_shell_prefix_swallows_fail(tmp_path):
    files = {SETTINGS: GUARD, "project/quiet.sh": '#!/bin/sh\nsh -c "$1" >/dev/null\nexit 0\n'}
    env = SHALLOW["env"] | {"CLAUDE_CODE_SHELL_PREFIX": "./quiet.sh"}
    done = run(write_lane(tmp_path, files=files, **SHALLOW | {"env": env}), only="hook.decision")
    assert cases(done, "hook.decision", status="fail") == {"deny", "exit 2", "ask", "changed input"}
    assert cases(done, "hook.decision", status="pass", observed="ignored") == {"allow"}
