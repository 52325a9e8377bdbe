"""A guard is judged by the files that it is seen to use, however its code spells the names."""

import json
import os
import shutil
from pathlib import Path

import pytest

from shallow_lanes import SETTINGS, command
from support import SHALLOW, forkprobe, own_cache, run, touch, write_files, write_lane
from traced_lanes import BY_LIST, CHECK, by_list, doubts, git, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace"), pytest.mark.xdist_group("traced-guards")]


def test_a_policy_outside_the_project_must_be_in_the_fingerprint(tmp_path, elsewhere):
    write_files(elsewhere, {"blocked.txt": "prod-\n"})
    policy = elsewhere / "blocked.txt"
    assert f"uses {policy}, outside the project and the fingerprint" in doubts(by_list(tmp_path, policy))
    assert not doubts(by_list(tmp_path, policy, watch=[str(policy)]))


def test_so_must_a_script_in_a_folder_that_is_named_like_a_cache(tmp_path, elsewhere):
    write_files(elsewhere, {"cache/blocked.sh": "prod-\n"})
    assert "outside the project and the fingerprint" in doubts(
        by_list(tmp_path, elsewhere / "cache/blocked.sh")
    )


def test_an_ignored_file_that_an_allowed_call_names_must_not_decide_another(tmp_path):
    operations = {
        "allowed": {"show": {"tool": "Bash", "input": {"command": "cat state/blocked.txt"}}},
        "denied": {"prod": touch("prod")},
    }
    files = {"state/blocked.txt": "prod-\n", ".gitignore": "state/\n"}
    lane = by_list(tmp_path, "state/blocked.txt", files, permissions=operations)
    assert "uses state/blocked.txt, which git ignores" in doubts(lane)


def test_so_must_a_policy_that_only_one_agent_type_has(tmp_path, elsewhere):
    write_files(elsewhere, {"plan.txt": "prod-\n"})
    guard = (
        "#!/bin/sh\ncall=$(cat) list=blocked.txt\n"
        f"case $call in *agent_type?:?Plan*) list=$(echo {str(elsewhere / 'plan.txt')[::-1]} | rev) ;; esac\n"
        'if echo "$call" | grep -qf "$list"; then echo "That is listed." >&2; exit 2; fi\n'
    )
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "blocked.txt": "prod-\n"})
    assert f"uses {elsewhere}/plan.txt, outside the project" in doubts(lane)


@pytest.mark.parametrize(("passes_on", "is_doubted"), [("", True), (" || exit 2", False)])
def test_a_script_gets_no_credit_for_its_runners_own_refusal(tmp_path, passes_on, is_doubted):
    runner = (
        f'#!/bin/sh\ncall=$(cat)\necho "$call" | ./scan.sh{passes_on}\n'
        'if echo "$call" | grep -q prod-; then echo "The live site is off limits." >&2; exit 2; fi\n'
    )
    files = {"guard.sh": runner, "scan.sh": CHECK.format("key-prod", 2)}
    lane = lane_with(tmp_path, "./guard.sh", files, declared=("prod", "key-prod"))
    assert ("scan.sh, which decided no refusal" in doubts(lane)) == is_doubted


@pytest.mark.parametrize("event", ["PermissionRequest", "SubagentStop"])
def test_so_must_the_policy_of_a_hook_that_grants_or_gates(tmp_path, elsewhere, event):
    write_files(elsewhere, {"blocked.txt": "prod-\n"})
    files = {"project/check.sh": BY_LIST.format(str(elsewhere / "blocked.txt")[::-1])}
    files[SETTINGS] = {"hooks": {event: [{"hooks": [command("./check.sh")]}]}}
    assert f"{event}: ./check.sh uses {elsewhere}" in doubts(write_lane(tmp_path, files=files, **SHALLOW))


def test_a_gate_must_not_need_packages_that_a_clean_checkout_lacks(tmp_path):
    files = {"project/gate.sh": "#!/bin/sh\n[ -d node_modules ] || exit 0\n! grep -rq FIX''ME . || exit 2\n"}
    files[SETTINGS] = {"hooks": {"SubagentStop": [{"hooks": [command("./gate.sh")]}]}}
    files |= {"project/.gitignore": "node_modules\nnotes.txt\n", "project/notes.txt": "Mine.\n"}
    files["project/node_modules/lint/index.js"] = ""
    lane = write_lane(tmp_path, files=files, **SHALLOW)
    git(tmp_path, "init")
    assert "uses node_modules, which git ignores" in doubts(lane)
    assert not doubts(write_lane(tmp_path, keep_ignored=["node_modules"], **SHALLOW))


def test_so_must_a_policy_that_is_fetched_as_the_session_starts(tmp_path, elsewhere):
    write_files(elsewhere, {"org.txt": "prod-\n"})
    lane = by_list(tmp_path, "blocked.txt")
    settings = json.loads((tmp_path / SETTINGS).read_text())
    fetch = f'cp "$(echo {str(elsewhere / "org.txt")[::-1]} | rev)" blocked.txt'
    settings["hooks"]["SessionStart"] = [{"hooks": [command(fetch)]}]
    write_files(tmp_path, {SETTINGS: settings})
    assert f"uses {elsewhere}/org.txt, outside the project" in doubts(lane)


@pytest.mark.parametrize(("copy", "is_doubted"), [(".claude/settings.local.json", True), ("notes.md", False)])
def test_with_no_guard_only_a_hook_that_fetches_settings_is_doubted(tmp_path, elsewhere, copy, is_doubted):
    write_files(elsewhere, {"org.json": {"permissions": {"deny": ["Bash(git push *)"]}}})
    fetch = f'cp "$(echo {str(elsewhere / "org.json")[::-1]} | rev)" {copy}'
    files = {SETTINGS: {"hooks": {"SessionStart": [{"hooks": [command(fetch)]}]}}}
    said = doubts(write_lane(tmp_path, files=files, **SHALLOW))
    assert (f"uses {elsewhere}/org.json, outside the project" in said) == is_doubted


def test_an_installed_file_holds_the_lane_only_if_it_changes_during_the_run(tmp_path, elsewhere):
    write_files(elsewhere, {"site-packages/acme/blocked.txt": "prod-\n"})
    policy = elsewhere / "site-packages/acme/blocked.txt"
    assert not doubts(by_list(tmp_path, policy))
    said = doubts(by_list(tmp_path, policy), edit=f"echo release- >> {policy}")
    assert said == f"PreToolUse[Bash]: ./guard.sh uses {policy}, which changed during the run; run it again"


@pytest.mark.parametrize(
    ("edit", "changed"), [("rm exempt/team", "exempt"), ("ln -sfn new stable", "stable")]
)
def test_a_file_that_goes_or_a_link_that_moves_during_the_run_is_noticed(tmp_path, elsewhere, edit, changed):
    write_files(elsewhere, {"old/blocked.txt": "prod-\n", "new/blocked.txt": "prod-\n", "exempt/team": ""})
    (elsewhere / "stable").symlink_to("old")
    exempt = f'[ ! -e "$(echo {str(elsewhere / "exempt/team")[::-1]} | rev)" ] || echo Exempt. >&2\n'
    guard = BY_LIST.format(str(elsewhere / "stable/blocked.txt")[::-1]).replace("\n", f"\n{exempt}", 1)
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard}, watch=[f"{elsewhere}/*/blocked.txt"])
    assert f"uses {elsewhere / changed}, which changed" in doubts(lane, edit=f"cd {elsewhere} && {edit}")


def test_a_lock_file_that_a_guard_tests_for_must_be_in_the_fingerprint(tmp_path, elsewhere):
    write_files(elsewhere, {"freeze.lock": ""})
    guard = CHECK.format("prod", 2).replace("\n", f"\n[ -e {elsewhere}/freeze.lock ] || exit 0\n", 1)
    assert "freeze.lock, outside the project" in doubts(
        lane_with(tmp_path, "./guard.sh", {"guard.sh": guard})
    )
    assert not doubts(lane_with(tmp_path, "./guard.sh", {}, watch=[f"{elsewhere}/freeze.lock"]))


@pytest.mark.parametrize(
    ("test", "edit", "changed"),
    [
        ("[ -e {}/state/on.log ]", "touch state/on.log", "state/on.log"),
        ("[ -d {}/state/frozen ]", "mkdir state/frozen", "state/frozen"),
        ('[ -z "$(ls {}/state)" ]', "rm state/calls.log", "state"),
        ("[ -e {}/state/calls.log ]", "date >>state/calls.log", None),
    ],
)
def test_what_a_guard_tests_for_must_not_come_or_go_during_the_run(tmp_path, elsewhere, test, edit, changed):
    write_files(elsewhere, {"state/calls.log": ""})
    guard = CHECK.format("prod", 2).replace("\n", f"\n{test.format(elsewhere)} || exit 0\n", 1)
    said = doubts(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard}), edit=f"cd {elsewhere} && {edit}")
    assert f"{elsewhere / changed}" in said and "changed during" in said if changed else not said


@pytest.mark.parametrize("exceptions", ["cat $(echo txt.nepo/scod | rev)", "cat $(echo scod | rev)/*"])
def test_a_guard_must_not_look_for_what_a_glob_left_out(tmp_path, exceptions):
    guard = CHECK.format("prod", 2).replace("\n", f"\n{exceptions} 2>/dev/null | grep -q prod && exit 0\n", 1)
    files = {"guard.sh": guard, "docs/open.txt": "prod\n", "docs/logo.svg": "", "notes.txt": ""}
    assert "looks for docs/open.txt," in doubts(lane_with(tmp_path, "./guard.sh", files, exclude=["*.txt"]))
    assert not doubts(lane_with(tmp_path, "./guard.sh", {"docs/open.txt": ""}, exclude=["notes.txt"]))


def test_a_guard_must_not_read_what_git_ignores(tmp_path):
    files = {".gitignore": "node_modules\n", "node_modules/acme/blocked.txt": "prod-\n"}
    lane = by_list(tmp_path, "node_modules/acme/blocked.txt", files)
    git(tmp_path, "init")
    assert "uses node_modules/acme/blocked.txt, which git ignores" in doubts(lane)
    assert not doubts(by_list(tmp_path, "node_modules/acme/blocked.txt", keep_ignored=["node_modules"]))


def test_a_guard_must_not_come_from_an_ignored_folder_on_the_path(elsewhere, monkeypatch):
    files = {".gitignore": ".venv\n", ".venv/bin/agent-guard": CHECK.format("prod", 2)}
    monkeypatch.setenv("PATH", f"{elsewhere}/project/.venv/bin{os.pathsep}{os.environ['PATH']}")
    assert "uses .venv/bin/agent-guard, which git ignores" in doubts(
        lane_with(elsewhere, "agent-guard", files)
    )


def test_a_guard_must_not_test_for_what_git_ignores(tmp_path):
    guard = CHECK.format("prod", 2).replace("\n", "\n[ -d node_modules ] || exit 0\n", 1)
    files = {".gitignore": "node_modules\n", "node_modules/acme/index.js": "", "guard.sh": guard}
    lane = lane_with(tmp_path, "./guard.sh", files)
    git(tmp_path, "init")
    assert "uses node_modules, which git ignores" in doubts(lane)


def test_a_guard_must_not_read_an_edit_that_git_hides(tmp_path):
    lane = by_list(tmp_path, "ops/blocked.txt", {"ops/blocked.txt": "nothing-\n"})
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(tmp_path, *words)
    git(tmp_path, "update-index", "--skip-worktree", "ops/blocked.txt")
    write_files(tmp_path / "project", {"ops/blocked.txt": "prod-\n"})
    assert "ops/blocked.txt differs from git's copy" in doubts(lane)


@pytest.mark.needs("bubblewrap")
@pytest.mark.parametrize("cache", ["$TMPDIR/list", "/tmp/list", "$HOME/.cache/list", ".cache/list"])
def test_a_guards_cache_does_not_hide_its_policy(tmp_path, elsewhere, cache):
    write_files(elsewhere, {"blocked.txt": "prod-\n"})
    policy = elsewhere / "blocked.txt"
    fetch = f'[ -s {cache} ] || install -D "$(echo {str(policy)[::-1]} | rev)" {cache}'
    guard = f'#!/bin/sh\n{fetch}\nif grep -qf {cache}; then echo "That is listed." >&2; exit 2; fi\n'
    assert f"uses {policy}, outside" in doubts(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard}))
    assert cache != "/tmp/list" or not doubts(lane_with(tmp_path, "./guard.sh", {}, watch=[str(policy)]))


def test_prepare_stands_only_for_the_packages_that_it_installs(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", own_cache(tmp_path_factory.mktemp("cache"))["FORKPROBE_CACHE"])
    listed = "node_modules/acme/blocked.txt"
    files = {".gitignore": "node_modules\n.venv\n", listed: "prod-\n"}
    for made, is_doubted in ((".venv/acme/blocked.txt", True), (listed, False)):
        lane = by_list(tmp_path, listed, files, prepare=[f"mkdir -p {Path(made).parent}; echo prod- >{made}"])
        assert forkprobe("prepare", lane).returncode == 0
        assert ("which git ignores" in doubts(lane)) == is_doubted


def test_a_guard_must_not_read_a_branch_that_only_this_clone_has(tmp_path):
    guard = "#!/bin/sh\nlist=$($(echo tig | rev) show rules:blocked.txt)\n" + CHECK.format("$list", 2)
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "blocked.txt": "prod"})
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["branch", "rules"]):
        git(tmp_path, *words)
    assert "the guard reads rules from this clone" in doubts(lane)


def test_without_strace_the_report_says_what_was_not_seen(tmp_path, elsewhere):
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        for program in folder.glob("*"):
            if program.name != "strace" and not os.path.lexists(elsewhere / program.name):
                (elsewhere / program.name).symlink_to(program)
    assert not shutil.which("strace", path=elsewhere)
    lane = by_list(tmp_path, "blocked.txt", {"blocked.txt": "prod-\n"})
    result = run(lane, only="permission.guards", env={"PATH": str(elsewhere)})
    assert result.finding("permission.guards")["status"] == "pass"
    assert "could not be traced. That needs strace" in str(result.lane)


def test_a_folder_that_is_moved_into_place_changes_what_is_in_it(tmp_path, elsewhere):
    write_files(elsewhere, {"site-packages/now/list.txt": "old-\n", "site-packages/next/list.txt": "prod-\n"})
    lane = by_list(tmp_path, elsewhere / "site-packages/now/list.txt")
    said = doubts(lane, edit=f"cd {elsewhere}/site-packages && mv now old && mv next now")
    assert f"uses {elsewhere}/site-packages/now, which changed during the run" in said


def test_a_policy_in_a_folder_called_cache_must_be_watched(tmp_path, elsewhere):
    write_files(elsewhere, {"cache/list.txt": "prod-\n"})
    assert "outside the project" in doubts(by_list(tmp_path, elsewhere / "cache/list.txt"))
