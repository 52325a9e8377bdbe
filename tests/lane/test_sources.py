"""Documented ways to configure a build that lie outside `.claude/`."""

import json

import pytest

from forkprobe.lane.config.hooks import configured_hooks
from forkprobe.lane.config.settings import own_code, settings_in
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane

SETTINGS = ".claude/settings.json"
GUARDED = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh tools/guard.sh"}]}]}}
CI = {"ci/strict.json": GUARDED, "tools/guard.sh": ""}
PLUGIN = {
    "kit/.claude-plugin/plugin.json": {"name": "kit"},
    "kit/hooks/hooks.json": GUARDED,
    "kit/agents/a.md": "",
}
ENABLED = {SETTINGS: {"enabledPlugins": {"kit@team": True}}}
UNRELATED = {
    "src/other.py": "",
    "tsconfig.json": {"strict": True},
    "spare/.claude-plugin/plugin.json": {"name": "x"},
}
SCRIPT = {"surface": "command", "command": ["./job.sh"]}
APPLICATION = {"surface": "sdk", "sdk": {"options": "project/app/main.py:make"}}


def agent(handler):
    return {".claude/agents/a.md": f"---\nhooks:\n  Stop:\n    - hooks:\n        - {handler}\n---\n"}


def read(folder, files, **changes):
    """The project's files that the fingerprint covers, and whether the lane runs code of its own."""
    files = {f"project/{name}": content for name, content in (files | UNRELATED).items()}
    source = load_lane(write_lane(folder, files=files, **changes))
    inputs = gather(source)
    covered = {place.removeprefix("workspace/") for place in covered_files(source.lane, inputs)}
    return covered, bool(own_code(source.lane, inputs))


RUN = {
    "flag with an equals sign": (CI, {"args": ["--settings=ci/strict.json"]}),
    "settings with no suffix": ({"ci/rc": GUARDED, "tools/guard.sh": ""}, {"args": ["--settings", "ci/rc"]}),
    "plugin with an equals sign": (PLUGIN | {"tools/guard.sh": ""}, {"args": ["--plugin-dir=kit/"]}),
    "enabled plugin": (ENABLED | PLUGIN, {}),
    "plugin with no manifest": (
        ENABLED
        | {".claude-plugin/marketplace.json": {"plugins": [{"name": "kit", "source": "./kit"}]}}
        | {"kit/hooks/hooks.json": GUARDED},
        {},
    ),
    "mod": ({".claude/skills/m/hooks/hooks.json": {"modules": ["./register.js"]}}, {}),
    "shell prefix": ({SETTINGS: {"env": {"CLAUDE_CODE_SHELL_PREFIX": "ci/wrap"}}, "ci/wrap": ""}, {}),
    "environment file": ({"ci/env.sh": ""}, {"env": {"CLAUDE_ENV_FILE": "ci/env.sh"}}),
    "policy helper": ({SETTINGS: {"policyHelper": {"path": "ci/policy"}}, "ci/policy": ""}, {}),
    "block in front matter": (agent("command: >-\n            sh ci/gate.sh") | {"ci/gate.sh": ""}, {}),
    "args in front matter": (
        agent("command: sh\n          args:\n          - ci/gate.sh") | {"ci/gate.sh": ""},
        {},
    ),
    "args with a bracket": (
        {".mcp.json": {"s": {"command": "node", "args": ["[a]", "s.js"]}}, "s.js": ""},
        {},
    ),
    "inline shell": (
        {".claude/commands/go.md": "See !`sh ci/diff.sh`", "ci/diff.sh": ""},
        {"prompt": "/go on"},
    ),
    "script's settings": (CI | {"job.sh": 'S="$PWD/ci/strict.json"\nclaude -p x --settings "$S"'}, SCRIPT),
    "script's plugin": (PLUGIN | {"job.sh": "claude -p x --plugin-dir ./kit"}, SCRIPT),
    "script's home": (
        {"job.sh": "CLAUDE_CONFIG_DIR=$PWD/ci/home claude -p x", "ci/home/agents/a.md": ""},
        SCRIPT,
    ),
    "set-up's settings": (CI, {"setup": ["cp ci/strict.json ~/.claude/settings.json"]}),
    "options' settings": (
        CI | {"app/main.py": 'S = ROOT / "ci" / "strict.json"\nT = "tsconfig.json"'},
        APPLICATION,
    ),
    "options' plugin": (
        PLUGIN | {"app/main.py": 'plugins=[{"type": "local", "path": "./kit"}]'},
        APPLICATION,
    ),
    "options' imports": (
        {"app/main.py": "from app.guards import g\nfrom ..shared import s\nimport policy"}
        | dict.fromkeys(["app/guards.py", "shared.py", "policy.py"], ""),
        APPLICATION,
    ),
}


@pytest.mark.parametrize("case", RUN)
def test_what_the_build_is_pointed_at_is_covered_and_is_the_lanes_own_code(tmp_path, case):
    files, changes = RUN[case]
    assert read(tmp_path, files, **changes) == (set(files), True)


@pytest.mark.parametrize(
    "files",
    [
        {"src/hooks/CLAUDE.md": "@../../docs/rules.md", "docs/rules.md": ""},
        {SETTINGS: {"env": {"POLICY": "ci/policy.yaml"}}, "ci/policy.yaml": ""},
        {".claude/commands/unused.md": "See !`git diff`"},
    ],
)
def test_what_is_only_read_is_covered_and_is_no_code(tmp_path, files):
    assert read(tmp_path, files) == (set(files), False)


def test_a_policy_in_a_flag_adds_nothing_to_what_earlier_sign_offs_cover(tmp_path):
    arguments = ["--managed-settings", json.dumps(GUARDED)]
    assert read(tmp_path, {"tools/guard.sh": ""}, args=arguments) == (set(), False)


def test_a_plugin_that_is_switched_off_is_not_covered(tmp_path):
    assert read(tmp_path, PLUGIN | {SETTINGS: {"enabledPlugins": {"kit@team": False}}}) == ({SETTINGS}, False)


@pytest.mark.parametrize("way", ["flag", "variable"])
def test_a_plugin_outside_the_project_is_covered_where_it_is(tmp_path, way):
    write_files(tmp_path, PLUGIN)
    kit = str(tmp_path / "kit")
    changes = {"args": ["--plugin-dir", kit]} if way == "flag" else {"env": {"CLAUDE_CODE_PLUGIN_DIRS": kit}}
    assert read(tmp_path, {}, **changes) == ({str(tmp_path / name) for name in PLUGIN}, True)


@pytest.mark.parametrize(
    ("folder", "files", "arguments"),
    [
        (".claude/skills", PLUGIN, []),
        ("plugins", PLUGIN, ["--plugin-dir", "plugins"]),
        ("lib", agent("command: sh tools/guard.sh"), ["--add-dir", "lib"]),
    ],
)
def test_hooks_are_found_in_each_kind_of_folder(tmp_path, folder, files, arguments):
    write_files(tmp_path / "workspace" / folder, files)
    assert [hook.command for hook in configured_hooks(tmp_path, arguments)] == ["sh tools/guard.sh"]


def test_the_prompt_after_a_flag_with_one_value_is_not_taken_for_a_file(tmp_path):
    arguments = ["--agents", json.dumps({"a": GUARDED}), "Review this change. " * 30]
    (tmp_path / "workspace").mkdir()
    assert [hook.agent for hook in configured_hooks(tmp_path, arguments)] == ["a"]


def test_settings_that_the_build_is_not_meant_to_read_are_left_out(tmp_path):
    dropped_in = {f"managed/managed-settings.d/{name}": {} for name in ("10-a.json", ".10-a.swap.json")}
    write_files(tmp_path, {f"workspace/{SETTINGS}": GUARDED, **dropped_in})
    labels = [settings.label for settings in settings_in(tmp_path, ["--restricted"])]
    assert labels == ["managed/managed-settings.d/10-a.json"]
