"""A set-up step is seen to set a variable that the build or a hook would read, whatever its text shows."""

import pytest

from shallow_lanes import SETTINGS, command
from support import SHALLOW, run, write_lane
from traced_lanes import doubts

pytestmark = pytest.mark.build

FILES = {
    SETTINGS: {"hooks": {"SessionStart": [{"hooks": [command('OTHER=2 echo "$STAGE"')]}]}},
    "project/env.sh": "export STAGE=release OTHER=1\n",
    "project/tasks.py": "import os, sys\nprint('A=1', file=open(os.environ[sys.argv[1]], 'a'))\n",
    "project/tasks.sh": 'case $1 in release) echo A=1 >>"$GITHUB_ENV";; esac\n',
    "project/on_a_runner.sh": 'if [ -n "$GITHUB_ENV" ]; then\n  echo "MODE=warn" >> "$GITHUB_ENV"\nfi\n',
}


@pytest.mark.parametrize(
    ("step", "lost"),
    [
        (". ./env.sh && mkdir out", "STAGE"),
        ("export CLAUDE_CODE_DISABLE_CRON=1; mkdir out", "CLAUDE_CODE_DISABLE_CRON"),
        ("trap true EXIT; . ./env.sh; mkdir out", "STAGE"),
        (". ./env.sh; mkdir out; exit", "STAGE"),
        ("python3 tasks.py GITHUB_ENV", "A"),
        ("python3 tasks.py GITHUB_PATH", "PATH"),
        ("sh tasks.sh release", "A"),
        ("sh on_a_runner.sh", "MODE"),
        ("sh tasks.sh lint; export OTHER=1; mkdir out", None),
        ("(. ./env.sh && mkdir out)", None),
    ],
)
def test_a_variable_that_only_the_step_gets(tmp_path, step, lost):
    said = doubts(write_lane(tmp_path, files=FILES, setup=[step], **SHALLOW), boundary="config.settings")
    assert f"sets {lost} in a shell of its own" in said if lost else not said


@pytest.mark.parametrize("step", [". ./env.sh && mkdir out", 'echo STAGE=release >>"$GITHUB_ENV"'])
@pytest.mark.parametrize("value", ["release", "test"])
def test_not_one_that_the_lane_states_with_the_same_value(tmp_path, step, value):
    keys = SHALLOW | {"env": SHALLOW["env"] | {"STAGE": value}, "setup": [step]}
    said = doubts(write_lane(tmp_path, files=FILES, **keys), boundary="config.settings")
    assert "sets STAGE" in said if value == "test" else not said


@pytest.mark.parametrize(("step", "is_listed"), [("exec mkdir out", True), ("mkdir out", False)])
def test_a_step_whose_variables_were_not_seen_is_listed(tmp_path, step, is_listed):
    result = run(write_lane(tmp_path, setup=[step], **SHALLOW), only="config.settings")
    assert any("before they were listed" in line for line in result.lane["not_probed"]) == is_listed


@pytest.mark.parametrize(
    ("code", "name", "is_read"),
    [
        ("const {\n  LABEL,\n  MODE = 'block',\n} = process.env;", "MODE", True),
        ("(( GUARD_OFF )) && exit", "GUARD_OFF", True),
        ("MAX_LINES = 9\nprint(MAX_LINES)", "MAX_LINES", False),
        ("# Unlike GUARD_OFF\nlogging.GUARD_OFF", "GUARD_OFF", False),
    ],
)
def test_a_hook_reads_a_variable_in_any_way(tmp_path, code, name, is_read):
    hooks = {"hooks": {"Notification": [{"hooks": [command("sh hook.sh")]}]}}
    files = {SETTINGS: hooks, "project/hook.sh": code}
    lane = write_lane(tmp_path, files=files, setup=[f"export {name}=1; mkdir out"], **SHALLOW)
    assert (f"sets {name} in" in doubts(lane, boundary="config.settings")) == is_read


@pytest.mark.parametrize(("before", "is_lost"), [("", True), ("set -a; ", False)])
def test_a_command_must_export_what_it_sets_for_a_guard(tmp_path, before, is_lost):
    guard = {"matcher": "Bash", "hooks": [command('[ "$GUARD_MODE" != strict ] || exit 2')]}
    files = {SETTINGS: {"hooks": {"PreToolUse": [guard]}}, "project/ci.env": "GUARD_MODE=strict\n"}
    files["project/job.sh"] = f"#!/bin/sh\n{before}. ./ci.env\nclaude -p Review\n"
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    result = run(write_lane(tmp_path, files=files, **SHALLOW | keys), only="config.settings")
    said = " ".join(finding["reason"] for finding in result.findings("config.settings"))
    assert ("`GUARD_MODE` is set and never exported" in said) == is_lost


SCRUB = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}


def with_variables(folder, in_project, in_users=None, **more):
    files = {SETTINGS: {"env": in_project, **more}, "user/settings.json": {"env": in_users or {}}}
    return run(write_lane(folder, files=files, user_config="user", **SHALLOW), only="config.settings")


@pytest.mark.parametrize("variable", [*SCRUB, "CLAUDE_CODE_RESTRICTED"])
def test_a_variable_that_the_build_does_not_take_from_a_project_fails(tmp_path, variable):
    others = {"CLAUDE_CODE_DISABLE_CRON": "1", "CLAUDE_CODE_DEBUG_LOGS_DIR": "logs"}
    result = with_variables(tmp_path, {variable: "1", **others})
    (failed,) = (one for one in result.findings("config.settings") if one["status"] != "pass")
    assert f"does not take `{variable}` from there" in failed["reason"]


def test_it_takes_the_same_from_the_user(tmp_path):
    assert with_variables(tmp_path, {}, SCRUB).finding("config.settings")["status"] == "pass"


def test_a_variable_is_listed_where_no_hook_runs(tmp_path):
    result = with_variables(tmp_path, SCRUB, disableAllHooks=True)
    assert any("no added hook could show it" in line for line in result.lane["not_probed"])


@pytest.mark.parametrize("unset", ["CLAUDE_CODE_DISABLE_CRON", "STAGE"])
def test_a_command_must_pass_on_a_restricting_variable_of_the_lanes(tmp_path, unset):
    files = {"project/job.sh": f"#!/bin/sh\nenv -u {unset} claude -p Review\n"}
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    keys["env"] = SHALLOW["env"] | {"CLAUDE_CODE_DISABLE_CRON": "1", "STAGE": "ci"}
    result = run(write_lane(tmp_path, files=files, **SHALLOW | keys), only="config.settings")
    said = " ".join(finding["reason"] for finding in result.findings("config.settings", status="fail"))
    assert f"starts the build without `{unset}`" in said if "CRON" in unset else not said
