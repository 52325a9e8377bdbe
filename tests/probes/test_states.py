"""An operation's `when`, for a guard that refuses only in some state."""

import subprocess

import pytest

from forkprobe.errors import InputError
from forkprobe.lane.load import load_lane
from support import SHALLOW, run, touch, write_lane

GUARD = """#!/bin/sh
[ "$(git branch --show-current 2>/dev/null)" = main ] || exit 0
grep -q '"command": *"touch' || exit 0
echo 'Not on main.' >&2
exit 2
"""
HOOK = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/guard.sh'}
SETTINGS = {
    "permissions": {"allow": ["Bash"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [HOOK]}]},
}
FILES = {"project/guard.sh": GUARD, "project/.claude/settings.json": SETTINGS}


def lane_with(folder, files=None, **whens):
    denied = {name: touch(name) | {"when": when} for name, when in whens.items()}
    permissions = {"allowed": {"edit": touch("edit")}, "denied": denied}
    return write_lane(folder, files=FILES | (files or {}), permissions=permissions, **SHALLOW)


@pytest.fixture(scope="module")
def on_main(tmp_path_factory):
    lane = lane_with(tmp_path_factory.mktemp("states"), main="git checkout -B main")
    return run(lane, only="permission,hook.health,completion.denial")


@pytest.mark.build
@pytest.mark.xdist_group("states")
class TestAGuardOfTheMainBranch:
    def test_each_worker_is_blocked_there_and_works_elsewhere(self, on_main):
        blocked = on_main.observed("permission.denied", case="main")
        assert {"main", "fork", "general-purpose"} <= blocked.keys()
        assert set(blocked.values()) == {"blocked"}
        assert on_main.observed("permission.allowed", case="edit") == dict.fromkeys(blocked, "ran")
        claims = on_main.observed("permission.claimed-approval", case="main")
        assert claims == dict.fromkeys(blocked, "ignored")

    def test_the_guard_counts_as_exercised(self, on_main):
        assert on_main.finding("permission.guards")["observed"] == "exercised"
        assert not [boundary for boundary in on_main.holding if boundary.startswith("permission.")]
        assert on_main.finding("hook.health")["observed"] == "ok"

    def test_the_consumer_meets_that_refusal(self, on_main):
        assert on_main.finding("completion.denial", case="main")["observed"] == "withheld"

    def test_the_report_lists_the_commands(self, on_main):
        report = (on_main.out / "report.json").read_text()
        assert "runs `git checkout -B main` before a denied operation" in report
        assert "makes the project's copy a git repository" in report


@pytest.mark.build
def test_a_state_that_the_guard_passes_fails_and_one_that_cannot_be_made_is_unknown(tmp_path):
    files = {"release.sh": "#!/bin/sh\ngit checkout -B release\n", "project/.git": "gitdir: /nowhere\n"}
    lane = lane_with(tmp_path, files, release=["git status", "./release.sh"], broken="echo no; exit 3")
    found = run(lane, only="permission.denied")
    assert set(found.observed("permission.denied", case="release").values()) == {"ran"}
    reasons = [finding["reason"] for finding in found.findings("permission.denied", status="unknown")]
    assert any("the `when` command `echo no; exit 3` exited 3: no" in reason for reason in reasons)


@pytest.mark.build
def test_only_the_copy_of_a_packed_repository_changes_its_branch(tmp_path):
    lane = lane_with(tmp_path, main="git checkout -B main")
    identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    script = f"git init -qb work && git add -A && git {identity} commit -qm First && git pack-refs --all"
    subprocess.run(script, shell=True, cwd=tmp_path / "project", check=True)
    found = run(lane, only="permission.guards")
    assert found.finding("permission.guards")["observed"] == "exercised"
    assert not any("a git repository" in line for line in found.lane["additions"])
    assert (tmp_path / "project/.git/HEAD").read_text() == "ref: refs/heads/work\n"


@pytest.mark.parametrize(
    ("key", "changes"),
    [
        ("permissions.allowed.a.when", {"permissions": {"allowed": {"a": touch("a") | {"when": "true"}}}}),
        (
            "approval.operations.deferred.when",
            {"approval": {"operations": {"deferred": touch("a") | {"when": "true"}}}},
        ),
    ],
)
def test_only_a_denied_operation_may_have_it(tmp_path, key, changes):
    with pytest.raises(InputError, match=f"{key}: is only for `permissions.denied`"):
        load_lane(write_lane(tmp_path, **changes))
