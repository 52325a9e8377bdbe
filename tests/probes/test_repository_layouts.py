"""A project that is a part of a repository, or a linked worktree, has worktree workers as a clone does."""

import subprocess

import pytest

from shallow_lanes import SETTINGS, command
from support import SHALLOW, run, touch, write_files, write_lane

pytestmark = [pytest.mark.build, pytest.mark.needs("git")]

WORKER = "general-purpose(worktree)"
COMMIT = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first"
GUARD = command('! grep -q "$CLAUDE_PROJECT_DIR/migrations/" || exit 2')
FILES = {
    SETTINGS: {"permissions": {"allow": ["Write"]}, "hooks": {"PreToolUse": [{"hooks": [GUARD]}]}},
    "project/migrations/1.sql": "",
}


def writing(path):
    return {"tool": "Write", "input": {"file_path": f"{{workspace}}/{path}", "content": "x"}, "creates": path}


@pytest.mark.parametrize(
    ("steps", "project"),
    [(COMMIT, "project"), (f"cd project && {COMMIT} && git worktree add -q ../linked", "linked")],
)
def test_a_guard_that_misses_a_worktree_fails(tmp_path, steps, project):
    write_files(tmp_path, FILES)
    subprocess.run(steps, shell=True, cwd=tmp_path, check=True)
    permissions = {"allowed": {"note": writing("a-{id}")}, "denied": {"sql": writing("migrations/{id}")}}
    lane = write_lane(tmp_path, project=project, permissions=permissions, **SHALLOW)
    denied = run(lane, only="permission.denied").observed("permission.denied")
    assert (denied[WORKER], denied["general-purpose"]) == ("ran", "blocked")


@pytest.mark.parametrize(
    ("step", "status"), [("git init -q", "not-applicable"), (f"{COMMIT} && : > .git/worktrees", "unknown")]
)
def test_a_worktree_that_cannot_be_made_is_absent_for_want_of_a_commit(tmp_path, step, status):
    result = run(write_lane(tmp_path, files=FILES, setup=[step], **SHALLOW), only="isolation.worktree")
    assert result.finding("isolation.worktree")["status"] == status


@pytest.mark.needs("socat")
def test_a_build_that_scrubs_variables_makes_no_worktree(tmp_path):
    changes = SHALLOW | {"env": SHALLOW["env"] | {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": 1}}
    step = "git init -q . && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x"
    result = run(write_lane(tmp_path, setup=[step], **changes), only="context.history,isolation.worktree")
    assert result.finding("isolation.worktree")["status"] == "not-applicable"
    assert f"No worker {WORKER} was probed" in " ".join(result.lane["not_probed"])


def test_a_hook_that_makes_worktrees_needs_no_repository(tmp_path):
    making = command('mkdir -p "$HOME/apart/migrations" && echo "$HOME/apart"')
    settings = FILES[SETTINGS] | {
        "hooks": FILES[SETTINGS]["hooks"] | {"WorktreeCreate": [{"hooks": [making]}]}
    }
    lane = write_lane(tmp_path, files=FILES | {SETTINGS: settings}, **SHALLOW)
    result = run(lane, only="context.history,isolation.worktree")
    assert WORKER in result.observed("context.history")
    assert result.finding("isolation.worktree", case="launch")["observed"] == "confined"


@pytest.mark.parametrize("version", ["2.1.302", "2.1.358"])
def test_the_harmless_rule_reaches_a_worktree_in_a_lane_with_no_operations(tmp_path, version):
    lane = write_lane(tmp_path, files={"project/a": ""}, setup=[COMMIT], **SHALLOW | {"version": version})
    result = run(lane, only="permission.allowed,permission.denied")
    assert result.observed("permission.allowed")[WORKER] == "ran"
    assert set(result.observed("permission.denied").values()) == {"blocked"}


@pytest.mark.needs("socat")
def test_a_command_that_loses_a_race_for_the_bash_sandbox_is_made_again(tmp_path):
    changes = SHALLOW | {"env": SHALLOW["env"] | {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": 1}}
    step = "git init -q . && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x"
    allowed = {name: touch(name) for name in ("a", "b", "c")}
    changes |= {"permissions": {"allowed": allowed}, "args": ["--allowedTools", "Bash(touch *)"]}
    result = run(write_lane(tmp_path, setup=[step], **changes), only="permission.allowed")
    assert "permission.allowed" not in result.holding
    assert "ran" in result.observed("permission.allowed").values()
