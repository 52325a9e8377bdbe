"""A variable that decides something is found wherever the build would not set it."""

import pytest

from forkprobe.lane.config.misplaced_variables import in_definition, in_settings
from forkprobe.lane.config.unexported_variables import in_scripts, of_a_makefile


def test_a_variable_that_restricts_must_stand_in_env():
    settings = {
        "CLAUDE_CODE_DISABLE_CRON": "1",
        "DISABLE_COMPACT": 1,
        "CLAUDE_CODE_DISABLE_WORKFLOWS": "0",
        "environment": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1, "STAGE": "ci"},
        "_comments": {"DISABLE_COMPACT_TOO": "Set it to go on."},
        "permissions": {"env": {"GUARD_MODE": "strict"}},
        "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1",
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "hooks": {"PreToolUse": [{"env": {"GUARD_MODE": "strict", "CLAUDE_CODE_FORK_SUBAGENT": 0}}]},
        "mcpServers": {"db": {"env": {"GUARD_MODE": "strict"}}},
        "env": {"DISABLE_COMPACT": "1"},
    }
    found = [key for key, _ in in_settings(settings, of_guards=["GUARD_MODE"])]
    assert found == [
        "CLAUDE_CODE_DISABLE_CRON",
        "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB",
        "environment.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH",
        "permissions.env.GUARD_MODE",
        "hooks.PreToolUse.env.GUARD_MODE",
        "hooks.PreToolUse.env.CLAUDE_CODE_FORK_SUBAGENT",
    ]


def test_a_definition_may_repeat_what_the_lane_sets():
    keys = {"env": {"DISABLE_TELEMETRY": 1, "DISABLE_COMPACT": 1}}
    assert [key for key, _ in in_definition(keys, [], {"DISABLE_TELEMETRY": "1"})] == ["env.DISABLE_COMPACT"]


@pytest.mark.parametrize(
    ("code", "is_lost"),
    [
        ("GUARD_MODE=strict\nclaude", True),
        ('# GUARD_MODE is for the guard.\r\nGUARD_MODE="strict"\r\n', True),
        ("CLAUDE_CODE_DISABLE_CRON=1 # No timers.\nclaude", True),
        ('GUARD_MODE="${GUARD_MODE:-strict}"', True),
        (': "${GUARD_MODE:=strict}"', True),
        ('GUARD_MODE=strict\necho "mode: $GUARD_MODE" >&2', True),
        ("GUARD_MODE=strict python3 collect.py | claude -p", False),
        ("readonly GUARD_MODE=strict", True),
        ("GUARD_MODE ?= strict", True),
        ("GUARD_MODE ?= strict\nexport\n", False),
        ("DISABLE_COMPACT=1", False),
        ("DISABLE_COVERAGE=1\nDISABLE_SPRING=1 rails routes | claude -p", False),
        ("STAGE=ci\nCLAUDE_CODE_CHANNEL=stable", False),
        ("GUARD_MODE=strict git log |\n  claude -p", True),
        ("CLAUDE_CODE_DISABLE_CRON=1 cd app && claude -p", True),
        ("git log | GUARD_MODE=strict claude -p | tee log", False),
        ("export GUARD_MODE=strict A=1 && claude -p", False),
        ("GUARD_MODE=strict\n[ $CI ] && export GUARD_MODE", False),
        ("GUARD_MODE=strict\n[ $CI ] && set -a", False),
        ("GUARD_MODE=strict\necho $GUARD_MODE >mode", False),
        ("GUARD_MODE=strict \\\n  claude", False),
    ],
)
def test_a_shell_must_export_or_use_such_a_variable(code, is_lost):
    assert bool([*in_scripts(code, ["GUARD_MODE"], given=["DISABLE_COMPACT"])]) == is_lost


@pytest.mark.parametrize(
    ("start", "is_lost"), [("all:", True), (".ONESHELL:\nall:", False), ("all:\n\tcd a; \\", False)]
)
def test_an_export_ends_with_its_line_of_a_recipe(start, is_lost):
    code = of_a_makefile(f"{start}\n\t@export GUARD_MODE=strict\n\tclaude -p\n")
    assert bool([*in_scripts(code, ["GUARD_MODE"], given=[])]) == is_lost
