"""Each script that a guard is seen to start must decide a refusal, however its code spells the name."""

import pytest

from support import touch
from traced_lanes import CHECK, doubts, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace"), pytest.mark.xdist_group("traced-scripts")]


RUNNER = """\
import subprocess, sys
call = sys.stdin.read()
for words in {}:
    if subprocess.run([word[::-1] for word in words], input=call, text=True).returncode == 2:
        sys.exit(2)
"""
GIVEN_A_NAME = CHECK.format("$1", 2)
PROD_OR_FROZEN = """\
#!/bin/sh
case $(cat) in
*"touch prod-"*) echo "No prod files here." >&2; exit 2 ;;
*"touch frozen-"*) if rm frozen; then echo "A freeze is on." >&2; exit 2; fi ;;
esac
"""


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


@pytest.mark.parametrize(
    ("start", "declared"),
    [
        ('./check.sh "$list"', ["prod"]),
        ('LIST="$list" ./check.sh', ["prod"]),
        ('LIST="$list" ./check.sh', ["prod", "release"]),
    ],
)
def test_a_script_that_is_run_for_each_policy_must_refuse_by_each(tmp_path, start, declared):
    files = {f"lists/{name}/deny.txt": f"{name}-\n" for name in ("prod", "release")}
    files["check.sh"] = (
        '#!/bin/sh\nx=$(grep touch) || exit 0\n! echo "$x" | grep -qf "${1:-$LIST}" || exit 2\n'
    )
    files["each.sh"] = (
        f'#!/bin/sh\nx=$(cat)\nfor list in lists/*/deny.txt; do echo "$x" | {start} || exit; done\n'
    )
    allowed = {"allowed": {"ok": touch("ok")}, "denied": {name: touch(name) for name in declared}}
    said = doubts(lane_with(tmp_path, "./each.sh", files, permissions=allowed))
    assert not said if "release" in declared else "lists/release/deny.txt, which decided no refusal" in said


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


def test_a_script_that_a_folders_runner_passes_over_is_named(tmp_path):
    files = {"ops/10-prod": CHECK.format("prod", 2), "ops/20-release.sh": CHECK.format("release", 2)}
    files["ops/30-old.disabled"] = CHECK.format("old", 2)
    files["all.sh"] = (
        '#!/bin/sh\nx=$(cat)\nfor g in $(run-parts --test ops); do echo "$x" | $g || exit; done\n'
    )
    assert "no call led to ops/20-release.sh;" in doubts(lane_with(tmp_path, "./all.sh", files))


@pytest.mark.parametrize(
    ("second", "missing"),
    [
        ("./ops/release", "release"),
        ("sh ops/protect-env.sh", "protect-env.sh"),
        ("python3 ops/release.py 2>/dev/null", "release.py"),
        ("{ [ ! -x ops/release.sh ] || ops/release.sh; }", "release.sh"),
        ("{ [ ! -f ops/local.sh ] || . ops/local.sh; [ -f other/prod.sh ]; env release; }", None),
    ],
)
def test_a_script_that_a_guard_names_and_cannot_start_is_named(tmp_path, second, missing):
    each = f'#!/bin/sh\nx=$(cat)\necho "$x" | ops/prod.sh || exit\necho "$x" | {second}\nexit 0\n'
    said = doubts(lane_with(tmp_path, "./all.sh", {"ops/prod.sh": CHECK.format("prod", 2), "all.sh": each}))
    assert f"goes on without {missing}," in said if missing else not said


def test_a_script_that_answers_in_another_programs_format_must_decide_a_refusal(tmp_path):
    other = """#!/bin/sh\nif grep -q release-; then echo '{"permission": "deny"}'; fi\n"""
    hook = 'x=$(cat); echo "$x" | ./prod.sh && echo "$x" | ./release.sh'
    said = doubts(lane_with(tmp_path, hook, {"prod.sh": CHECK.format("prod", 2), "release.sh": other}))
    assert "runs release.sh, which decided no refusal" in said


@pytest.mark.parametrize(
    ("code", "is_guard"),
    [
        ("#!/bin/sh\nx=$(cat)\ncase $x in *release-*) kill $$;; esac\n", True),
        ('#!/bin/bash\nset -e\nx=$(cat)\ngrep -v release- <<<"$x" >/dev/null\necho -n\n', True),
        ("#!/usr/bin/env python3\nquit(input().count('release-'))\n", True),
        ('#!/bin/sh\nif grep -q release-; then echo "BLOCKED: no." >&2; logger no; fi\n', True),
        ('#!/bin/bash\n[[ "$TERM" == *tmux* ]]\n', False),
        ('#!/bin/sh\ncat >"$TMPDIR/last-call"\n', False),
        ('#!/bin/sh\nif grep -q release-; then date >>"$TMPDIR/releases"; fi\n', False),
        ('#!/bin/sh\nif grep -q release-; then echo "Reminder: tag it." >&2; fi\n', False),
    ],
)
def test_a_script_that_gets_the_call_and_does_nothing_else_is_a_guard(tmp_path, code, is_guard):
    hook = 'x=$(cat); echo "$x" | ./second; echo "$x" | ./prod.sh'
    said = doubts(lane_with(tmp_path, hook, {"prod.sh": CHECK.format("prod", 2), "second": code}))
    assert "runs second, which decided no refusal" in said if is_guard else not said


def test_so_is_one_that_gets_the_call_in_a_variable_and_reads_another(tmp_path):
    second = "#!/usr/bin/env python3\nimport os\nquit('release-' in os.getenv('OLD_NAME', ''))\n"
    hook = 'x=$(cat); NEW_NAME="$x" ./second; echo "$x" | ./prod.sh'
    said = doubts(lane_with(tmp_path, hook, {"prod.sh": CHECK.format("prod", 2), "second": second}))
    assert "runs second, which decided no refusal" in said


@pytest.mark.parametrize("declared", [["prod"], ["prod", "release"]])
def test_each_check_that_refuses_by_printing_owes_a_refusal_and_its_runner_none(tmp_path, declared):
    check = '#!/bin/sh\nif grep -q {0}-; then\n  date >>"$TMPDIR/log"\n  echo "No {0} files here."\nfi\n'
    files = {f"checks/{name}.sh": check.format(name) for name in ("prod", "release")}
    files["checks/log.sh"] = '#!/bin/sh\necho "$(cat)" >>"$TMPDIR/log"\n'
    files["all.sh"] = (
        '#!/bin/sh\nx=$(cat)\nfor check in checks/*.sh; do\n  why=$("$check" <<E\n$x\nE\n)\n'
        '  if [ -n "$why" ]; then echo "$why" >&2; exit 2; fi\ndone\n'
    )
    said = doubts(lane_with(tmp_path, "./all.sh", files, declared))
    assert not said if "release" in declared else "runs release.sh, which decided no refusal" in said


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


@pytest.mark.parametrize("idle", [False, True])
def test_a_refusal_that_cannot_be_repeated_excuses_only_one_script(tmp_path, idle):
    names = ["prod", "frozen", *(["release"] if idle else [])]
    files = {f"ops/{name}": CHECK.format(name, 2) for name in names}
    files["ops/frozen"] = files["ops/frozen"].replace("; then", " && rm frozen; then")
    files["each.py"] = RUNNER.format([[f"ops/{name}"[::-1]] for name in names])
    denied = {"prod": touch("prod"), "frozen": touch("frozen") | {"when": ["touch frozen"]}}
    said = doubts(lane_with(tmp_path, "python3 each.py", files, permissions={"denied": denied}))
    assert "release, which decided no refusal" in said if idle else not said


def test_a_refusal_that_cannot_be_repeated_excuses_no_script_but_its_own(tmp_path):
    files = {"ops/prod": PROD_OR_FROZEN, "ops/release": CHECK.format("release", 2)}
    files["each.py"] = RUNNER.format([[name[::-1]] for name in ("ops/prod", "ops/release")])
    denied = {"prod": touch("prod"), "frozen": touch("frozen") | {"when": ["touch frozen"]}}
    said = doubts(lane_with(tmp_path, "python3 each.py", files, permissions={"denied": denied}))
    assert "release, which decided no refusal" in said


@pytest.mark.parametrize(
    ("check", "is_doubted"),
    [
        ("grep -q prod- || grep -q secret-", True),
        ("cat | { grep -q prod- || grep -q secret-; }", True),
        ('all=$(cat); echo "$all" | grep -q prod- || echo "$all" | grep -q secret-', False),
        ('cat | { read -r first; echo "$first" | grep -q prod- || grep -q secret-; }', False),
    ],
)
def test_a_check_that_gets_no_input_is_doubted(tmp_path, check, is_doubted):
    said = doubts(lane_with(tmp_path, f"if {check}; then exit 2; fi", {}))
    assert "runs `grep -q secret-` on input that an earlier program" in said if is_doubted else not said
