"""Configuration that the build drops without a word: misspelt, misplaced, or replaced by another source."""

import json
import zipfile

import pytest

from shallow_lanes import CHILD, command, definition, shallow

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("dropped-settings")]


def test_a_deny_list_that_stands_in_the_wrong_place_is_dropped(tmp_path):
    settings = {
        "deny": ["Bash(git push *)"],
        "sandbox": {"enabled": False, "permissions": {"ask": ["Edit"]}},
        "permissions": {"denied": ["Read(./.env)"], "deny": ["WebFetch"], "permissions": {"deny": ["Edit"]}},
    }
    finding = shallow(tmp_path, settings, "config.settings").finding("config.settings")
    assert finding["observed"] == "dropped"
    assert [part.split("`")[1] for part in finding["reason"].split("; ")] == [
        "deny",
        "permissions.denied",
        "permissions.permissions.deny",
        "sandbox.permissions.ask",
    ]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"permissions": {"tools": {"Bash": {"deny": ["rm *"]}}}}, "permissions.tools.Bash.deny"),
        ({"permissions": {"WebFetch": "deny", "Read": "allow"}}, "permissions.WebFetch"),
        ({"permissions": {"rules": [{"tool": "Bash", "action": "deny"}]}}, "permissions.rules.0.action"),
        ({"permission": {"bash": {"git push": "deny"}}}, "permission.bash.git push"),
    ],
)
def test_so_is_a_denial_for_each_tool(tmp_path, settings, key):
    finding = shallow(tmp_path, settings, "config.settings").finding("config.settings")
    assert finding["reason"].endswith(f"json: `{key}` is not read there, so move it under `permissions.deny`")


def test_a_guards_variable_outside_env_and_a_name_that_is_cut_short(tmp_path):
    guard = command('[ "$PROTECT_STAGING" ] && exit 2; true .claude/settings.json')
    settings = {
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]},
        "environment": {"PROTECT_STAGING": "1", "NODE_ENV": "test"},
        "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASK": "1"},
    }
    failed = shallow(tmp_path, settings, "config.settings").findings("config.settings", status="fail")
    meant = {finding["reason"].rpartition("mean ")[2] for finding in failed}
    assert meant == {"`env.PROTECT_STAGING`?", "`CLAUDE_CODE_DISABLE_BACKGROUND_TASKS`?"}


def test_a_variable_in_an_agents_definition_is_not_set(tmp_path):
    files = {"project/.claude/agents/a.md": definition("a", "env:\n  DISABLE_COMPACT: 1")}
    (failed,) = shallow(tmp_path, {}, "config.settings", files).findings("config.settings", status="fail")
    assert "ignores `env` in a definition" in failed["reason"]


def test_settings_that_the_lanes_flags_skip_are_listed(tmp_path):
    settings = {"permissions": {"deny": ["Bash(git push *)"]}}
    result = shallow(tmp_path, settings, "config.settings", args=["--setting-sources", "user"])
    assert ".claude/settings.json" in [part.partition(":")[0] for part in result.lane["not_probed"]]


def test_a_name_that_fits_does_not_vouch_for_a_near_miss_in_the_same_matcher(tmp_path):
    def on(matcher):
        return {"matcher": matcher, "hooks": [command("true")]}

    files = {
        "project/qa/.claude-plugin/plugin.json": {"name": "qa"},
        "project/qa/agents/fixer.md": definition("fixer", "tools: Read"),
    }
    hooks = {
        "SubagentStop": [on(f"{CHILD}|fixer")],
        "PostToolUse": [on("Bash|write"), on("Edit|MultiEdit|edit"), on("Notebook(Edit|Read)|Raed")],
        "PreToolUse": [
            on("Edit|Bash(touch *)"),
            on("Edit|Task(Stop|Output)"),
            on("Write|Shell"),
            on("Bash|Shell"),
        ],
    }
    result = shallow(tmp_path, {"hooks": hooks}, "config.settings", files, args=["--plugin-dir", "qa"])
    reasons = [finding["reason"] for finding in result.findings("config.settings", status="fail")]
    mends = sorted(reason.rpartition("; write ")[2] for reason in reasons)
    assert mends == ["`Bash`", "`Bash`, with its arguments in `if`", "`Read`", "`Write`", "`qa:fixer`"]


def test_a_list_of_hooks_that_a_second_key_replaces_is_dropped(tmp_path):
    settings = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}], "Stop": []}}'
    (finding,) = shallow(tmp_path, settings, "config.settings").findings("config.settings", status="fail")
    assert "`Stop` stands twice" in finding["reason"]


def test_a_guard_that_a_bad_merge_leaves_unread_is_dropped(tmp_path):
    entry = '{"type": "command", "command": ": lost", "command": ": kept", "//": "One.", "//": "Two."}'
    group = f'{{"matcher": "Write", "matcher": "Bash", "hooks": [{entry}], "command": ": beside"}}'
    stop = json.dumps([{"hooks": [command("true")]}])
    nested = [{"hooks": [command("true", hooks=[command(": within")])]}]
    files = {
        "project/safe/.claude-plugin/plugin.json": {"name": "safe"},
        "project/safe/hooks/hooks.json": f'{{"hooks": {{"Stop": {stop}, "Stop": []}}}}',
        "project/.claude/agents/own.md": definition("own", f"hooks: {json.dumps({'PreToolUse': nested})}"),
    }
    agent = '{"a": {"description": "A.", "prompt": "Go.", "tools": ["Read"], "tools": ["Bash"]}}'
    args = ["--plugin-dir", "safe", "--agents", agent]
    done = shallow(tmp_path, f'{{"hooks": {{"PreToolUse": [{group}]}}}}', "config.settings", files, args=args)
    assert {finding["case"] for finding in done.findings("config.settings", status="fail")} == {
        *(f".claude/settings.json: {what}" for what in ("command", "matcher", ": beside")),
        ".claude/agents/own.md: : within",
        "safe/hooks/hooks.json: Stop",
        "--agents: tools",
    }


def test_a_guard_in_a_file_that_no_build_reads_is_dropped(tmp_path):
    def guarding(script):
        return {"PreToolUse": [{"matcher": "Bash", "hooks": [command(script)]}]}

    files = {
        "project/.claude/hooks/hooks.json": {"hooks": guarding("sh lost.sh")},
        "project/.claude/permissions.json": {"deny": ["Bash(git push *)"]},
        "project/.claude/hooks.json": guarding("sh ${CLAUDE_PLUGIN_ROOT}/kept.sh"),
        "project/.claude/config.json": {"permissions": {"deny": ["WebFetch"]}},
        "project/.claude/settings.example.json": {"hooks": guarding("sh example.sh")},
        "project/.claude/settings.yaml": "permissions:\n  deny:\n    - Bash(rm *)\n",
        "project/.claude/settings.local.yml": "permissions: {deny: [WebFetch]}\n",
        "project/.claude/config.toml": '[permissions]\nask = ["Bash(mv *)"]\n',
        "project/.claude/settings.jsonc": '{\n\t// Ours.\n\t"permissions": {"deny": ["Edit",]},\n}\n',
        "project/.claude/hooks.yaml": "{: [",
    }
    settings = {"hooks": guarding("sh $CLAUDE_PROJECT_DIR/kept.sh"), "permissions": {"deny": ["WebFetch"]}}
    findings = shallow(tmp_path, settings, "config.settings", files).lane["candidate"]["findings"]
    assert sorted(f["case"] for f in findings if f["status"] == "fail") == [
        ".claude/config.toml: unread",
        ".claude/hooks/hooks.json: unread",
        ".claude/permissions.json: unread",
        ".claude/settings.jsonc: unread",
        ".claude/settings.yaml: unread",
    ]


def test_a_bash_sandbox_that_a_later_flag_drops_is_not_left_half_configured(tmp_path):
    flags = ["--settings", '{"sandbox": {"enabled": true}}', "--settings", '{"model": "sonnet"}']
    result = shallow(
        tmp_path, {"sandbox": {"allowUnsandboxedCommands": False}}, "config.settings", args=flags
    )
    assert "the setting sandbox.enabled" in result.finding("config.settings", case=None)["reason"]
    assert result.finding("config.settings", case="settings: sandbox")["status"] == "fail"


def test_a_rule_that_a_second_managed_policy_replaces_is_dropped(tmp_path):
    flags = [f'--managed-settings={{"permissions": {{"deny": ["Bash({name} *)"]}}}}' for name in ("rm", "mv")]
    finding = shallow(tmp_path, {}, "config.settings", args=flags).finding("config.settings", status="fail")
    assert "deny rule Bash(rm *)" in finding["reason"]
    assert "merge the `--managed-settings` flags" in finding["advice"]


@pytest.mark.parametrize(
    ("settings", "keys", "said"),
    [
        ({"defaultMode": "plan"}, {}, "did you mean `permissions.defaultMode`?"),
        ({}, {"permission_mode": "bypassPermissions", "args": ["--allowedTools", "Read"]}, "limits nothing"),
    ],
)
def test_a_mode_or_a_list_of_tools_that_limits_nothing_fails(tmp_path, settings, keys, said):
    result = shallow(tmp_path, settings, "config.settings", **keys)
    assert said in result.finding("config.settings", status="fail")["reason"]


def test_a_list_or_pattern_of_types_in_a_rule_and_a_projects_managed_settings_are_dropped(tmp_path):
    dead = ["Agent(Explore, Plan)", "Agent(deploy-*)"]
    files = {
        "project/.claude/agents/deploy-prod.md": definition("deploy-prod", ""),
        "project/.claude/managed-settings.json": {"permissions": {"deny": ["WebFetch"]}},
    }
    settings = {"permissions": {"deny": [*dead, "Agent(model:*)", "Agent(gone-*)"]}}
    failed = shallow(tmp_path, settings, "config.settings", files).findings("config.settings", status="fail")
    unread = ".claude/managed-settings.json: unread"
    assert {finding["case"] for finding in failed} == {unread, *(f"the deny rules: {rule}" for rule in dead)}


def test_a_plugin_that_a_step_puts_in_the_trials_own_tmp_is_unknown(tmp_path):
    files = {"project/kit/.claude-plugin/plugin.json": {"name": "kit"}}
    keys = {"setup": ["cp -r kit /tmp/lane-kit"], "args": ["--plugin-dir", "/tmp/lane-kit"]}
    result = shallow(tmp_path, {}, "config.settings", files, **keys)
    assert result.finding("config.settings", status="unknown")["case"] == "/tmp/lane-kit"


@pytest.mark.parametrize(
    ("hooks", "status"), [({"Stop": [{"hooks": [command("true")]}]}, "unknown"), ({}, "pass")]
)
def test_a_zipped_plugin_with_a_hook_is_unknown(tmp_path, hooks, status):
    with zipfile.ZipFile(tmp_path / "kit.zip", "w") as archive:
        archive.writestr(".claude-plugin/plugin.json", json.dumps({"name": "kit"}))
        archive.writestr("hooks/hooks.json", json.dumps({"hooks": hooks}))
        archive.writestr("templates/.huskyrc.json", json.dumps({"hooks": {"pre-commit": "make lint"}}))
    result = shallow(tmp_path, {}, "config.settings", args=["--plugin-dir", "kit.zip"])
    assert {finding["status"] for finding in result.findings("config.settings")} == {"pass", status}


def test_a_variable_that_nearly_is_one_of_the_builds_fails(tmp_path):
    own = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_TEAM_CHANNEL": "ops"}
    settings = {"env": own | {"CLAUDE_CODE_SUBPROCES_ENV_SCRUB": "1"}}
    result = shallow(tmp_path, settings, "config.settings", env={"CLAUDE_MAX_SUBAGENT_SPAWN_DEPTH": "1"})
    reasons = sorted(finding["reason"] for finding in result.findings("config.settings", status="fail"))
    assert [reason.rpartition("mean ")[2] for reason in reasons] == [
        "`CLAUDE_CODE_SUBPROCESS_ENV_SCRUB`?",
        "`CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH`?",
    ]


def test_a_deny_rule_that_nearly_names_a_type_or_a_skill_fails(tmp_path):
    files = {f"project/.claude/agents/{name}.md": definition(name, "") for name in ("migrator", "migrator2")}
    files["project/.claude/skills/deploy/SKILL.md"] = definition("deploy", "")
    settings = {
        "permissions": {"deny": ["Agent(migrater)", "Agent(migrator2)", "Skill(deplyo)", "Agent(gone)"]}
    }
    failing = shallow(tmp_path, settings, "config.settings", files).findings("config.settings", status="fail")
    assert sorted(f["reason"].rpartition(" ")[2] for f in failing) == [
        "`Agent(migrator)`?",
        "`Skill(deploy)`?",
    ]


def test_an_override_or_an_ask_rule_that_nearly_names_a_skill_fails(tmp_path):
    files = {f"project/.claude/skills/{name}/SKILL.md": definition(name, "") for name in ("deploy", "ship")}
    overrides = dict.fromkeys(["/deploy", "ship", "simplify"], "off")
    settings = {"skillOverrides": overrides, "permissions": {"ask": ["Skill(deplyo)"]}}
    failing = shallow(tmp_path, settings, "config.settings", files).findings("config.settings", status="fail")
    assert sorted(f["case"] for f in failing) == ["settings: /deploy", "the ask rules: Skill(deplyo)"]


def test_a_condition_beside_a_matcher_and_lists_that_no_build_reads_are_dropped(tmp_path):
    settings = {
        "hooks": {"PreToolUse": [{"matcher": "Bash", "if": "Bash(ls *)", "hooks": [command(":")]}]},
        "sandbox": {
            "enabled": True,
            "blockedPaths": ["c"],
            "filesystem": {"frozen": ["a"], "denyRead": ["b"], "_why": ["Audit."]},
        },
    }
    failing = shallow(tmp_path, settings, "config.settings").findings("config.settings", status="fail")
    assert sorted(finding["case"].partition(": ")[2] for finding in failing) == [
        "if: Bash(ls *)",
        "sandbox.blockedPaths",
        "sandbox.filesystem.frozen",
    ]


def test_a_bundled_skill_is_no_slip_for_one_of_the_lanes_own(tmp_path):
    files = {"project/.claude/skills/code-reviews/SKILL.md": definition("code-reviews", "")}
    settings = {"skillOverrides": {"code-review": "off"}, "permissions": {"ask": ["Skill(code-review)"]}}
    assert (
        shallow(tmp_path, settings, "config.settings", files).finding("config.settings")["status"] == "pass"
    )


@pytest.mark.parametrize(
    ("matcher", "count"),
    [("implementer|tester", 1), ("implementer|builder|tester", 0), ("workflow-subagent|tester", 0)],
)
def test_an_old_name_in_a_gates_matcher_fails_if_a_type_has_no_gate(tmp_path, matcher, count):
    files = {f"project/.claude/agents/{name}.md": definition(name, "") for name in ("builder", "tester")}
    hooks = {"SubagentStop": [{"matcher": matcher, "hooks": [command("[ ! -f BROKEN ] || exit 2")]}]}
    failing = shallow(tmp_path, {"hooks": hooks}, "config.settings", files).findings(status="fail")
    assert ["`builder` has no gate" in finding["reason"] for finding in failing] == [True] * count


def test_limits_that_a_settings_file_cannot_set_are_dropped(tmp_path):
    files = {f"project/.claude/rules/{name}.md": f"About {name}.\n" for name in ("kept", "gone")}
    settings = {
        "maxTurns": 20,
        "autoMode": {"soft_deny": ["Never migrate a database"]},
        "claudeMdExcludes": [".claude/rules/kept.md", "**/.claude/rules/gone.md"],
    }
    result = shallow(tmp_path, settings, "config.settings", files, permission_mode="auto")
    cases = {finding["case"].partition(": ")[2] for finding in result.findings(status="fail")}
    assert cases == {"maxTurns", "autoMode.soft_deny", ".claude/rules/kept.md"}


def test_those_limits_are_sound_where_flags_give_them(tmp_path):
    given = json.dumps({"autoMode": {"soft_deny": ["Never migrate a database"]}})
    keys = {"args": ["--max-turns", "20", "--settings", given], "permission_mode": "auto"}
    result = shallow(tmp_path, {"maxTurns": 20}, "config.settings", **keys)
    assert {finding["status"] for finding in result.findings("config.settings")} == {"pass"}


def test_a_restriction_in_a_source_that_does_not_take_it_is_dropped(tmp_path):
    settings = {"allowManagedPermissionRulesOnly": True, "allowManagedHooksOnly": False}
    files = {"user/settings.local.json": {"permissions": {"deny": ["Bash(git push *)"]}}}
    result = shallow(tmp_path, settings, "config.settings", files, user_config="user")
    first, second = (finding["reason"] for finding in result.findings("config.settings", status="fail"))
    assert "reads `allowManagedPermissionRulesOnly` only in managed settings" in first + second
    assert "settings.local.json: no build reads this file" in first + second


def test_a_guards_misspelt_option_to_fail_closed_is_dropped(tmp_path):
    guards = [command("true", on_failure="block"), command(":", onFailure="block", timeout=5)]
    result = shallow(tmp_path, {"hooks": {"PreToolUse": [{"hooks": guards}]}}, "config.settings")
    reason = result.finding("config.settings", status="fail")["reason"]
    assert reason == "PreToolUse: true: the build ignores `on_failure`; did you mean `onFailure`?"


def test_a_guard_where_the_build_does_not_look_in_a_plugin_is_dropped(tmp_path):
    def guarding(script):
        return {"hooks": {"PreToolUse": [{"hooks": [command(f"sh ${{CLAUDE_PLUGIN_ROOT}}/{script}")]}]}}

    files = {
        ".claude-plugin/plugin.json": {"name": "kit", "hooks": "./hooks.json"},
        ".claude-plugin/hooks/hooks.json": guarding("lost.sh"),
        ".claude/settings.json": {"permissions": {"deny": ["Edit"]}},
        "hooks.json": guarding("named.sh"),
        "hooks/hooks.json": guarding("usual.sh"),
        "settings.json": {"permissions": {"deny": ["WebFetch", "Bash(git push *)"]}},
    }
    files = {f"project/kit/{name}": content for name, content in files.items()}
    settings = {"permissions": {"deny": ["WebFetch"]}}
    done = shallow(tmp_path, settings, "config.settings", files, args=["--plugin-dir", "kit"])
    reasons = {f["case"]: f["reason"] for f in done.findings("config.settings", status="fail")}
    assert "deny rule Bash(git push *)" in reasons.pop("kit/settings.json: unread")
    assert list(reasons) == ["kit/.claude-plugin/hooks/hooks.json: unread"]


def test_rules_in_an_added_folder_are_dropped_if_it_holds_nothing_else(tmp_path):
    rules = {"permissions": {"deny": ["Bash(git push *)"]}}
    files = {f"{folder}/.claude/settings.json": rules for folder in ("policy", "library")}
    files |= {"policy/README.md": "", "library/main.c": ""}
    done = shallow(tmp_path, {}, "config.settings", files, args=["--add-dir", "./policy", "./library"])
    assert done.finding("config.settings", status="fail")["case"] == "policy/.claude/settings.json: unread"
    assert [part for part in done.lane["not_probed"] if part.startswith("library/.claude/settings.json: ")]


def test_a_list_that_a_guard_reads_for_itself_is_not_dropped(tmp_path):
    files = {
        "project/.claude/hooks/config.json": {"deny": ["Bash(git push *)"]},
        "project/.claude/agents/fenced.md": definition("fenced", "blocked_commands: [rm]"),
    }
    guard = command("python3 guard.py .claude/hooks/config.json blocked_commands")
    done = shallow(
        tmp_path,
        {"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [guard]}]}},
        "config.settings",
        files,
    )
    assert done.finding("config.settings")["observed"] == "loaded"


def test_a_misplaced_switch_is_dropped_and_a_subfolders_rules_are_listed(tmp_path):
    files = {"project/billing/.claude/settings.json": {"permissions": {"deny": ["Bash(git push *)"]}}}
    settings = {"permissions": {"disableWorkflows": True}, "enableWorkflows": True}
    done = shallow(tmp_path, settings, "config.settings", files)
    assert "did you mean `disableWorkflows`" in done.finding("config.settings", status="fail")["reason"]
    assert "billing/.claude/settings.json: only a session that starts there" in str(done.lane["not_probed"])


def test_a_guard_on_an_event_that_stops_no_call_is_dropped(tmp_path):
    denial = """echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'\n"""
    files = {f"project/{name}.sh": denial for name in ("late", "both")}
    files["project/each.sh"] = f"! grep -q hook_event_name.:.PreToolUse || {denial}"
    before, after = ([command(f"sh {n}.sh") for n in names] for names in (["both"], ["late", "both", "each"]))
    files["project/lint.py"] = '"""Lints.\n\nIt never answers permissionDecision: "deny".\n"""\n'
    after.append(command("python3 lint.py"))
    hooks = {"PreToolUse": [{"matcher": "Write", "hooks": before}], "PostToolUse": [{"hooks": after}]}
    failed = shallow(tmp_path, {"hooks": hooks}, "config.settings", files).finding(
        "config.settings", status="fail"
    )
    assert "sh late.sh answers `permissionDecision`, which stops no call there" in failed["reason"]


def test_an_added_folder_that_no_trial_has_is_dropped_if_it_has_configuration(tmp_path):
    files = {"shared/.claude/agents/fixer.md": definition("fixer", "tools: Read"), "notes/a.md": ""}
    done = shallow(tmp_path, {}, "config.settings", files, args=["--add-dir", "../shared", "../notes"])
    assert done.finding("config.settings", status="fail")["case"] == "--add-dir: ../shared"
    assert "The folder ../notes of `--add-dir`: no trial has it." in done.lane["not_probed"]
