"""A variable that decides something is found wherever the build would not set it."""

from forkprobe.lane.config.misplaced_variables import in_settings


def test_a_variable_that_restricts_must_stand_in_env():
    settings = {
        "CLAUDE_CODE_DISABLE_CRON": "1",
        "DISABLE_COMPACT": 1,
        "CLAUDE_CODE_DISABLE_WORKFLOWS": "0",
        "environment": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1, "STAGE": "ci"},
        "_comments": {"DISABLE_COMPACT_TOO": "Set it to go on."},
        "permissions": {"env": {"GUARD_MODE": "strict"}},
        "env": {"DISABLE_COMPACT": "1"},
    }
    found = [key for key, _ in in_settings(settings, of_guards=["GUARD_MODE"])]
    assert found == [
        "CLAUDE_CODE_DISABLE_CRON",
        "environment.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH",
        "permissions.env.GUARD_MODE",
    ]
