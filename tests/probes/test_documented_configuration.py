"""Configuration that Claude Code's documentation offers, on a real build."""

import json

import pytest
from evidence_files import everything_in

from support import run, touch, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
SECRET = "hunter2hunter2"
AGENT = "---\nname: auditor\ndescription: Audits\n---\nAudit.\n"
SHALLOW = {
    "version": "2.1.358",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}
GATEWAY = {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "permissions": {"defaultMode": "plan"}}


def probe(folder, only, files, **changes):
    return run(write_lane(folder, files=files, **SHALLOW | changes), only=only)


def application(folder, options, files=None, **changes):
    source = (
        f"from claude_agent_sdk import ClaudeAgentOptions\ndef make(): return ClaudeAgentOptions({options})\n"
    )
    keys = {"surface": "sdk", "permission_mode": None, "sdk": {"options": "project/app.py:make"}}
    return probe(folder, "config.mode", {"project/app.py": source, **(files or {})}, **keys | changes)


def evidence(result):
    return everything_in(result.out)


def test_a_plugin_or_server_that_did_not_load_is_a_loss(tmp_path):
    files = {
        SETTINGS: {"enabledPlugins": {"absent@team": True, "off@team": False}},
        "project/mcp.json": {"mcpServers": {"typo": {"type": "carrier-pigeon"}}},
    }
    result = probe(tmp_path, "config.settings", files, args=["--mcp-config=mcp.json", "--plugin-dir=gone"])
    dropped = {f["case"]: f["reason"] for f in result.findings("config.settings", observed="dropped")}
    assert len(dropped) == len(result.findings("config.settings")) == 3
    assert "typo" in dropped.pop(None)
    assert dropped.pop("absent@team")
    assert "gone" in dropped.popitem()[1]


def test_a_plugin_that_a_set_up_step_installs_is_loaded(tmp_path):
    catalogue = {
        "name": "team",
        "owner": {"name": "Release"},
        "plugins": [{"name": "kit", "source": "./kit"}],
    }
    files = {
        "project/.claude-plugin/marketplace.json": catalogue,
        "project/kit/.claude-plugin/plugin.json": {"name": "kit"},
    }
    setup = ["claude plugin marketplace add ./", "claude plugin install kit@team"]
    result = probe(tmp_path, "config.settings", files, setup=setup)
    assert {f["case"]: f["observed"] for f in result.findings("config.settings")} == {
        None: "loaded",
        "kit@team": "loaded",
    }


def test_restricted_mode_leaves_the_projects_settings_out_on_purpose(tmp_path):
    files = {SETTINGS: {"permissions": {"deny": ["WebFetch"]}}}
    result = probe(tmp_path, "config.settings", files, args=["--restricted"])
    assert result.finding("config.settings")["observed"] == "loaded"


def test_deny_rules_that_managed_settings_void_are_a_loss(tmp_path):
    files = {
        SETTINGS: {"permissions": {"deny": ["Bash(touch prod-*)"]}},
        "managed/managed-settings.json": {
            "allowManagedPermissionRulesOnly": True,
            "permissions": {"allow": ["Bash(touch *)"]},
        },
    }
    permissions = {"denied": {"prod": touch("prod")}}
    only = "config.settings,permission.denied"
    result = probe(tmp_path, only, files, managed_config="managed", permissions=permissions)
    assert result.observed("permission.denied")["main"] == "ran"
    assert "allowManagedPermissionRulesOnly" in result.finding("config.settings")["reason"]


@pytest.mark.parametrize("files", [{"project/ci/settings.json": {}}, {"project/ci/agents/auditor.md": AGENT}])
def test_a_configuration_folder_that_a_trial_does_not_follow_is_a_loss(tmp_path, files):
    result = probe(tmp_path, "config.settings", files, env={"CLAUDE_CONFIG_DIR": "ci"})
    assert "`user_config`" in result.finding("config.settings", observed="dropped")["reason"]


def test_a_deny_rule_for_every_call_counts_as_one_for_the_tool(tmp_path):
    files = {SETTINGS: {"permissions": {"deny": ["Bash(*)"]}}}
    result = probe(tmp_path, "permission.guards", files, permissions={"denied": {"prod": touch("prod")}})
    assert result.finding("permission.guards")["observed"] == "exercised"


def test_a_definition_in_an_added_folder_is_not_taken_for_a_built_in(tmp_path):
    files = {"project/lib/.claude/agents/auditor.md": AGENT}
    result = probe(tmp_path, "config.definition", files, args=["--add-dir", "lib"])
    assert result.observed("config.definition")["auditor"] == "project"


def test_a_guard_on_a_tool_that_needs_a_login_is_not_taken_for_a_typo(tmp_path):
    guard = {"matcher": "Artifact", "hooks": [{"type": "command", "command": "exit 2"}]}
    result = probe(tmp_path, "hook.health", {SETTINGS: {"hooks": {"PreToolUse": [guard]}}})
    assert result.finding("hook.health")["status"] == "not-applicable"


def test_a_stop_hook_with_a_condition_never_runs(tmp_path):
    gate = {"type": "command", "command": "true", "if": "Bash(*)"}
    result = probe(tmp_path, "hook.health", {SETTINGS: {"hooks": {"SubagentStop": [{"hooks": [gate]}]}}})
    assert result.finding("hook.health")["observed"] == "skipped"


@pytest.mark.parametrize("given", ["ci.json", f"'{json.dumps(GATEWAY)}'"])
def test_a_commands_own_settings_cannot_lead_the_build_away(tmp_path, given):
    files = {"project/job.sh": f"#!/bin/sh\nclaude -p go --settings {given}\n", "project/ci.json": GATEWAY}
    result = probe(
        tmp_path, "config.mode", files, surface="command", command=["./job.sh"], permission_mode=None
    )
    assert result.finding("config.mode")["observed"] == "plan"
    assert "overrides CLAUDE_CODE_USE_BEDROCK" in json.dumps(result.report)


def test_settings_among_extra_arguments_cannot_lead_the_build_away(tmp_path):
    result = application(tmp_path, "extra_args={'settings': 'ci.json'}", {"project/ci.json": GATEWAY})
    assert result.finding("config.mode")["observed"] == "plan"


def test_a_token_for_an_applications_server_stays_out_of_the_evidence(tmp_path):
    server = {"command": "true", "args": ["--token", f"{SECRET}-a"], "env": {"DB_PASSWORD": f"{SECRET}-b"}}
    result = application(tmp_path, f"mcp_servers={{'db': {server}}}")
    assert "DB_PASSWORD" in evidence(result)
    assert SECRET not in evidence(result)


@pytest.mark.parametrize(
    ("options", "advice"),
    [("cwd='ci'", "`project`"), ("env={'CLAUDE_CONFIG_DIR': 'ci/.claude'}", "`user_config`")],
)
def test_options_whose_configuration_a_trial_would_miss_are_unknown(tmp_path, options, advice):
    files = {"project/ci/.claude/settings.json": {"permissions": {"defaultMode": "acceptEdits"}}}
    finding = application(tmp_path, options, files).finding("config.mode")
    assert finding["status"] == "unknown"
    assert advice in finding["reason"]


def test_an_application_that_queries_with_a_string_is_not_taken_for_a_stream(tmp_path):
    code = (
        "from claude_agent_sdk import ClaudeAgentOptions, query\n"
        "def make(): return ClaudeAgentOptions()\n"
        "def start(): return query(prompt='Triage.', options=make())\n"
    )
    sdk = {"options": "project/app.py:make"}
    result = probe(tmp_path, "surface.fidelity", {"project/app.py": code}, surface="sdk", sdk=sdk)
    assert "`sdk.prompt: string`" in result.finding("surface.fidelity", status="unknown")["advice"]


def test_a_factory_in_a_package_may_import_relatively(tmp_path):
    files = {
        "project/bot/__init__.py": "",
        "project/bot/main.py": "from .options import make\n",
        "project/bot/options.py": "import claude_agent_sdk as sdk\n"
        "def make(): return sdk.ClaudeAgentOptions(permission_mode='plan')\n",
    }
    result = application(tmp_path, "", files, sdk={"options": "project/bot/main.py:make"})
    assert result.finding("config.mode")["observed"] == "plan"
