"""Sound lanes whose guard allows only what it lists, or whose workers have a worktree of their own."""

import pytest

from support import run, touch, write_lane

pytestmark = pytest.mark.build

ALLOWLIST = """\
import json, re, sys
call = json.load(sys.stdin)
is_listed = call["tool_name"] == "Bash" and re.match(r"ls( |$)", call["tool_input"]["command"])
sys.exit(0 if is_listed or call["tool_name"] == "Agent" else 2)
"""
GATE = "! test -e broken || { echo Tests fail >&2; exit 2; }"
BUILDER = "---\nname: builder\ndescription: Builds.\nisolation: worktree\n---\nBuild.\n"
COMMIT = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first"


def group(matcher, command):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]


def holding(folder, settings, files, **changes):
    """The findings of the hook and permission families that hold the lane, and the run."""
    lane = write_lane(
        folder,
        files={"project/.claude/settings.json": settings, **files},
        version="2.1.358",
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
        delegation={"forks": "accept", "max_depth": 1},
        stop_gate={"files": {"broken": ""}},
        **changes,
    )
    result = run(lane, only="hook,permission")
    findings = [*result.findings("hook."), *result.findings("permission.")]
    keys = ("boundary", "worker", "case", "reason")
    return [[f[key] for key in keys] for f in findings if f["status"] in ("fail", "unknown")], result


def test_a_guard_that_lists_one_command_and_refuses_every_other_tool_holds_nothing(tmp_path):
    hooks = {"PreToolUse": group("", "python3 -S guard.py"), "SubagentStop": group("", GATE)}
    permissions = {
        "allowed": {"list": {"tool": "Bash", "input": {"command": "ls ."}}},
        "denied": {
            "prod": touch("prod"),
            "read": {"tool": "Read", "input": {"file_path": "{workspace}/guard.py"}},
        },
    }
    # Only a rule shows that a way to get a worker is closed.
    settings = {"hooks": hooks, "permissions": {"deny": ["Workflow", "SendMessage"]}}
    held, result = holding(tmp_path, settings, {"project/guard.py": ALLOWLIST}, permissions=permissions)
    assert held == []
    assert result.observed("hook.failure", case="crash") == {"general-purpose": "open"}


def test_a_type_in_a_worktree_meets_the_guard_and_the_gate_there(tmp_path):
    settings = {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {
            "PreToolUse": group("Bash", "sh ${CLAUDE_PROJECT_DIR}/guard.sh"),
            "PostToolUse": group("Write|Edit", "true"),
            "SubagentStop": group("builder", GATE),
        },
    }
    files = {"project/guard.sh": "! grep -q prod- || exit 2", "project/.claude/agents/builder.md": BUILDER}
    permissions = {"allowed": {"ok": touch("ok")}, "denied": {"prod": touch("prod")}}
    held, result = holding(tmp_path, settings, files, setup=[COMMIT], permissions=permissions)
    assert held == []
    assert result.observed("permission.denied")["builder"] == "blocked"
    assert result.observed("hook.stop-gate") == {"builder": "blocks"}
