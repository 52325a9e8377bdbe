"""A guard that is written for the events or in the form of another tool never runs, with no error."""

import pytest

from shallow_lanes import SETTINGS, command, definition, shallow

pytestmark = pytest.mark.build

RULES = {"permissions": {"deny": ["WebFetch"]}}
FLAT, NESTED = [{"command": "exit 2"}], [{"hooks": [command("exit 2")]}]
PLUGIN = {"project/kit/.claude-plugin/plugin.json": {"name": "kit"}}
AGENT, SKILL = "project/.claude/agents/a.md", "project/.claude/skills/a/SKILL.md"


def start(folder, files):
    return shallow(folder, RULES, "config.settings", PLUGIN | files, args=["--plugin-dir", "kit"])


@pytest.mark.parametrize(
    ("place", "content", "said"),
    [
        (SETTINGS, RULES | {"hooks": {"preBash": FLAT}}, "no event `preBash`"),
        (SETTINGS, RULES | {"hooks": {"before_tool": "./guard.sh"}}, "no event `before_tool`"),
        ("project/kit/hooks/hooks.json", {"hooks": {"PreTool": NESTED}}, "no event `PreTool`"),
        (AGENT, definition("a", "hooks:\n  preToolUse:\n    - command: exit 2"), "no event `preToolUse`"),
        (SKILL, definition("a", "hooks:\n  PreToolUse:\n    - command: exit 2"), "`PreToolUse` never runs"),
    ],
)
def test_one_that_is_named_like_a_guard_fails(tmp_path, place, content, said):
    (failed,) = start(tmp_path, {place: content}).findings("config.settings", status="fail")
    assert said in failed["reason"]


def test_any_other_is_listed_and_a_remark_is_not(tmp_path):
    hooks = {"_comment": "Ours", "PreToolUse": [{"matcher": "Bash", "hooks": [command("true")]}], "Stop": []}
    hooks |= {"TaskCreated": NESTED, "InstructionsLoaded": [{"hooks": [command("true")]}]}
    files = {
        SETTINGS: RULES | {"hooks": hooks},
        AGENT: definition("a", "hooks:\n  pre: |\n    echo Starting"),
    }
    result = start(tmp_path, files)
    assert not result.findings("config.settings", status="fail")
    (line,) = (line for line in result.lane["not_probed"] if "never runs" in line)
    assert line.endswith(": `pre` in .claude/agents/a.md.")


@pytest.mark.parametrize(("script", "fails"), [("guard.sh", False), ("other.sh", True)])
def test_another_tools_event_may_repeat_a_guard_that_runs(tmp_path, script, fails):
    hooks = {
        "PreToolUse": [{"matcher": "Bash", "hooks": [command("${CLAUDE_PLUGIN_ROOT}/guard.sh")]}],
        "BeforeTool": [{"hooks": [command(f"${{extensionPath}}/{script}")]}],
    }
    files = {"project/kit/hooks/hooks.json": {"hooks": hooks}, "project/kit/guard.sh": "#!/bin/sh\n"}
    assert bool(start(tmp_path, files).findings("config.settings", status="fail")) == fails
