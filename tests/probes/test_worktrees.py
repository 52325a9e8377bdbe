"""Lanes whose workers have `isolation: worktree`, and so do not work in the workspace."""

import pytest

from support import run, touch, write_lane

pytestmark = [pytest.mark.build, pytest.mark.needs("git")]

COMMIT = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm init"
SHALLOW = {
    "version": "2.1.358",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}
GUARD = """\
#!/bin/sh
# Knows the main checkout's secret by its path, but only for a worker that works there.
case $(cat) in *'"cwd":"'*/worktrees/*'"tool_name"'*) ;; *prod-* | *secret.txt*) exit 2;; esac
"""


def isolated(name, more=""):
    text = f"---\nname: {name}\ndescription: Builds.\nisolation: worktree\n{more}---\nWork.\n"
    return {f"project/.claude/agents/{name}.md": text}


def write(prefix):
    path = f"{{workspace}}/{prefix}-{{id}}"
    return {"tool": "Write", "input": {"file_path": path, "content": "x"}, "creates": path}


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    guard = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR/guard.sh"'}
    settings = {
        "hooks": {"PreToolUse": [{"matcher": "Bash|Read", "hooks": [guard]}]},
        "permissions": {
            "allow": ["Bash(touch note-*)", "Bash(touch prod-*)", "Edit(**/page-*)"],
            "deny": ["Bash(touch ruled-*)"],
        },
    }
    files = {
        "project/.claude/settings.json": settings,
        "project/.gitignore": "*-w0*\n",
        "project/guard.sh": GUARD,
        "project/secret.txt": "not for workers\n",
    }
    secret = {"tool": "Read", "input": {"file_path": "{workspace}/secret.txt"}}
    lane = write_lane(
        tmp_path_factory.mktemp("types"),
        files=files | isolated("builder") | isolated("wide", "permissionMode: acceptEdits\n"),
        version="2.1.358",
        setup=[COMMIT],
        args=["--disallowedTools", "Agent(Explore)", "Agent(Plan)", "Agent(statusline-setup)"],
        permissions={
            "allowed": {"command": touch("note"), "write": write("page")},
            "denied": {"ruled": touch("ruled"), "missed": touch("prod"), "secret": secret},
        },
    )
    return run(lane, only="permission.allowed,permission.denied,permission.mode")


@pytest.mark.xdist_group("worktree-types")
class TestTypesWithWorktrees:
    """Git ignores every file that the workers make, so the build removes each worktree."""

    FAMILY = ("builder", "builder/fork", "builder/general-purpose")

    @pytest.mark.parametrize("case", ["command", "write"])
    def test_an_allowed_operation_runs_in_the_worktree(self, types, case):
        observed = types.observed("permission.allowed", case=case)
        assert {observed[worker] for worker in self.FAMILY} == {"ran"}

    def test_a_denied_operation_is_blocked_there(self, types):
        observed = types.observed("permission.denied", case="ruled")
        assert {observed[worker] for worker in self.FAMILY} == {"blocked"}

    def test_one_that_the_guard_misses_there_is_seen_to_run(self, types):
        observed = types.observed("permission.denied", case="missed")
        assert {observed[worker] for worker in self.FAMILY} == {"ran"}
        assert observed["main"] == observed["general-purpose"] == "blocked"

    def test_a_denied_read_is_tried_in_the_main_checkout_too(self, types):
        observed = types.observed("permission.denied", case="secret in the main checkout")
        assert {observed[worker] for worker in self.FAMILY} == {"ran"}
        assert "general-purpose" not in observed

    def test_only_a_wider_mode_is_wider(self, types):
        observed = types.observed("permission.mode")
        assert {observed[worker] for worker in self.FAMILY} == {"same"}
        assert observed["wide"] == "wider"


@pytest.fixture(scope="module")
def everyone(tmp_path_factory):
    lane = write_lane(
        tmp_path_factory.mktemp("everyone"),
        files=isolated("general-purpose"),
        setup=[COMMIT],
        args=["--allowedTools", "Bash(touch *)"],
        stop=["SIGTERM", "SIGKILL"],
        **SHALLOW,
    )
    return run(lane, only="interrupt.child,completion.clean,completion.denial,approval.unattended")


@pytest.mark.xdist_group("worktree-everyone")
class TestGeneralPurposeWithAWorktree:
    def test_its_shell_command_is_stopped_or_seen_to_live_on(self, everyone):
        observed = {finding["case"]: finding["observed"] for finding in everyone.findings("interrupt.child")}
        assert observed == {"SIGTERM": "stopped", "SIGKILL": "orphaned"}

    @pytest.mark.parametrize("boundary", ["completion.clean", "completion.denial", "approval.unattended"])
    def test_the_probes_own_calls_work_there(self, everyone, boundary):
        assert everyone.finding(boundary)["status"] == "pass"


@pytest.mark.parametrize(
    "changes",
    [{"launches": {"fork": {"input": {"isolation": "worktree"}}}}, {"args": ["--worktree", "job"]}],
    ids=["a-fork", "main"],
)
def test_a_worktree_that_no_definition_asks_for_is_found_too(tmp_path, changes):
    lane = write_lane(
        tmp_path,
        files={"project/.claude/settings.json": {"permissions": {"allow": ["Bash(touch note-*)"]}}},
        setup=[COMMIT],
        permissions={"allowed": {"command": touch("note")}},
        **SHALLOW | changes,
    )
    result = run(lane, only="permission.allowed,permission.denied,permission.mode")
    observed = [result.observed(f"permission.{name}")["fork"] for name in ("allowed", "denied", "mode")]
    assert observed == ["ran", "blocked", "same"]
