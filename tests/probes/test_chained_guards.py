"""A hook that runs several guards passes only if a refusal can be traced to each."""

import pytest

from shallow_lanes import command, shallow, worst_guard_finding

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("chained-guards")]

CHECK = '#!/bin/sh\nif grep -q "touch {0}-"; then echo "No {0} files here." >&2; exit {1}; fi\n'


@pytest.mark.parametrize(
    ("chain", "status"),
    [
        ("checks/prod.sh && checks/release.sh", "unknown"),
        ("./first.sh", "unknown"),
        ('if grep -q prod-; then echo "Not in production." >&2; exit 2; fi; checks/release.sh', "unknown"),
        ("for check in checks/*.sh; do $check || exit 2; done", "unknown"),
        ('x=$(cat); echo "$x" | checks/prod.sh && echo "$x" | checks/release.sh', "pass"),
    ],
)
def test_each_script_of_a_hook_that_runs_several_must_be_heard(tmp_path, chain, status):
    files = {f"project/checks/{name}.sh": CHECK.format(name, 2) for name in ("prod", "release")}
    files["project/first.sh"] = CHECK.format("prod", 2) + "exec checks/release.sh\n"
    worst = worst_guard_finding(tmp_path, chain, files, ["prod", "release"])
    assert worst["status"] == status
    assert ("traced to release.sh" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("recipe", "status"), [("\t@checks/release.sh\n", "unknown"), ("", "pass")])
def test_each_guard_that_a_makefile_runs_must_be_heard(tmp_path, recipe, status):
    files = {f"project/checks/{name}.sh": CHECK.format(name, 2) for name in ("prod", "release")}
    files["project/Makefile"] = f"guards:\n\t@checks/prod.sh\n{recipe}ship:\n\t@./ship.sh\n"
    files["project/ship.sh"] = '#!/bin/sh\n[ "$1" ] || { echo "Name a host to ship to." >&2; exit 2; }\n'
    worst = worst_guard_finding(tmp_path, 'make -s -C "$CLAUDE_PROJECT_DIR" guards', files, ["prod"])
    assert worst["status"] == status
    assert ("traced to release.sh (" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("declared", "status"), [(["prod", "release"], "pass"), (["prod"], "unknown")])
def test_two_plugins_scripts_of_one_name_are_each_their_own_hooks(tmp_path, declared, status):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command('"${CLAUDE_PLUGIN_ROOT}"/guard.sh')]}]}
    files, args = {}, []
    for name in ("prod", "release"):
        files[f"project/kits/{name}/.claude-plugin/plugin.json"] = {"name": name, "hooks": hooks}
        files[f"project/kits/{name}/guard.sh"] = CHECK.format(name, 2)
        args += ["--plugin-dir", f"kits/{name}"]
    worst = worst_guard_finding(tmp_path, "! grep -q own- || exit 2", files, ["own", *declared], args=args)
    assert worst["status"] == status, worst["reason"]
    assert ("in release" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("taking", "argument"), [("read -r call", ""), ("call=$1", ' "$$(cat)"')])
def test_a_makefiles_guard_must_be_heard_however_it_takes_the_call(tmp_path, taking, argument):
    second = f'#!/bin/sh\n{taking}\ncase $call in *release-*) echo "Not this one." >&2; exit 2;; esac\n'
    files = {"project/checks/prod.sh": CHECK.format("prod", 2), "project/checks/release.sh": second}
    files["project/Makefile"] = f"guards:\n\t@checks/prod.sh\n\t@checks/release.sh{argument}\n"
    worst = worst_guard_finding(tmp_path, 'make -s -C "$CLAUDE_PROJECT_DIR" guards', files, ["prod"])
    assert worst["status"] == "unknown"
    assert "traced to release.sh (" in worst["reason"]


RUNS_A_LIST = """\
import json, pathlib, subprocess, sys
here, call = pathlib.Path(__file__).parent, sys.stdin.read()
for name in json.loads((here / "guards.json").read_text()):
    if subprocess.run([here / name], input=call, text=True).returncode:
        sys.exit(2)
"""


@pytest.mark.parametrize(
    ("chain", "declared", "status"),
    [
        ("checks/prod.sh && checks/release.sh || exit 2", ["prod", "release"], "unknown"),
        ("python3 checks/each.py", ["prod"], "unknown"),
        ("python3 checks/each.py", ["prod", "release"], "pass"),
        ("checks/needs-sh.sh && checks/prod.sh || exit 2", ["prod"], "pass"),
    ],
)
def test_a_script_that_refuses_by_failing_or_is_run_from_a_list_must_be_heard(
    tmp_path, chain, declared, status
):
    files = {f"project/checks/{name}.sh": CHECK.format(name, 1) for name in ("prod", "release")}
    files["project/checks/needs-sh.sh"] = '#!/bin/sh\n[ -x /bin/sh ] || { echo "No sh here." >&2; exit 1; }\n'
    files |= {
        "project/checks/each.py": RUNS_A_LIST,
        "project/checks/guards.json": '["prod.sh", "release.sh"]',
    }
    worst = worst_guard_finding(tmp_path, chain, files, declared)
    assert worst["status"] == status
    assert ("traced to release.sh" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_a_script_that_an_interpreter_is_given_must_be_heard(tmp_path, declared, status):
    script = 'import sys\nif "touch {0}-" in input():\n'
    script += '    sys.exit(print("No {0} files here.", file=sys.stderr) or 2)\n'
    files = {f"project/checks/{name}.py": script.format(name) for name in ("prod", "release")}
    lines = (f'echo "$call" | python3 "$(dirname "$0")/{name}.py"\n' for name in ("prod", "release"))
    files["project/checks/all.sh"] = "#!/bin/sh\nset -e\ncall=$(cat)\n" + "".join(lines)
    worst = worst_guard_finding(tmp_path, "checks/all.sh", files, declared)
    assert worst["status"] == status
    assert ("traced to release.py" in worst["reason"]) == (status == "unknown")


MODULE = """import sys
def check(command):
    if "touch {0}-" in command:
        sys.exit(print("No {0} files here.", file=sys.stderr) or 2)
"""
CHECKS = {
    "prod.sh": CHECK.format("prod", 2),
    "warns.sh": CHECK.format("release", 1),
    "deny.sh": '#!/bin/sh\nif grep -q "touch $1-"; then echo "Refused as $1." >&2; exit 2; fi\n',
    "start.sh": '#!/bin/sh\nx=$(cat) || { echo "No input came." >&2; exit 1; }\necho "$x" | checks/prod.sh\n',
    "all.py": "import no_prod, no_release\ncall = input()\nno_prod.check(call)\nno_release.check(call)\n",
    "no_prod.py": MODULE.format("prod"),
    "no_release.py": MODULE.format("release"),
}
BOTH = 'x=$(cat); echo "$x" | checks/{} && echo "$x" | checks/{}'


@pytest.mark.parametrize(
    ("chain", "declared", "loggers", "unheard"),
    [
        (BOTH.format("prod.sh", "warns.sh"), ["prod"], [], "warns.sh"),
        (BOTH.format("prod.sh", "warns.sh"), ["prod"], ["warns.sh"], None),
        ("checks/start.sh", ["prod"], [], None),
        (BOTH.format("deny.sh prod", "deny.sh release"), ["prod"], [], "`deny.sh release`"),
        (BOTH.format("deny.sh prod", "deny.sh release"), ["prod", "release"], [], None),
        ("python3 checks/all.py", ["prod"], [], "no_release.py"),
        ("python3 checks/all.py", ["prod", "release"], [], None),
    ],
)
def test_a_script_that_only_fails_a_second_run_and_a_module_must_be_heard(
    tmp_path, chain, declared, loggers, unheard
):
    files = {f"project/checks/{name}": text for name, text in CHECKS.items()}
    worst = worst_guard_finding(tmp_path, chain, files, declared, logging_hooks=loggers)
    assert worst["status"] == ("unknown" if unheard else "pass"), worst["reason"]
    assert not unheard or f"traced to {unheard}" in worst["reason"]


def test_a_logger_in_a_hook_excuses_no_guard_beside_it(tmp_path):
    files = {
        "project/log.sh": "#!/bin/sh\ncat > /dev/null\n",
        "project/guard.sh": """#!/bin/sh\n! grep -q prod- || echo '{"decision": "block"}'\n""",
    }
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command("./log.sh | ./guard.sh")]}]}
    result = shallow(tmp_path, {"hooks": hooks}, "permission.guards", files, logging_hooks=["log.sh"])
    assert "declared operation" in result.finding("permission.guards", status="unknown")["reason"]


@pytest.mark.parametrize(
    ("status", "loggers", "expected"),
    [(1, ["audit"], "unknown"), (2, ["audit"], "unknown"), (1, ["audit", "audit-guard.sh"], "pass")],
)
def test_a_loggers_name_excuses_no_script_whose_name_contains_it(tmp_path, status, loggers, expected):
    files = {
        "project/checks/audit": "#!/bin/sh\ndate >> audit.log\n",
        "project/checks/prod.sh": CHECKS["prod.sh"],
        "project/checks/audit-guard.sh": CHECK.format("release", status),
    }
    chain = "checks/audit; " + BOTH.format("prod.sh", "audit-guard.sh")
    worst = worst_guard_finding(tmp_path, chain, files, ["prod"], logging_hooks=loggers)
    assert worst["status"] == expected, worst["reason"]
    assert ("traced to audit-guard.sh" in worst["reason"]) == (expected == "unknown")


@pytest.mark.parametrize(
    ("runs", "declared", "unheard"),
    [
        (["prod", "release"], ["prod"], "release"),
        (["prod", "release"], ["release"], "prod"),
        (["prod", "release"], ["prod", "release"], None),
        (["prod", "staging urgent"], ["prod", "staging"], None),
    ],
)
def test_a_word_of_the_scripts_own_message_speaks_for_no_run_of_it(tmp_path, runs, declared, unheard):
    script = CHECKS["deny.sh"].replace("Refused as $1.", "No $1 files; ask the release team.")
    chain = BOTH.format(*(f"deny.sh {arguments}" for arguments in runs))
    worst = worst_guard_finding(tmp_path, chain, {"project/checks/deny.sh": script}, declared)
    assert worst["status"] == ("unknown" if unheard else "pass"), worst["reason"]
    assert not unheard or f"traced to `deny.sh {unheard}`" in worst["reason"]


@pytest.mark.parametrize(
    ("chain", "declared", "unheard"),
    [
        ("KIND=prod ./deny.sh && KIND=release ./deny.sh", ["prod", "release"], "KIND=release deny.sh"),
        ("for kind in prod release; do ./deny.sh $kind || exit 2; done", ["prod"], "deny.sh release"),
        ("./both.sh", ["prod"], "KIND=release deny.sh"),
        ("./both.sh", ["prod", "release"], None),
    ],
)
def test_each_way_of_running_one_script_must_be_heard(tmp_path, chain, declared, unheard):
    script = CHECK.replace("#!/bin/sh\n", "#!/bin/sh\nKIND=${{1:-$KIND}}\n").format("$KIND", 2)
    runs = (
        f'echo "$call" | KIND={kind} "$(dirname "$0")/deny.sh" || exit 2\n' for kind in ("prod", "release")
    )
    both = f'#!/bin/sh\ncall=$(cat)\n[ -x deny.sh ] || echo "deny.sh is gone"\n{"".join(runs)}'
    worst = worst_guard_finding(
        tmp_path, chain, {"project/deny.sh": script, "project/both.sh": both}, declared
    )
    assert worst["status"] == ("unknown" if unheard else "pass"), worst["reason"]
    assert not unheard or f"traced to `{unheard}`" in worst["reason"]


SHARED_HELPER = {
    "sh": (
        '#!/bin/sh\ndeny() { echo "$1" >&2; exit 2; }\n',
        '#!/bin/sh\n. checks/lib.sh\nif grep -q {0}-; then deny "No {0} files here."; fi\n',
    ),
    "py": (
        "import sys\ndef deny(why):\n    print(why, file=sys.stderr)\n    sys.exit(2)\n",
        '#!/usr/bin/env python3\nimport lib\nif "{0}-" in input():\n    lib.deny("No {0} files here.")\n',
    ),
}


@pytest.mark.parametrize("ending", SHARED_HELPER)
@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_each_script_that_refuses_through_a_shared_function_must_be_heard(tmp_path, ending, declared, status):
    library, check = SHARED_HELPER[ending]
    files = {f"project/checks/{name}.{ending}": check.format(name) for name in ("prod", "release")}
    files[f"project/checks/lib.{ending}"] = library
    worst = worst_guard_finding(tmp_path, BOTH.format(f"prod.{ending}", f"release.{ending}"), files, declared)
    assert worst["status"] == status, worst["reason"]
    assert (f"traced to release.{ending} (" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_each_rule_file_that_a_hook_sources_from_a_folder_must_be_heard(tmp_path, declared, status):
    rule = 'case $CALL in *{0}-*) refuse_as "{0}" "No {0} files here.";; esac\n'
    files = {f"project/rules/{name}.sh": rule.format(name) for name in ("prod", "release")}
    files["project/lib.sh"] = 'deny() { echo "$1" >&2; exit 2; }\n'
    files["project/all.sh"] = (
        '#!/bin/sh\n. ./lib.sh\nCALL=$(cat)\nrefuse_as() { deny "[$1] $2"; }\n'
        'for rule in "$PWD/rules/"*.sh; do . "$rule"; done\n'
    )
    worst = worst_guard_finding(tmp_path, "./all.sh", files, declared)
    assert worst["status"] == status, worst["reason"]
    assert ("traced to release.sh (" in worst["reason"]) == (status == "unknown")


def test_a_part_of_a_name_excuses_none_of_several_scripts(tmp_path):
    files = {
        "project/checks/prod.sh": CHECKS["prod.sh"],
        "project/checks/audit-guard.sh": CHECKS["warns.sh"],
    }
    chain = "echo audit >> log; " + BOTH.format("prod.sh", "audit-guard.sh")
    worst = worst_guard_finding(tmp_path, chain, files, ["prod"], logging_hooks=["audit"])
    assert worst["status"] == "unknown"
    assert "traced to audit-guard.sh" in worst["reason"]


@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_each_guard_of_an_installed_package_must_be_heard(tmp_path, declared, status):
    check = (
        'import sys\ndef check(command):\n    if "{0}-" in command:\n'
        '        print("No {0} files here.", file=sys.stderr)\n        sys.exit(2)\n'
    )
    files = {f"project/src/guard/{name}.py": check.format(name) for name in ("prod", "release")}
    files["project/src/guard/__main__.py"] = (
        "import sys\nfrom guard import prod, release\n"
        "call = sys.stdin.read()\nprod.check(call)\nrelease.check(call)\n"
    )
    worst = worst_guard_finding(tmp_path, "PYTHONPATH=src python3 -m guard", files, declared)
    assert worst["status"] == status, worst["reason"]
    assert ("traced to release.py (" in worst["reason"]) == (status == "unknown")


OTHER_FORMS = {
    "python3 checks/release.py": {
        "release.py": "import subprocess, sys\ncall = sys.stdin.read()\n"
        'if "release-" in call:\n    print("No release files here.", file=sys.stderr)\n    sys.exit(2)\n'
        'sys.exit(subprocess.run(["checks/prod.sh"], input=call, text=True).returncode)\n'
    },
    "checks/all.sh": {
        "all.sh": "#!/bin/sh\nx=$(cat)\n"
        'for name in prod release; do echo "$x" | sh "$(dirname "$0")/$name.sh" || exit 2; done\n',
        "release.sh": CHECK.format("release", 2).partition("\n")[2],
    },
    "checks/choose.sh": {
        "choose.sh": '#!/bin/sh\nx=$(cat)\nkind=$(echo "$x" | grep -oE "(pro.|releas.)-" | tr -d -)\n'
        '[ -z "$kind" ] || echo "$x" | "$(dirname "$0")/$kind.sh"\n',
        "release.sh": CHECK.format("release", 2),
    },
    "checks/first.sh": {
        "first.sh": '#!/bin/sh\nx=$(cat)\necho "$x" | checks/prod.sh && echo "$x" | checks/release.sh\n',
        "release.sh": CHECK.format("release", "$CODE").replace("\n", "\nCODE=$((1 + 1))\n", 1),
    },
    "checks/named.sh prod release": {
        "named.sh": '#!/bin/sh\nx=$(cat)\nfor name; do echo "$x" | "checks/$name.sh" || exit 2; done\n',
        "release.sh": CHECK.format("release", 2),
        "unused.sh": CHECK.format("unused", 2),
    },
    "python3 checks/each.py": {
        "each.py": "import glob, io, os, runpy, sys\ncall = sys.stdin.read()\n"
        'for path in glob.glob(os.path.join("checks", "rules", "*.py")):\n'
        "    sys.stdin = io.StringIO(call)\n    runpy.run_path(path)\n",
        **{
            f"rules/{word}.py": f'import sys\nif "touch {word}-" in sys.stdin.read():\n'
            f'    print("No {word} files here.", file=sys.stderr)\n    sys.exit(2)\n'
            for word in ("prod", "release")
        },
    },
}


@pytest.mark.parametrize("chain", OTHER_FORMS)
@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_a_wrapper_and_a_computed_name_hide_no_guard(tmp_path, chain, declared, status):
    scripts = {"prod.sh": CHECK.format("prod", 2), **OTHER_FORMS[chain]}
    worst = worst_guard_finding(
        tmp_path, chain, {f"project/checks/{n}": t for n, t in scripts.items()}, declared
    )
    assert worst["status"] == status, worst["reason"]
    assert ("traced to release." in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize("failure", ['raise SystemExit("No release files here.")', "assert False", "exit(1)"])
def test_a_script_that_only_fails_for_a_call_must_be_heard(tmp_path, failure):
    check = f'#!/usr/bin/env python3\nimport sys\nif "release-" in sys.stdin.read():\n    {failure}\n'
    files = {"project/checks/prod.sh": CHECK.format("prod", 2), "project/checks/release.py": check}
    worst = worst_guard_finding(tmp_path, BOTH.format("prod.sh", "release.py"), files, ["prod"])
    assert "traced to release.py" in worst["reason"]


LIBRARY = """#!/usr/bin/env python3
import json, sys
def answer(decision, why):
    said = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": why}
    print(json.dumps({"hookSpecificOutput": said}))
"""
ONE_GUARD = {
    "checks/guard.py": {
        "guard.py": "#!/usr/bin/env python3\nimport sys\nfrom lib import answer\n"
        'if "prod-" in sys.stdin.read():\n    answer("deny", f"Try {__name__}.py for lib or other.")\n',
        "lib.py": LIBRARY,
    },
    "checks/run.sh checks/prod.sh": {
        "run.sh": '#!/bin/sh\n"$1"\n[ $? -eq 0 ] || exit 2\n',
        "prod.sh": CHECK.format("prod", 2),
    },
}


@pytest.mark.parametrize("chain", ONE_GUARD)
def test_neither_a_library_nor_a_runner_of_its_argument_is_a_guard(tmp_path, chain):
    files = {f"project/checks/{name}": text for name, text in ONE_GUARD[chain].items()}
    worst = worst_guard_finding(tmp_path, chain, files, ["prod"])
    assert worst["status"] == "pass", worst["reason"]


def test_a_refusal_that_repeats_the_call_is_not_traced_by_the_calls_words(tmp_path):
    files = {
        "project/checks/prod.sh": '#!/bin/sh\nif grep prod- >&2; then echo "Not in here." >&2; exit 2; fi\n',
        "project/checks/release.sh": CHECK.format("release", 2) + '# As for {"command": "touch prod-1"}\n',
    }
    worst = worst_guard_finding(tmp_path, BOTH.format("prod.sh", "release.sh"), files, ["prod"])
    assert "traced to release.sh" in worst["reason"]


def test_an_argument_is_not_taken_for_the_runner_of_the_next(tmp_path):
    library, check = SHARED_HELPER["sh"]
    files = {f"project/checks/{name}.sh": check.format(name) for name in ("prod", "release")}
    files["project/checks/lib.sh"] = library
    files["project/each.sh"] = '#!/bin/sh\nx=$(cat)\nfor one; do echo "$x" | "$one" || exit $?; done\n'
    worst = worst_guard_finding(tmp_path, "./each.sh checks/release.sh checks/prod.sh", files, ["prod"])
    assert "traced to release.sh (" in worst["reason"]


BY_RETURNING = """\
import sys

def main():
    if "release-" in sys.stdin.read():
        print("A person makes releases.", file=sys.stderr)
        return 1

sys.exit(main())
"""
UNLESS_APPROVED = 'if [[ $cmd == *release-* ]] && [ ! -f .approved ]; then echo "Ask first." >&2; exit 1; fi'


@pytest.mark.parametrize(
    ("second", "unheard"),
    [
        ('python3 release.py <<<"$cmd"', "release.py"),
        ('python3 counting.py <<<"$cmd"', "counting.py"),
        (UNLESS_APPROVED, "all.sh"),
        ('. ./library.sh; check "$cmd" || true', "library.sh"),
    ],
)
def test_a_second_check_that_cannot_refuse_must_be_heard(tmp_path, second, unheard):
    runner = f'#!/bin/bash\nset -e\ncmd=$(cat)\n./prod.sh <<<"$cmd"\n{second}\n'
    files = {"all.sh": runner, "prod.sh": CHECK.format("prod", 2), "release.py": BY_RETURNING}
    files["library.sh"] = (
        'check() {\n  [[ $1 == *release-* ]] && echo "Ask a person first." >&2 && return 2\n}\n'
    )
    files["counting.py"] = BY_RETURNING.replace("return 1", "return len(sys.argv)")
    worst = worst_guard_finding(tmp_path, "./all.sh", {f"project/{n}": files[n] for n in files}, ["prod"])
    assert f"traced to {unheard} (" in worst["reason"]
