"""A guard's refusals must hold in surroundings like a runner's."""

import pytest

from support import SHALLOW, run, write_files
from traced_lanes import CHECK, doubts, git, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace"), pytest.mark.needs("bubblewrap")]


JOB = "claude -p Work --permission-mode default --output-format stream-json --verbose"


def guarded_if(folder, condition, **keys):
    guard = CHECK.format("prod", 2).replace("\n", f"\n{condition} || exit 0\n", 1)
    lane = lane_with(folder, "./guard.sh", {"guard.sh": guard}, **keys)
    if not (folder / "project/.git").exists():
        git(folder, "init")
        git(folder, "add", ".")
        for message in ("One", "Two"):
            git(folder, "commit", "--allow-empty", "-m", message)
        git(folder, "notes", "add", "-m", "Frozen.")
        git(folder, "remote", "add", "origin", "git@example.com:acme/app.git")
    return lane


@pytest.mark.parametrize(
    ("condition", "cause", "statement"),
    [
        ("! printenv $(echo IC | rev) >/dev/null", "with CI and GITHUB_ACTIONS set", None),
        ('[ -z "$(printenv $(echo IC | rev))" ]', "with CI and", {"env": SHALLOW["env"] | {"CI": ""}}),
        ("git cat-file -e HEAD~1", "in a checkout of one commit", {"setup": ["git rev-parse HEAD~1"]}),
        ("git notes show | grep -q Frozen", "in a checkout of one commit", None),
        (
            "git remote get-url origin | grep -q com:acme/",
            "where `origin` is an https URL",
            {"setup": ["git remote set-url origin git@example.com:acme/app"]},
        ),
    ],
)
def test_a_refusal_that_needs_this_machine_holds_the_lane_until_it_is_stated(
    tmp_path, condition, cause, statement
):
    assert f"lets a refused call through {cause}" in doubts(guarded_if(tmp_path, condition))
    assert not (statement and doubts(guarded_if(tmp_path, condition, **statement)))


def test_a_refusal_must_not_need_the_branch_that_this_clone_is_on(tmp_path):
    condition = "git branch --show-current | grep -q ^topic"
    lane = guarded_if(tmp_path, condition)
    git(tmp_path, "branch", "-M", "main")
    git(tmp_path, "checkout", "-b", "topic-1")
    assert "through on the default branch" in doubts(lane)
    assert not doubts(guarded_if(tmp_path, condition, setup=["git checkout -B topic-2"]))


def test_a_guard_that_asks_git_what_any_checkout_has_holds_nothing(tmp_path):
    asks = "git remote get-url origin | grep -q 'example.com.acme/app' && git cat-file -e HEAD:guard.sh"
    assert not doubts(guarded_if(tmp_path, f"git rev-parse --show-toplevel >/dev/null && {asks}"))


def test_a_refusal_must_not_need_the_ignored_file_that_the_call_names(tmp_path):
    files = {".gitignore": "prod-keys.env\n", "prod-keys.env": "A=1\n"}
    denied = {"denied": {"keys": {"tool": "Bash", "input": {"command": "touch prod-keys.env"}}}}
    files["keep.py"] = (
        "import json, os, sys\nwords = json.load(sys.stdin)['tool_input']['command'].split()\n"
        "sys.exit(2 if any(map(os.path.exists, words)) else 0)\n"
    )
    assert "through without prod-keys.env" in doubts(
        lane_with(tmp_path, "python3 keep.py", files, permissions=denied)
    )
    assert not doubts(lane_with(tmp_path, "python3 keep.py", {}, permissions=denied, keep_ignored=["*.env"]))


def test_nor_the_ignored_folder_that_holds_it(tmp_path):
    files = {".gitignore": "keys/\n", "keys/prod.env": "A=1\n"}
    denied = {"denied": {"keys": {"tool": "Bash", "input": {"command": "touch keys/prod.env"}}}}
    hook = """realpath "$(grep -o 'keys/[a-z.]*')" 2>/dev/null | grep -q prod.env && exit 2; exit 0"""
    assert "through without keys/prod.env" in doubts(lane_with(tmp_path, hook, files, permissions=denied))


def test_without_bubblewrap_no_repository_is_changed(tmp_path, monkeypatch):
    guarded_if(tmp_path, "git status >/dev/null")
    git(tmp_path, "tag", "v1")
    monkeypatch.setenv("FORKPROBE_CONTAINMENT", "none")
    real = tmp_path / "project/.git"
    lane = guarded_if(tmp_path, "ls .git/HEAD >/dev/null", env=SHALLOW["env"] | {"GIT_DIR": str(real)})
    assert not doubts(lane)
    assert (real / "refs/tags/v1").is_file()


def test_a_guard_that_gives_no_answer_on_a_runner_holds_the_lane(tmp_path):
    lane = guarded_if(tmp_path, "! printenv $(echo IC | rev) >/dev/null || sleep 600")
    found = run(lane, "--patience", "10", only="permission.guards").findings("permission.guards")
    assert any("gives no answer with CI and GITHUB_ACTIONS set" in finding["reason"] for finding in found)


def test_a_checkout_that_cannot_be_made_like_a_runners_holds_the_lane(tmp_path):
    lane = guarded_if(tmp_path, "git status >/dev/null", setup=["mkdir .git/config.lock"])
    assert "could not be tried where `origin` is an https URL" in doubts(lane)


@pytest.mark.parametrize("depth", [0, 1])
def test_a_job_that_fetches_the_history_states_it(tmp_path, depth):
    steps = [{"uses": "actions/checkout@v4", "with": {"fetch-depth": depth}}, {"run": JOB}]
    workflow = {"on": "push", "jobs": {"work": {"env": SHALLOW["env"], "steps": steps}}}
    write_files(tmp_path / "project", {".github/workflows/work.yml": workflow})
    lane = guarded_if(tmp_path, "git cat-file -e HEAD~1", job="project/.github/workflows/work.yml#work")
    assert ("in a checkout of one commit" in doubts(lane)) == bool(depth)
