import json

import pytest

from forkprobe.lane.config import settings
from forkprobe.lane.config.hooks import UNREADABLE, configured_hooks, may_have_hooks
from forkprobe.lane.config.settings import Hook, settings_in
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lanes
from support import write_files, write_lane

FRONT_MATTER = """---
name: reviewer
description: Not YAML: the build takes it all the same
hooks:
  Stop:
    - hooks:
        - type: command
          command: {}
model: haiku
---
"""


def stop(command):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.parametrize(
    ("matcher", "tool", "expected"),
    [
        ("", "Bash", True),
        ("Edit|Write", "Write", True),
        ("Edit", "NotebookEdit", False),
        ("Task", "Agent", True),
        ("mcp__db__.*", "mcp__db__query", True),
        ("Bash(", "Bash", False),
        (" Read , Bash ", "Bash", True),
        ("^Task$", "Agent", True),
        ("(?<tool>Bash)", "Bash", True),
        ("(?i)bash", "Bash", False),
        ("x*", "Bash", True),
        ("\ud800", "Bash", False),
    ],
)
def test_a_matcher_is_a_list_of_names_or_a_pattern(matcher, tool, expected):
    assert Hook("PreToolUse", matcher, "true").matches(tool) is expected


def test_hooks_are_found_wherever_they_are_written(tmp_path):
    files = {
        "home/.claude/settings.json": stop("user")
        | {"enabledPlugins": {"on@m": True, "off@m": False, "near@d": True}},
        "home/.claude/agents/reviewer.md": FRONT_MATTER.format("shadowed"),
        "home/.claude/plugins/cache/m/on/1.0/hooks/hooks.json": stop("installed"),
        "home/.claude/plugins/cache/m/off/1.0/hooks/hooks.json": stop("disabled"),
        "workspace/market/near/.claude-plugin/plugin.json": {"name": "near", **stop("in-place")},
        "workspace/.claude/agents/r.md": "\ufeff" + FRONT_MATTER.format("definition").replace("\n", "\r\n"),
        "workspace/.claude/skills/s/SKILL.md": FRONT_MATTER.format("skill"),
        "workspace/kit/.claude-plugin/plugin.json": {"name": "kit", "hooks": "./more.json"},
        "workspace/kit/more.json": stop("plugin"),
    }
    write_files(tmp_path, files)
    arguments = ["--settings", json.dumps(stop("flag")), "--plugin-dir", "kit"]
    arguments += ["--agents", json.dumps({"given": stop("agents")})]
    assert {hook.name for hook in configured_hooks(tmp_path, arguments)} == {
        *(f"Stop: {command}" for command in ("user", "flag", "installed", "in-place", "plugin")),
        "SubagentStop in reviewer: definition",
        "SubagentStop in given: agents",
        "Stop in reviewer: skill",
    }


@pytest.mark.parametrize(("market", "commands"), [("a", ["a"]), ("b", ["b"]), ("absent", [])])
def test_a_plugin_is_known_by_its_name_and_its_marketplace(tmp_path, market, commands):
    files = {"home/.claude/settings.json": {"enabledPlugins": {f"kit@{market}": True}}}
    for name in "ab":
        catalogue = {"name": name, "plugins": [{"name": "kit", "source": "./kit"}]}
        files[f"workspace/{name}/.claude-plugin/marketplace.json"] = catalogue
        files[f"workspace/{name}/kit/.claude-plugin/plugin.json"] = {"name": "kit", **stop(name)}
    write_files(tmp_path, files)
    assert [hook.command for hook in configured_hooks(tmp_path, [])] == commands


def test_a_policy_in_a_flag_is_json_and_never_a_file(tmp_path):
    write_files(tmp_path, {"workspace/policy.json": {}})
    for value, content in (('{"model": "haiku"}', {"model": "haiku"}), ("policy.json", None)):
        (policy,) = settings_in(tmp_path, ["--managed-settings", value, "Review."])
        assert (policy.source, policy.content) == ("managed", content)


def test_a_file_that_goes_between_the_listing_and_the_reading_is_no_source(tmp_path, monkeypatch):
    write_files(tmp_path, {"home/.claude/settings.json": stop("user")})
    monkeypatch.setattr(settings, "settings_files", lambda _: settings.SETTINGS_FILES)
    assert [each.source for each in settings_in(tmp_path, [])] == ["user"]


def test_one_command_under_two_conditions_in_two_files_is_two_hooks(tmp_path):
    def guard(rule):
        return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "no.sh", "if": rule}]}]}}

    write_files(tmp_path, {"home/.claude/settings.json": guard("Bash(rm *)")})
    hooks = configured_hooks(tmp_path, ["--settings", json.dumps(guard("Bash(mv *)"))])
    assert [hook.condition for hook in hooks] == ["Bash(rm *)", "Bash(mv *)"]


def test_a_source_that_is_not_loaded_brings_no_hooks(tmp_path):
    write_files(tmp_path, {"home/.claude/settings.json": stop("user")})
    assert configured_hooks(tmp_path, ["--setting-sources", "project"]) == []


def test_a_hooks_key_that_is_not_yaml_is_not_taken_for_no_hooks(tmp_path):
    write_files(tmp_path, {"workspace/.claude/agents/r.md": FRONT_MATTER.format("echo a: b")})
    assert [hook.type for hook in configured_hooks(tmp_path, [])] == [UNREADABLE]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, False),
        ({"files": {"project/.claude/settings.json": {"permissions": {"deny": ["Bash"]}}}}, False),
        ({"files": {"project/.claude/settings.json": stop("true")}}, True),
        ({"files": {"project/.claude/settings.json": {"enabledPlugins": {}}}}, True),
        ({"files": {"project/.claude/agents/r.md": FRONT_MATTER.format("true")}}, True),
        ({"setup": ["true"]}, True),
        ({"args": ["--settings", "/etc/team.json"]}, True),
        ({"surface": "command", "command": ["true"]}, True),
    ],
)
def test_only_the_lanes_files_can_rule_hooks_out(tmp_path, changes, expected):
    (source,) = load_lanes([write_lane(tmp_path, **changes)])
    assert may_have_hooks(source.lane, gather(source)) is expected
