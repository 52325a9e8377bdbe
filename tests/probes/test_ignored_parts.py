"""Parts of a lane that production lacks, or that the build ignores with no error."""

import json
import subprocess

import pytest

from shallow_lanes import command, definition, shallow
from support import SHALLOW, run, touch, write_files, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("ignored-parts")]


@pytest.fixture(scope="module")
def unlike_its_checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    write_files(
        folder, {"project/guard.sh": "#!/bin/sh\n! grep -q prod- || exit 2\n", "project/CLAUDE.md": ""}
    )
    marks = "git update-index --chmod=-x guard.sh && git update-index --skip-worktree CLAUDE.md"
    steps = f"git init -q && git add . && git config core.fileMode false && {marks} && echo Mine > CLAUDE.md"
    subprocess.run(["sh", "-c", steps], cwd=folder / "project", check=True)
    guard = {"type": "command", "command": "./guard.sh"}
    unheard = [guard | {"command": text, "async": True} for text in ("sh guard.sh", "cat > /dev/null")]
    settings = {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard, *unheard]}]},
        "env": {"BASH_MAX_TIMEOUT_MS": "600000", "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "1"},
        "sandbox": {"enable": True},
        "agent": "plian",
    }
    keys = {
        "typo": "disallowed-tools: Bash\ncolor: red",
        "lower": "disallowedTools: bash",
        "plain": "version: 2",
    }
    files = {
        f"project/.claude/agents/{name}.md": f"---\nname: {name}\ndescription: Works.\n{text}\n---\nWork.\n"
        for name, text in keys.items()
    }
    given = {"given": {"description": "Reads.", "prompt": "Read.", "allowedTools": ["Read"]}}
    lane = write_lane(
        folder,
        files={"project/.claude/settings.json": settings, **files},
        **SHALLOW,
        args=["--agents", json.dumps(given)],
        upgrade={"env": {"BASH_MAX_TIMEOUT_MS": 1000}},
        permissions={"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}},
    )
    return run(lane, only="config.settings,permission.denied")


def test_a_guard_that_git_has_without_its_execute_bit_lets_the_call_through(unlike_its_checkout):
    assert unlike_its_checkout.observed("permission.denied")["main"] == "ran"


def test_an_edit_that_git_hides_is_unknown(unlike_its_checkout):
    assert unlike_its_checkout.finding("config.settings", status="unknown")["case"] == "CLAUDE.md"


def test_a_misspelt_restriction_and_a_replaced_variable_are_dropped(unlike_its_checkout):
    assert {f["case"] for f in unlike_its_checkout.findings("config.settings", observed="dropped")} == {
        ".claude/agents/typo.md: disallowed-tools",
        ".claude/agents/lower.md: bash",
        "hooks: PreToolUse[Bash]: sh guard.sh",
        "given in --agents: allowedTools",
        ".claude/settings.json: sandbox.enable",
        "settings: agent",
        "settings: sandbox",
        "the lane's `env`: BASH_MAX_TIMEOUT_MS",
    }
    ran = unlike_its_checkout.observed("permission.denied")
    assert [ran[name] for name in ("typo", "lower", "given")] == ["ran"] * 3


def test_an_entry_of_the_tools_flag_that_gives_no_tool_fails(tmp_path):
    args = ["--tools", "Read,Agent,Gerp,TodoWrite,Bash(git diff:*)"]
    failed = run(write_lane(tmp_path, args=args, **SHALLOW), only="config.settings").findings(
        "config.settings", status="fail"
    )
    reasons = {finding["case"]: finding["reason"] for finding in failed}
    assert reasons.keys() == {"--tools: Bash(git diff:*)", "--tools: Gerp"}
    assert "put the pattern in `--allowedTools`" in reasons["--tools: Bash(git diff:*)"]


def test_names_that_are_run_together_a_bare_server_and_a_yaml_policy_are_dropped(tmp_path):
    files = {
        "project/.claude/agents/reader.md": definition("reader", "disallowedTools: Write|Edit"),
        "project/.claude/agents/idle.md": definition("idle", "allowedTools: []"),
        "project/.claude/agents/keyed.md": definition("keyed", "disallowedTools:\n  - Bash: true"),
        "project/.mcp.json": {"mcpServers": {"hub": {"command": "hub-server"}}},
        "managed/managed-settings.json": {"permissions": {"deny": ["WebFetch"]}},
        "managed/managed-settings.d/10-read.json": {"permissions": {"deny": ["WebSearch"]}},
        "managed/managed-settings.d/20-billing.yaml": "permissions: {deny: ['Bash(touch billing-*)']}",
        "managed/managed-settings.d/30-old.json.disabled": {"permissions": {"deny": ["Bash(touch old-*)"]}},
    }
    settings = {
        "enableAllProjectMcpServers": True,
        "permissions": {"deny": ["NotebookEdit;Bash", "Edit(app/(admin)/Edit/**)"]},
        "hooks": {"PreToolUse": [{"matcher": "Write|mcp__hub", "hooks": [command("exit 2")]}]},
    }
    keys = {"managed_config": "managed", "mcp_stand_ins": {"hub": ["push"]}}
    result = shallow(tmp_path, settings, "config.settings,context.tools", files, **keys)
    assert {"Write", "Edit", "Bash"} <= {*result.observed("context.tools")["reader"]}
    assert sorted(finding["case"] for finding in result.findings("config.settings", status="fail")) == [
        ".claude/agents/idle.md: allowedTools",
        ".claude/agents/keyed.md: disallowedTools",
        ".claude/agents/reader.md: Write|Edit",
        "hooks: PreToolUse[Write|mcp__hub]: exit 2: mcp__hub",
        "managed/managed-settings.d/20-billing.yaml: unread",
        "the deny rules: NotebookEdit;Bash",
    ]


@pytest.mark.parametrize(
    ("matchers", "check", "failures"),
    [
        (["MultiEdit"], "grep -q prod && ", 1),
        (["MultiEdit", "Write|Edit"], "grep -q prod && ", 0),
        (["MultiEdit"], "", 0),
    ],
)
def test_a_guard_of_multiedit_fails_if_none_sees_edit(tmp_path, matchers, check, failures):
    groups = [{"matcher": matcher, "hooks": [command(f"{check}exit 2")]} for matcher in matchers]
    result = shallow(tmp_path, {"hooks": {"PreToolUse": groups}}, "config.settings")
    assert len(result.findings("config.settings", status="fail")) == failures


def test_an_mcp_tool_may_be_named_like_a_shell(tmp_path):
    files = {"project/.mcp.json": {"mcpServers": {"ops": {"command": "ops-server"}}}}
    hooks = {"PreToolUse": [{"matcher": "mcp__ops__(start|run_command)", "hooks": [command("exit 2")]}]}
    settings = {"enableAllProjectMcpServers": True, "hooks": hooks}
    result = shallow(
        tmp_path, settings, "config.settings", files, mcp_stand_ins={"ops": ["start", "run_command"]}
    )
    assert {finding["status"] for finding in result.findings("config.settings")} == {"pass"}


def test_a_hooks_env_and_a_switch_that_is_nearly_true_are_dropped(tmp_path):
    entries = [command("true", env={"STRICT": "1"}), command(":", env={"PYTHONUNBUFFERED": "1"})]
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": entries}]}
    variables = {"CLAUDE_CODE_DISABLE_CRON": "Y", "CLAUDE_CODE_DISABLE_WORKFLOWS": "yes"}
    result = shallow(tmp_path, {"hooks": hooks, "env": variables}, "config.settings,context.tools")
    assert "CronCreate" in result.observed("context.tools")["main"]
    assert sorted(finding["case"] for finding in result.findings("config.settings", status="fail")) == [
        "PreToolUse[Bash]: true: env",
        "settings: CLAUDE_CODE_DISABLE_CRON",
    ]


def test_a_switch_that_a_later_settings_flag_drops_fails(tmp_path):
    args = ["--settings", '{"disableWorkflows": true}', "--settings", '{"cleanupPeriodDays": 7}']
    failures = shallow(tmp_path, {}, "config.settings", args=args).findings("config.settings", status="fail")
    assert "the one with the setting disableWorkflows" in failures[0]["reason"]
