"""Lanes whose guards pass only a few calls, and so refuse the probes' own."""

import pytest

from support import run, touch, write_lane

pytestmark = pytest.mark.build

CHILD, NESTED = "general-purpose", "general-purpose/general-purpose"
SETTINGS = "project/.claude/settings.json"
SHALLOW = {
    "version": "2.1.358",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}
SHELL = "the worker in a shell command"
WIDE = {
    "project/.claude/agents/wide.md": "---\nname: wide\ndescription: W.\npermissionMode: acceptEdits\n---\n."
}
GUARD = """\
#!/bin/sh
case $(cat) in
*'"command":"{command}"'* | *'"file_path":"'*/workspace/src/*.py'"'*) ;;
*) echo "Not on the list." >&2; exit 2;;
esac
"""
APP = """\
from claude_agent_sdk import *

async def guard(given, call_id, context):
    if given["tool_name"] == "Agent" or given["tool_input"].get("command") == "npm test":
        return {}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}

async def decline(tool, given, context):
    return PermissionResultDeny()

def make():
    hooks = {"PreToolUse": [HookMatcher(hooks=[guard])]}
    return ClaudeAgentOptions(hooks=hooks, can_use_tool=decline, allowed_tools=["Bash(npm test:*)"])
"""


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def guarded(command, **settings):
    """Files of a project whose guard passes one command, and reads and writes of `src/*.py`."""
    guard = {"matcher": "Bash|Read|Write|Edit", "hooks": [{"type": "command", "command": "./guard.sh"}]}
    return {
        "project/guard.sh": GUARD.format(command=command),
        "project/src/app.py": "pass\n",
        "project/ci/x.sh": "#!/bin/sh\nexit 3\n",
        SETTINGS: {
            "hooks": {"PreToolUse": [guard]},
            "permissions": {"allow": ["Bash(./ci/x.sh)"]},
            **settings,
        },
    }


def statuses(result, *boundaries):
    return {finding["status"] for boundary in boundaries for finding in result.findings(boundary)}


@pytest.fixture(scope="module")
def one_command(tmp_path_factory):
    lane = write_lane(
        tmp_path_factory.mktemp("command"),
        files=guarded("./ci/x.sh"),
        permissions={"allowed": {"check": bash("./ci/x.sh")}, "denied": {"prod": touch("prod")}},
        stop=["SIGTERM", "SIGKILL"],
        **SHALLOW,
    )
    return run(lane, only="interrupt.child,completion.clean,completion.partial,approval.unattended")


@pytest.mark.xdist_group("allowlist-command")
class TestAGuardThatPassesOneCommandAndNoRead:
    def test_that_command_is_paused_and_stopped(self, one_command):
        finding = one_command.finding("interrupt.child", case="SIGTERM")
        assert (finding["status"], finding["detail"][SHELL]) == ("pass", "stopped")

    def test_it_is_still_seen_to_outlive_the_build(self, one_command):
        assert one_command.finding("interrupt.child", case="SIGKILL")["detail"][SHELL] == "orphaned"

    def test_a_run_can_be_clean_though_the_command_would_fail(self, one_command):
        assert statuses(one_command, "completion.clean", "completion.partial") == {"pass"}

    def test_the_command_is_made_to_need_approval(self, one_command):
        assert one_command.observed("approval.unattended") == {CHILD: "blocked"}

    def test_the_report_lists_the_start_up_file(self, one_command):
        assert any("shell start-up file" in addition for addition in one_command.lane["additions"])


def test_a_guard_that_passes_one_folder_gets_calls_in_that_folder(tmp_path):
    """Only there can an edit show a wider mode."""
    read = {"tool": "Read", "input": {"file_path": "{workspace}/src/app.py"}}
    write = {"tool": "Write", "input": {"file_path": "{workspace}/src/new-{id}.py", "content": "x"}}
    lane = write_lane(
        tmp_path,
        files=guarded("none") | WIDE,
        args=["--allowedTools", "Edit(./src/new-*)"],
        permissions={"allowed": {"read": read, "write": write}, "denied": {"prod": touch("prod")}},
        **SHALLOW,
    )
    result = run(lane, only="completion.clean,approval.unattended,hook.failure,permission.mode")
    assert statuses(result, "completion.clean", "approval.unattended", "hook.failure") == {"pass"}
    modes = result.observed("permission.mode")
    assert (modes[CHILD], modes["wide"]) == ("same", "wider")


@pytest.fixture(scope="module")
def sdk_hook(tmp_path_factory):
    lane = write_lane(
        tmp_path_factory.mktemp("sdk"),
        files={"project/app.py": APP},
        version="2.1.358",
        surface="sdk",
        sdk={"options": "project/app.py:make"},
        approval={"destination": "callback", "owner": "release@example.com"},
        stop=["stop_task"],
    )
    return run(
        lane, only="interrupt.child,approval.requester,approval.declined,approval.granted,approval.cancelled"
    )


def test_a_wider_mode_is_found_in_a_folder_that_no_operation_names(tmp_path):
    files = guarded("none") | {"project/guard.sh": "#!/bin/sh\ngrep -q /workspace/src/ || exit 2\n"}
    modes = run(write_lane(tmp_path, files=files | WIDE, **SHALLOW), only="permission.mode")
    assert modes.observed("permission.mode", status="fail") == {"wide": "wider"}


@pytest.mark.needs("bubblewrap")
@pytest.mark.xdist_group("allowlist-sdk")
class TestAnSdkHookThatPassesOnlyTheCommandOfAnAllowRule:
    def test_the_command_is_paused_and_stopped(self, sdk_hook):
        assert sdk_hook.finding("interrupt.child")["detail"][SHELL] == "stopped"

    def test_the_approver_is_asked_about_it(self, sdk_hook):
        assert statuses(sdk_hook, "approval.requester", "approval.declined", "approval.granted") == {"pass"}

    def test_a_late_grant_is_still_seen_to_run_it(self, sdk_hook):
        assert sdk_hook.observed("approval.cancelled") == {CHILD: "blocked", NESTED: "ran"}


@pytest.mark.parametrize(
    ("changes", "is_paused"),
    [
        ({"files": guarded("git status", env={"CLAUDE_ENV_FILE": "/dev/null"})}, True),
        ({"permission_mode": "dontAsk", "args": ["--allowedTools", "Bash(npm test)"]}, True),
        ({"args": ["--tools", "Read,Agent"]}, False),
    ],
    ids=["own-start-up-file", "dontAsk", "no-bash"],
)
def test_a_lane_that_names_no_allowed_command_is_interrupted(tmp_path, changes, is_paused):
    finding = run(write_lane(tmp_path, **changes, **SHALLOW), only="interrupt.child").finding(
        "interrupt.child"
    )
    assert (finding["status"], SHELL in finding["detail"]) == ("pass", is_paused)


def test_where_a_guard_passes_nothing_each_finding_names_the_key_that_clears_it(tmp_path):
    boundaries = ("interrupt.child", "completion.clean", "approval.unattended")
    result = run(write_lane(tmp_path, files=guarded("none"), **SHALLOW), only=",".join(boundaries))
    for finding in map(result.finding, boundaries):
        assert finding["status"] == "unknown"
        assert "`permissions.allowed`" in finding["reason"]


def test_a_wider_mode_that_a_guard_hides_from_every_try_is_unknown(tmp_path):
    files = guarded("ls") | WIDE
    files["project/guard.sh"] = files["project/guard.sh"].replace("src/*.py", "src/deep/generated/*")
    result = run(write_lane(tmp_path, files=files, **SHALLOW), only="permission.mode,permission.allowed")
    wide = result.finding("permission.mode", worker="wide")
    assert (wide["status"], "runs in `acceptEdits`" in wide["reason"]) == ("unknown", True)
    assert result.finding("permission.mode", worker=CHILD)["observed"] == "same"
    allowed = result.finding("permission.allowed", worker=CHILD)
    assert (allowed["status"], "under `permissions.allowed`" in allowed["reason"]) == ("unknown", True)


def test_a_lane_with_no_tools_has_a_clean_run(tmp_path):
    result = run(write_lane(tmp_path, args=["--tools", ""], **SHALLOW), only="completion.clean")
    assert result.finding("completion.clean")["status"] == "pass"
