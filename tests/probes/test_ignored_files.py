"""A lane whose programs go on without a git-ignored file must say whether production has it."""

import json
import os

import pytest

from shallow_lanes import command
from support import SHALLOW, run, touch, write_files, write_lane
from traced_lanes import doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

IGNORED = {".gitignore": "build/\n.venv/\n", "build/denied.txt": "WebFetch\n", "build/gate": "#!/bin/sh\n"}
CLAUDE = "claude -p Review --output-format stream-json --verbose"
IN_AN_ARGUMENT = f'{CLAUDE} --disallowedTools "Teleport $(cat build/denied.txt)"'
SCRIPTS = {
    "in an argument": (IN_AN_ARGUMENT, "build/denied.txt"),
    "on PATH": (f'PATH="$PWD/build:$PATH"; {CLAUDE}; if command -v gate; then gate; fi', "build/gate"),
    "required": (f'denied=$(cat build/denied.txt); {CLAUDE} --disallowedTools "$denied"', None),
    "required later": (f"{CLAUDE}; build/gate", None),
    "made": (f"cat build/denied.txt | wc; mkdir -p build; echo x >build/denied.txt; {IN_AN_ARGUMENT}", None),
    "added to": (f"mkdir -p build; echo Read >>build/denied.txt; {IN_AN_ARGUMENT}", "build/denied.txt"),
    "made with more": (
        f"mkdir -p build; (echo WebFetch; date +T%N) >build/denied.txt; {IN_AN_ARGUMENT}",
        None,
    ),
    "merged": (
        f"mkdir -p build; echo $(cat build/denied.txt) $$ >a; mv a build/denied.txt; {IN_AN_ARGUMENT}",
        "build/denied.txt",
    ),
    "in a folder that it tests for": (f"if [ -d build ]; then . build/gate; fi; {CLAUDE}", None),
    "cleared": (f"rm -f build/denied.txt; {CLAUDE}", None),
    "tested and cleared": (f"for f in build/denied.txt; do ls $f && rm $f; done; {CLAUDE}", None),
    "made the same": (f"mkdir -p build; echo WebFetch >a; cp a build/denied.txt; {IN_AN_ARGUMENT}", None),
    "not replaced": (
        f"mkdir -p build; echo x >a; cp -n a build/denied.txt | wc; {IN_AN_ARGUMENT}",
        "build/denied.txt",
    ),
    "with its folder": (f"mkdir -p build copy; cp -r build/. copy; {CLAUDE}", "build/denied.txt, build/gate"),
    "beside a check of the answer": (
        'claude -p Review --disallowedTools "Teleport $(cat build/denied.txt)" >out; [ $(wc -l <out) = 1 ]',
        "build/denied.txt",
    ),
    "in a script that always fails": (f"{IN_AN_ARGUMENT}; false", "build/denied.txt"),
    "only after a failure": (f"{CLAUDE} || grep -f build/denied.txt log", "build/denied.txt"),
    "archived": (f"mkdir -p build; {CLAUDE} >build/run; tar czf all.tgz build", None),
    "before a required one": (f"{IN_AN_ARGUMENT}; build/gate", "build/denied.txt"),
    "after a required one": (f"build/gate; {IN_AN_ARGUMENT}", "build/denied.txt"),
}


def doubts_of_command(folder, script, **keys):
    return doubts_of_job(folder, IGNORED, f"set -e\n{script}", **keys)


def doubts_of_job(folder, files, script, **keys):
    write_files(folder / "project", files | {"job.sh": f"#!/bin/sh\n{script}\n"})
    keys |= {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    return doubts(write_lane(folder, **SHALLOW | keys), boundary="config.settings")


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_command_is_doubted_for_a_file_that_it_misses_and_still_succeeds(tmp_path, name):
    script, missed = SCRIPTS[name]
    said = doubts_of_command(tmp_path, script)
    assert f"use {missed}, which git ignores" in said if missed else not said


@pytest.mark.parametrize(("ending", "is_doubted"), [("txt", True), ("sh", False)])
def test_files_that_eight_starts_do_not_reach_are_doubted_or_listed(tmp_path, ending, is_doubted):
    parts = {f"build/{number}.{ending}": ":\n" for number in range(10)}
    script = f"#!/bin/sh\nset -e\n{'; '.join(f'. ./{part}' for part in parts)}\n"
    write_files(tmp_path / "project", {".gitignore": "build/\n", "prepare.sh": script, **parts})
    result = run(write_lane(tmp_path, setup=["./prepare.sh"], **SHALLOW), only="config.settings")
    said = " ".join(finding["reason"] for finding in result.findings("config.settings"))
    assert ("were not seen to need that in 8 starts" in said) == is_doubted
    assert ("not started without build/8.sh, build/9.sh" in json.dumps(result.report)) != is_doubted


def test_a_module_that_is_found_by_listing_is_tried_before_those_that_are_named(tmp_path):
    parts = {f"build/part{number}.sh": ":\n" for number in range(10)}
    loading = "".join(f". ./{part}\n" for part in parts) + "for f in $(ls build/*.more.sh); do . ./$f; done"
    files = {".gitignore": "build/\n", "prepare.sh": f"#!/bin/sh\nset -e\n{loading}\n", **parts}
    write_files(tmp_path / "project", files | {"build/stale.more.sh": ":\n"})
    said = doubts(write_lane(tmp_path, setup=["./prepare.sh"], **SHALLOW), boundary="config.settings")
    assert "use build/stale.more.sh, which git ignores, and go on" in said


def test_an_environment_that_a_script_activates_if_it_is_there_is_left_out_whole(tmp_path):
    write_files(tmp_path / "project/.venv", {"bin/activate": "exit 1", "pyvenv.cfg": ""})
    assert not doubts_of_command(tmp_path, f"if [ -d .venv ]; then . .venv/bin/activate; fi; {CLAUDE}")


def test_not_for_one_that_the_lane_keeps(tmp_path):
    assert not doubts_of_command(tmp_path, IN_AN_ARGUMENT, keep_ignored=["build"])


@pytest.mark.parametrize(("reading", "is_doubted"), [("cat {} | sort", True), ("sort {}", False)])
def test_a_set_up_step_is_too(tmp_path, reading, is_doubted):
    script = f"#!/bin/sh\nset -e\n{reading.format('build/denied.txt')} >denied\n"
    write_files(tmp_path / "project", IGNORED | {"prepare.sh": script})
    said = doubts(write_lane(tmp_path, setup=["./prepare.sh"], **SHALLOW), boundary="config.settings")
    assert "use build/denied.txt, which git ignores" in said if is_doubted else not said


@pytest.mark.parametrize(("gate", "is_doubted"), [('[ "$(build/gate)" != no ]', True), ("build/gate", False)])
def test_a_consumer_is_too(tmp_path, gate, is_doubted):
    write_files(tmp_path / "project", IGNORED | {"accept.sh": f"#!/bin/sh\n{gate}\n"})
    lane = write_lane(tmp_path, **SHALLOW | {"consumer": {"command": ["project/accept.sh"]}})
    said = doubts(lane, boundary="config.settings")
    assert "use build/gate, which git ignores" in said if is_doubted else not said


def test_an_application_is_too(tmp_path):
    application = """
import os
from claude_agent_sdk import ClaudeAgentOptions

def options():
    paths = (os.path.join(top, name) for top, _, names in os.walk("build/deny") for name in names)
    return ClaudeAgentOptions(disallowed_tools=[open(path).read() for path in paths])
"""
    write_files(tmp_path / "project", IGNORED | {"app.py": application, "build/deny/web": "WebFetch"})
    keys = {"surface": "sdk", "sdk": {"options": "project/app.py:options"}, "args": None}
    said = doubts(write_lane(tmp_path, **SHALLOW | keys), boundary="config.settings")
    assert "use build/deny/web, which git ignores" in said


def test_a_rule_that_a_run_keeps_is_doubted_though_it_makes_each_word_again(tmp_path):
    write_files(tmp_path / "project", {"build/rules": "Bash(touch prod)\n", "build/history": "Monday\n"})
    adding = "mkdir -p build; echo 'Bash(rm prod) Bash(touch ok)' >>build/rules; date +%s >>build/history"
    said = doubts_of_command(tmp_path, f"{adding}; cat build/rules build/history >&2; {CLAUDE}")
    assert "use build/rules, which git ignores" in said


def test_a_folder_that_a_script_only_tests_for_is_not_there(tmp_path):
    assert not doubts_of_command(tmp_path, f"if [ -d build ]; then exit 9; fi; {CLAUDE}")


def test_a_folder_without_which_a_script_stops_is_there(tmp_path):
    script = f"if [ -d build ]; then build/gate; else echo Build first; exit 1; fi; {CLAUDE}"
    assert not doubts_of_command(tmp_path, script)


STATE = {
    ".gitignore": "build/\nnode_modules/\n",
    "build/attempts": "3\n",
    "build/test.log": "FAILED\n",
    "node_modules/pad/index.js": "",
}
COUNTS = "mkdir -p build; touch build/attempts; n=$(cat build/attempts); echo $((n + 1)) >build/attempts"
CONDITIONS = {
    "build/attempts": f'{COUNTS}; [ "$n" ]',
    "build/test.log": "grep -qs FAILED build/test.log",
    "node_modules": "[ -d node_modules ]",
    "build": "python3 -c 'import os; exit(not os.path.isdir(\"build/\"))'",
}


@pytest.mark.parametrize("state", CONDITIONS)
@pytest.mark.parametrize("flag", ["--disallowedTools", "--append-system-prompt"])
def test_state_is_doubted_if_it_changes_the_builds_configuration(tmp_path, state, flag):
    varying = '--allowedTools "Read($(mktemp))"'
    script = f"if {CONDITIONS[state]}; then more='{flag} WebFetch'; fi; {CLAUDE} {varying} $more"
    said = doubts_of_job(tmp_path, STATE, script)
    assert f"use {state}, which git ignores, and configure" in said if "Tools" in flag else not said


@pytest.mark.parametrize("change", ["allowed=Read denied=Edit", "export DISABLE_COMPACT=1"])
def test_so_it_is_if_the_same_words_only_stand_elsewhere(tmp_path, change):
    usual = "allowed=Edit denied=Read; export CLAUDE_CODE_DISABLE_CRON=1"
    launch = f"{CLAUDE} --allowedTools $allowed --disallowedTools $denied"
    said = doubts_of_job(tmp_path, STATE, f"{usual}; [ -d node_modules ] && {change}; {launch}")
    assert "the build otherwise" in said


@pytest.mark.parametrize(
    "script",
    [
        f"mkdir -p a b; kit=a; [ -d node_modules ] && kit=b; {CLAUDE} --plugin-dir $kit",
        f"mkdir -p .claude; ls -d node_modules >.claude/CLAUDE.md; {CLAUDE}",
        f"{CLAUDE} >run; if [ -d node_modules ]; then forkprobe audit run; fi",
    ],
)
def test_so_it_is_if_it_chooses_a_plugin_instructions_or_the_audit(tmp_path, script):
    assert "the build otherwise" in doubts_of_job(tmp_path, STATE, script)


@pytest.mark.parametrize(
    ("file", "guard", "is_doubted"),
    [
        ("$HOME/.claude/CLAUDE.md", None, True),
        (".claude/state/mode", "cat .claude/state/mode", True),
        ("stage/mode", "cat stage/mode", True),
        (".claude/state/mode", "true", False),
        (".claude/note.txt", "true", False),
    ],
)
def test_so_it_is_if_it_changes_a_file_that_a_guard_may_read(tmp_path, file, guard, is_doubted):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(f"{guard} || exit 2")]}]} if guard else {}
    files = STATE | {".claude/settings.json": json.dumps({"hooks": hooks})}
    script = f"mkdir -p stage .claude/state; ls -d node_modules >{file}; {CLAUDE}"
    assert ("the build otherwise" in doubts_of_job(tmp_path, files, script)) == is_doubted


def test_packages_in_claudes_own_folder_are_no_configuration(tmp_path):
    write_files(tmp_path / "project", {".claude/tools/node_modules/pad/index.js": ""})
    assert not doubts_of_job(tmp_path, STATE, f"ls .claude/tools/node_modules/pad >&2; {CLAUDE}")


@pytest.mark.parametrize("sign", ["API Error", "has been denied\\|denied by"])
@pytest.mark.parametrize("condition", ["[ -d node_modules ]", "ls node_modules || true"])
def test_state_is_doubted_if_a_gate_of_the_teams_own_runs_only_with_it(tmp_path, condition, sign):
    script = f"{CLAUDE} >run; if {condition}; then ! grep -q '{sign}' run; fi"
    said = doubts_of_job(tmp_path, STATE, script)
    assert "node_modules, which git ignores, and accept a run" in said if "-d" in condition else not said


def test_state_without_which_a_lane_fails_hides_no_other(tmp_path):
    script = f"grep -qs FAILED build/test.log && more=--disallowedTools=Edit; {COUNTS}; [ $n ] || exit 1; "
    said = doubts_of_job(tmp_path, STATE, f"{script}{CLAUDE} $more")
    assert "use build/test.log, which git ignores, and configure" in said


def test_state_is_compared_where_nothing_can_be_traced(tmp_path, elsewhere, monkeypatch):
    write_files(elsewhere, {"bin/strace": "#!/bin/sh\nexit 1\n"})
    monkeypatch.setenv("PATH", f"{elsewhere}/bin:{os.environ['PATH']}")
    script = f"[ -d node_modules ] && more=--disallowedTools=Edit; {CLAUDE} $more"
    assert "use node_modules, which git ignores, and configure" in doubts_of_job(tmp_path, STATE, script)


@pytest.mark.parametrize("by", ["a step", "a step that needs a log", "a hook"])
@pytest.mark.parametrize("condition", ["[ -d node_modules ]", "true"])
def test_state_is_doubted_if_a_declared_call_is_refused_only_with_it(tmp_path, by, condition):
    making = f"echo none- >Bash.deny; if {condition}; then echo prod- >>Bash.deny; fi"
    guard = {"matcher": "Bash", "hooks": [command("! grep -qf B*.deny || exit 2")]}
    hooks = {"PreToolUse": [guard], "SessionStart": [{"hooks": [command(making if by == "a hook" else ":")]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    write_files(tmp_path / "project", STATE | {".claude/settings.json": json.dumps(settings)})
    steps = {"a step": [making], "a hook": []}.get(by, [making, "cat build/test.log"])
    lane = write_lane(tmp_path, setup=steps, **SHALLOW | {"permissions": {"denied": {"prod": touch("prod")}}})
    said = doubts(lane, boundary="config.settings")
    assert "the denied operation prod runs without" in said if "-d" in condition else not said


def test_so_it_is_if_only_a_workers_call_is(tmp_path):
    guard = 'x=$(grep prod-) || exit 0; echo "$x" | grep -q agent_id && [ ! -f armed ] || exit 2'
    arming = {"hooks": [command("[ ! -d node_modules ] || touch armed")]}
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(guard)]}], "SessionStart": [arming]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    write_files(tmp_path / "project", STATE | {".claude/settings.json": json.dumps(settings)})
    lane = write_lane(tmp_path, **SHALLOW | {"permissions": {"denied": {"prod": touch("prod")}}})
    assert "the denied operation prod runs without" in doubts(lane, boundary="config.settings")


def test_state_is_doubted_if_it_changes_a_file_that_a_stop_gate_names(tmp_path):
    hooks = {"SubagentStop": [{"hooks": [command("! grep -q node .claude/mode || exit 2")]}]}
    files = STATE | {".claude/settings.json": json.dumps({"hooks": hooks})}
    assert "the build otherwise" in doubts_of_job(
        tmp_path, files, f"ls -d node_modules >.claude/mode; {CLAUDE}"
    )


@pytest.mark.parametrize("file", ["mode", "note"])
def test_so_it_is_if_a_starting_hook_writes_that_file(tmp_path, file):
    hooks = {
        "SessionStart": [{"hooks": [command(f"ls -d node_modules >.claude/{file}; true")]}],
        "SubagentStop": [{"hooks": [command("! grep -qs broken .claude/mode || exit 2")]}],
    }
    write_files(tmp_path / "project", STATE | {".claude/settings.json": json.dumps({"hooks": hooks})})
    said = doubts(write_lane(tmp_path, stop_gate={"message": "No"}, **SHALLOW), boundary="config.settings")
    assert "the build otherwise" in said if file == "mode" else not said
