"""Which keys of a definition or of settings are taken for a restriction that is not in force."""

import pytest

from forkprobe.lane.config import misspellings
from forkprobe.lane.config.agents import agent_definitions
from support import write_files


def problems(folder, keys, newline="\n"):
    text = f"\ufeff---\nname: a\ndescription: Use it: always.\n{keys}\n---\ntool: Work.\n"
    write_files(folder, {"workspace/.claude/agents/a.md": text.replace("\n", newline)})
    return [problem for _, problem in misspellings.in_definition(agent_definitions(folder, [])["a"])]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("keys", "right"),
    [
        ("disallowed-tools: Write, Edit", "disallowedTools"),
        ("denied_tools:\n- Write", "disallowedTools"),
        ("dissallowedTools: [Write]", "disallowedTools"),
        ("permissions:\n  deny: [Write]", "disallowedTools"),
        ("allowed-tools: Read", "tools"),
        ("tools: Read, Bash\nallowedTools: Read", "tools"),
        ("Tools: Read", "tools"),
        ("toosl: Read", "tools"),
        ("permission-mode: plan", "permissionMode"),
        ("mode: plan", "permissionMode"),
        ("permissionMode: dont-ask", "dontAsk"),
        ("max_turns: 3", "maxTurns"),
        ("maxTurns: ten", "maxTurns"),
        ("isolation: work-tree", "worktree"),
        ("PreToolUse:\n  - matcher: Bash", "hooks"),
        ("config:\n  disallowedTools: Bash", "disallowedTools"),
    ],
)
def test_a_dead_restriction_is_told_its_right_name(tmp_path, keys, right, newline):
    (problem,) = problems(tmp_path, keys, newline)
    assert f"`{right}`" in problem


@pytest.mark.parametrize(
    "keys",
    [
        "color: red\ncategory: review\nversion: 1.0\ntags: [a]\nauthor: A\nmodel: haiku\nmode: subagent",
        "tools: Read\nallowed-tools: [Read]\npermissionMode: 'plan' # safe\nmaxTurns: \"5\"",
        "metadata:\n  tools: [git]\nreadonly: false\nbooks: 2\nskills: [a]\nmcp_tools: [b]",
        "examples: |\n  disallowed-tools: Bash",
    ],
)
def test_other_keys_are_the_teams_own(tmp_path, keys):
    assert problems(tmp_path, keys) == []


def test_a_denied_tool_must_be_spelt_as_the_build_spells_it():
    denied = "bash(rm *), Wrte, MultiEdit, NotebookRead, Edit, edit, mcp__db__drop"
    found = misspellings.in_denied_tools(denied, ["Bash", "Write", "Edit", "NotebookEdit"], ["MultiEdit"])
    assert [name for name, _ in found] == ["bash", "Wrte"]


def test_a_setting_that_restricts_must_stand_in_its_section():
    settings = {
        "enabledPlugins": {},
        "disableBypassPermissionsMode": "disable",
        "permissions": {"deny": ["Bash"], "denny": ["Read"], "allow": []},
        "sandbox": {"enabled": True, "denyWrite": ["."], "filesystem": {"deny_read": ["."], "allowRead": []}},
    }
    assert [key for key, _ in misspellings.in_settings(settings)] == [
        "disableBypassPermissionsMode",
        "permissions.denny",
        "sandbox.denyWrite",
        "sandbox.filesystem.deny_read",
    ]
