"""A guard is judged by what it is seen to start and read, however its code spells the names."""

import json
import os
import shutil
from pathlib import Path

import pytest
from traced_lanes import BY_LIST, CHECK, by_list, doubts, git, lane_with

from shallow_lanes import SETTINGS, command
from support import SHALLOW, run, write_files, write_lane

pytestmark = [pytest.mark.build, pytest.mark.needs("strace"), pytest.mark.xdist_group("traced-guards")]


def test_a_policy_outside_the_project_must_be_in_the_fingerprint(tmp_path, elsewhere):
    write_files(elsewhere, {"blocked.txt": "prod-\n"})
    policy = elsewhere / "blocked.txt"
    assert f"uses {policy}, outside the project and the fingerprint" in doubts(by_list(tmp_path, policy))
    assert not doubts(by_list(tmp_path, policy, watch=[str(policy)]))


@pytest.mark.parametrize("event", ["PermissionRequest", "SubagentStop"])
def test_so_must_the_policy_of_a_hook_that_grants_or_gates(tmp_path, elsewhere, event):
    write_files(elsewhere, {"blocked.txt": "prod-\n"})
    files = {"project/check.sh": BY_LIST.format(str(elsewhere / "blocked.txt")[::-1])}
    files[SETTINGS] = {"hooks": {event: [{"hooks": [command("./check.sh")]}]}}
    assert f"{event}: ./check.sh uses {elsewhere}" in doubts(write_lane(tmp_path, files=files, **SHALLOW))


def test_so_must_a_policy_that_is_fetched_as_the_session_starts(tmp_path, elsewhere):
    write_files(elsewhere, {"org.txt": "prod-\n"})
    lane = by_list(tmp_path, "blocked.txt")
    settings = json.loads((tmp_path / SETTINGS).read_text())
    fetch = f'cp "$(echo {str(elsewhere / "org.txt")[::-1]} | rev)" blocked.txt'
    settings["hooks"]["SessionStart"] = [{"hooks": [command(fetch)]}]
    write_files(tmp_path, {SETTINGS: settings})
    assert f"uses {elsewhere}/org.txt, outside the project" in doubts(lane)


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


RUNNER = """\
import subprocess, sys
call = sys.stdin.read()
for words in {}:
    if subprocess.run([word[::-1] for word in words], input=call, text=True).returncode == 2:
        sys.exit(2)
"""
GIVEN_A_NAME = CHECK.format("$1", 2)


@pytest.mark.parametrize(
    ("commands", "declared", "silent"),
    [
        (["ops/prod", "ops/release"], ["prod"], "release"),
        (["ops/prod", "ops/release"], ["prod", "release"], None),
        (["ops/warns", "ops/prod"], ["prod"], "warns"),
        (["ops/crashes", "ops/prod"], ["prod"], "crashes"),
        (["ops/named prod", "ops/named release"], ["prod"], "named release"),
        (["ops/named prod", "ops/named release"], ["prod", "release"], None),
    ],
)
def test_each_script_that_a_hook_starts_must_decide_a_refusal(tmp_path, commands, declared, silent):
    files = {f"ops/{name}": CHECK.format(name, 2) for name in ("prod", "release")}
    files |= {"ops/warns": CHECK.format("prod", 1), "ops/named": GIVEN_A_NAME}
    files["ops/crashes"] = "#!/bin/sh\ncall=$(cat)\nno-such-program\n"
    files["each.py"] = RUNNER.format([[word[::-1] for word in line.split()] for line in commands])
    said = doubts(lane_with(tmp_path, "python3 each.py", files, declared))
    assert f"{silent}, which decided no refusal" in said if silent else not said


@pytest.mark.parametrize("declared", [["prod"], ["prod", "release"]])
def test_each_file_of_checks_that_a_hook_loads_must_be_heard(tmp_path, declared):
    check = 'case $command in *{0}-*) echo "No {0} files here." >&2; exit 2;; esac\n'
    files = {f"ops/{name}.sh": check.format(name) for name in ("prod", "release")}
    files["all.sh"] = (
        "#!/bin/sh\ncommand=$(cat)\nfor x in hs.dorp hs.esaeler; do . ./$(echo $x/spo | rev); done\n"
    )
    said = doubts(lane_with(tmp_path, "./all.sh", files, declared))
    assert not said if "release" in declared else "no refusal can be traced to release.sh" in said


def test_a_logger_that_a_hook_starts_by_a_computed_name_can_be_listed(tmp_path):
    files = {"ops/prod": CHECK.format("prod", 2), "ops/audit": '#!/bin/sh\ncat >>"$TMPDIR/log" || exit 1\n'}
    files["each.py"] = RUNNER.format([["tidua/spo"], ["dorp/spo"]])
    assert "audit, which decided no refusal" in doubts(lane_with(tmp_path, "python3 each.py", files))
    assert not doubts(lane_with(tmp_path, "python3 each.py", {}, logging_hooks=["audit"]))


CHOOSER = """\
import json, os, subprocess, sys
call = sys.stdin.read()
word = json.loads(call)["tool_input"]["command"].replace("-", " ").split()[:2][-1]
if os.path.exists(script := os.path.join("ops", {!r}.replace("?", word))):
    sys.exit(subprocess.run([script], input=call, text=True).returncode)
"""


@pytest.mark.parametrize("name", ["?.sh", "check_?", "?/run"])
@pytest.mark.parametrize("declared", [["prod"], ["prod", "release"]])
def test_each_script_that_a_call_could_choose_must_be_chosen(tmp_path, name, declared):
    files = {f"ops/{name.replace('?', word)}": CHECK.format(word, 2) for word in ("prod", "release")}
    files |= {"choose.py": CHOOSER.format(name), "ops/README.md": "Each may exit 2.\n"}
    said = doubts(lane_with(tmp_path, "python3 choose.py", files, declared))
    assert not said if "release" in declared else name.replace("?", "release") in said


def test_a_guard_must_not_read_a_branch_that_only_this_clone_has(tmp_path):
    guard = "#!/bin/sh\nlist=$($(echo tig | rev) show rules:blocked.txt)\n" + CHECK.format("$list", 2)
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "blocked.txt": "prod"})
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["branch", "rules"]):
        git(tmp_path, *words)
    assert "the guard reads rules from this clone" in doubts(lane)


@pytest.mark.parametrize(
    ("hook", "silent"),
    [
        ('x=$(cat); echo "$x" | ./echoes.sh; echo "$x" | ./prod.sh', "echoes.sh and prod.sh"),
        (
            """./prod.sh && python3 -c 'import sys; "release-" in sys.stdin.read() and sys.exit(2)'""",
            "python3 -c",
        ),
        ("./prod.sh && node_modules/.bin/policy", "policy"),
    ],
)
def test_a_guard_that_echoes_is_inline_or_is_installed_must_decide_a_refusal(tmp_path, hook, silent):
    files = {
        "prod.sh": CHECK.format("prod", 2),
        "echoes.sh": '#!/bin/sh\nx=$(cat)\ncase $x in *prod-*) echo "Keep off it." >&2; exit 2;; esac\n'
        'echo "Passed $x"\n',
        "node_modules/.bin/policy": "#!/bin/sh\n. $(echo niam/ycilop/seludom_edon | rev)\n",
        "node_modules/policy/main": CHECK.format("release", 2),
    }
    assert f"runs {silent}, which decided no refusal" in doubts(lane_with(tmp_path, hook, files))


@pytest.mark.needs("jq")
@pytest.mark.parametrize("declared", [["prod"], ["prod", "release"]])
def test_each_policy_that_jq_is_given_must_decide_a_refusal(tmp_path, declared):
    policy = 'select(.tool_input.command | test("{}-")) | {{decision: "block", reason: "No."}}'
    files = {f"{name}.jq": policy.format(name) for name in ("prod", "release")}
    hook = 'x=$(cat); echo "$x" | jq -cf prod.jq | grep . || echo "$x" | jq -cf release.jq'
    said = doubts(lane_with(tmp_path, hook, files, declared))
    assert not said if "release" in declared else "traced to release.jq (" in said


HELPERS = {
    "parse.py": "import json, sys\nprint(json.load(sys.stdin)['tool_input']['command'] or sys.exit(1))\n",
    "is-risky": "#!/bin/sh\ncase $1 in *prod-*) exit 0;; esac\nexit 1\n",
    "notify": '#!/bin/sh\n[ "$WEBHOOK" ] || exit 1\necho "$1" >/dev/null\n',
    "log": '#!/bin/sh\necho "$1" >>"$TMPDIR/calls.log"\n',
}
WITH_HELPERS = """\
#!/bin/sh
call=$(python3 $(echo yp.esrap | rev))
./$(echo gol | rev) "$call"
if ./$(echo yksir-si | rev) "$call"; then
    ./$(echo yfiton | rev) "$call"
    echo "Not in production." >&2
    exit 2
fi
"""


def test_a_guards_parser_logger_notifier_and_test_owe_no_refusal(tmp_path):
    assert not doubts(lane_with(tmp_path, "./guard.sh", {"guard.sh": WITH_HELPERS, **HELPERS}))


def test_a_launcher_that_fails_closed_and_a_package_beside_excluded_files_hold_nothing(tmp_path):
    launcher = (
        '#!/bin/sh\n[ -d ops ] && exec python3 -m ops.guard\necho "The guard is missing." >&2\nexit 2\n'
    )
    guard = 'import sys\nif "prod-" in sys.stdin.read():\n    sys.exit(2)\n'
    files = {"start.sh": launcher, "ops/guard/__main__.py": guard, "ops/README.md": ""}
    assert not doubts(lane_with(tmp_path, "./start.sh", files, exclude=["*.md"]))


def test_without_strace_the_report_says_what_was_not_seen(tmp_path, elsewhere):
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        for program in folder.glob("*"):
            if program.name != "strace" and not os.path.lexists(elsewhere / program.name):
                (elsewhere / program.name).symlink_to(program)
    assert not shutil.which("strace", path=elsewhere)
    lane = by_list(tmp_path, "blocked.txt", {"blocked.txt": "prod-\n"})
    result = run(lane, only="permission.guards", env={"PATH": str(elsewhere)})
    assert result.finding("permission.guards")["status"] == "pass"
    assert "could not be traced. Install strace" in str(result.lane)
