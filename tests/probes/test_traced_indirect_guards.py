"""Guards that the build does not start through a shell are traced too."""

import pytest

from further_lanes import COMMIT
from support import SHALLOW, run, touch, write_files, write_lane
from traced_lanes import BY_LIST, doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

APPLICATION = """
import asyncio, json, subprocess
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

def status_for(given):
    return subprocess.run(["./guard.sh"], input=json.dumps(given), text=True).returncode

async def guard(given, call, context):
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    return {"hookSpecificOutput": denial} if await asyncio.to_thread(status_for, given) else {}

def options():
    return ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher(matcher="Bash", hooks=[guard])]})
"""
WITH_ARGS = {"type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/../guard.sh"]}
FILES = {
    "app.py": APPLICATION,
    "guards/.claude-plugin/plugin.json": {"name": "guards"},
    "guards/hooks/hooks.json": {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [WITH_ARGS]}]}},
}
WAYS = {
    "plugin": {"args": ["--plugin-dir", "project/guards"]},
    "sdk": {"surface": "sdk", "sdk": {"options": "project/app.py:options"}},
}


@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_policy_outside_the_project_must_be_watched(tmp_path, elsewhere, way, is_watched):
    policy = elsewhere / "blocked.txt"
    policy.write_text("touch prod-\n")
    write_files(tmp_path / "project", FILES | {"guard.sh": BY_LIST.format(str(policy)[::-1])})
    keys = {"permissions": {"denied": {"prod": touch("prod")}}, "watch": [str(policy)] * is_watched}
    said = doubts(write_lane(tmp_path, **SHALLOW | keys | WAYS[way]))
    assert said == "" if is_watched else f"uses {policy}, outside the project" in said


def test_a_plugin_that_asks_git_for_edits_does_not_see_the_recorder(tmp_path):
    script = "git diff --quiet guards || exit 2\nif grep -q prod-; then exit 2; fi\n"
    write_files(tmp_path / "project", FILES | {"guards/clean.sh": script})
    hook = {"type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/clean.sh"]}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}
    write_files(tmp_path / "project", {"guards/hooks/hooks.json": hooks})
    keys = {"permissions": {"denied": {"prod": touch("prod")}}, "setup": [COMMIT]}
    result = run(write_lane(tmp_path, **SHALLOW | keys | WAYS["plugin"]), only="permission.guards")
    assert [finding["status"] for finding in result.findings("permission.guards")] == ["pass"]
    assert any("clean.sh uses under names that it computes" in part for part in result.lane["not_probed"])


def test_a_program_of_an_sdk_guard_that_cannot_be_run_again_is_listed(tmp_path):
    in_a_lost_folder = (
        "with __import__('tempfile').TemporaryDirectory() as gone:\n        return subprocess.run("
    )
    application = APPLICATION.replace("return subprocess.run(", in_a_lost_folder)
    application = application.replace('["./guard.sh"]', '["grep", "-qv", "prod-"], cwd=gone')
    write_files(tmp_path / "project", {"app.py": application})
    keys = {"permissions": {"denied": {"prod": touch("prod")}}}
    result = run(write_lane(tmp_path, **SHALLOW | keys | WAYS["sdk"]), only="permission.guards")
    assert any(
        "sdk.options guard uses" in part and "not be traced" in part for part in result.lane["not_probed"]
    )


@pytest.mark.needs("jq")
def test_a_plugin_that_only_speaks_of_git_is_traced(tmp_path):
    check = "if jq -r .tool_input.command | grep -q {}; then echo 'Show it with git diff.' >&2; exit 2; fi\n"
    write_files(
        tmp_path / "project", FILES | {"guards/twice.sh": check.format("prod-") + check.format("'git push'")}
    )
    hook = {"type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/twice.sh"]}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}
    write_files(tmp_path / "project", {"guards/hooks/hooks.json": hooks})
    keys = {"permissions": {"denied": {"prod": touch("prod")}}}
    assert "has read to its end" in doubts(write_lane(tmp_path, **SHALLOW | keys | WAYS["plugin"]))


READING = """
from pathlib import Path
from claude_agent_sdk import ClaudeAgentOptions

def options():
    {}
    return ClaudeAgentOptions()
"""


def application_doubts(folder, statement, edit=":", **keys):
    files = {"app.py": READING.format(statement), ".gitignore": "node_modules/\n", "node_modules/a/b": "prod"}
    write_files(folder / "project", files)
    return doubts(write_lane(folder, **SHALLOW | WAYS["sdk"] | keys), edit, "config.settings")


@pytest.mark.parametrize("kept", [[], ["node_modules"]])
def test_an_applications_data_in_node_modules_must_be_stated(tmp_path, kept):
    reading = 'Path(__file__).with_name("node_modules").joinpath("a/b").read_text()'
    said = application_doubts(tmp_path, reading, keep_ignored=kept)
    assert said == "" if kept else "uses node_modules/a/b, which git ignores" in said


def test_a_file_that_an_application_tests_for_must_not_appear_during_the_run(tmp_path, elsewhere):
    test = f"Path({str(elsewhere / 'enforce')[::-1]!r}[::-1]).exists()"
    assert application_doubts(tmp_path, test) == ""
    assert "changed during the run" in application_doubts(tmp_path, test, f"touch {elsewhere}/enforce")


def test_nor_one_in_a_folder_that_it_lists(tmp_path, elsewhere):
    listing = f"[*Path({str(elsewhere)[::-1]!r}[::-1]).glob('*.flag')]"
    assert application_doubts(tmp_path, listing) == ""
    assert "changed during the run" in application_doubts(tmp_path, listing, f"touch {elsewhere}/on.flag")


def test_an_applications_misspelt_variable_fails(tmp_path):
    said = 'return ClaudeAgentOptions(env={"CLAUDE_CODE_DISABLE_CRONS": "1"})'
    write_files(tmp_path / "project", {"app.py": READING.format(said)})
    result = run(write_lane(tmp_path, **SHALLOW | WAYS["sdk"]), only="config.settings")
    assert "`CLAUDE_CODE_DISABLE_CRON`?" in result.findings("config.settings", status="fail")[0]["reason"]
