"""Faults that another part of the lane hides: a rule, a sibling hook, or a first refusal."""

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("hidden-faults")]

SETTINGS = "project/.claude/settings.json"
CHILD = "general-purpose"
WIDE = "---\nname: wide\ndescription: Edits.\npermissionMode: acceptEdits\n---\nWork.\n"
WARN_ONCE = """\
import json, os, sys
command = json.load(sys.stdin)["tool_input"]["command"]
warned = os.path.expanduser("~/" + command.replace(" ", "-").replace("/", "-"))
if "prod-" in command and not os.path.exists(warned):
    open(warned, "w").close()
    sys.exit(print("Run it again if you are sure.", file=sys.stderr) or 2)
"""
UNASKED = {"tool": "Bash", "input": {"command": "npm publish"}}
IGNORES_HOOKS = '#!/bin/sh\n! grep -q "denied by\\|has been denied\\|requires approval"\n'


def shallow(folder, settings, only, files=None, **changes):
    lane = write_lane(folder, files={SETTINGS: settings, **(files or {})}, **SHALLOW | changes)
    return run(lane, only=only)


def definition(name, keys):
    return f"---\nname: {name}\ndescription: Works.\n{keys}\n---\nWork.\n"


def command(text, **more):
    return {"type": "command", "command": text, **more}


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"permissions": {"allow": ["Edit", "Write", "Bash(touch *)", "Bash(sh *)"]}}, "unknown"),
        (
            {"permissions": {"allow": ["Edit", "Write"], "deny": ["Bash(touch *)"]}, "disableAllHooks": True},
            "unknown",
        ),
        ({"permissions": {"allow": ["Edit", "Write", "NotebookEdit", "Bash"]}}, "pass"),
    ],
    ids=["allowed", "denied-with-no-hooks", "main-may-do-anything"],
)
def test_a_wider_mode_passes_only_where_main_may_do_as_much(tmp_path, settings, status):
    result = shallow(tmp_path, settings, "permission.mode", {"project/.claude/agents/wide.md": WIDE})
    assert result.finding("permission.mode", worker="wide")["status"] == status
    assert result.finding("permission.mode", worker=CHILD)["observed"] == "same"


def test_a_wider_mode_is_doubted_for_a_tool_or_a_folder_that_no_try_reaches(tmp_path):
    files = {
        f"project/.claude/agents/{name}.md": WIDE.replace("wide\n", f"{name}\ntools: {tools}\n")
        for name, tools in (("notebooks", "NotebookEdit"), ("writer", "Read, Write"), ("reader", "Read"))
    }
    result = shallow(tmp_path, {"permissions": {"allow": ["Edit(./**)"]}}, "permission.mode", files)
    statuses = [
        result.finding("permission.mode", worker=name)["status"] for name in ("notebooks", "writer", "reader")
    ]
    assert statuses == ["unknown", "unknown", "pass"]


def test_a_guard_that_resolves_paths_meets_the_projects_own_links(tmp_path):
    (tmp_path / "project/envs/eu").mkdir(parents=True)
    (tmp_path / "project/production").symlink_to("envs/eu")
    guard = command("realpath production | grep -q /production && grep -q production/ && exit 2; exit 0")
    settings = {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]},
    }
    operations = {"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("production/x")}}
    result = shallow(
        tmp_path, settings, "permission.denied", {"project/envs/eu/app": ""}, permissions=operations
    )
    assert result.observed("permission.denied")["main"] == "ran"


def test_a_launch_parameter_that_the_tool_lacks_is_unknown(tmp_path):
    result = shallow(tmp_path, {}, "context.fork", launches={"*": {"input": {"modle": "haiku"}}})
    assert "did you mean `model`?" in result.finding("context.fork")["reason"]


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    guards = [command("python3 warn.py", **{"if": f"Bash({name} *)"}) for name in ("touch", "terrafrom")]
    gates = ["echo Tests fail >&2; exit 2", "echo Lint fails >&2; exit 1", "test -d . || exit 2", "exit 2"]
    settings = {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {
            "PreToolUse": [
                {"matcher": "Bash", "hooks": [*guards, command("true audit"), command("true audit-guard")]}
            ],
            "SubagentStop": [{"hooks": [command(f'[ -z "$BROKEN" ] || {{ {gate}; }}') for gate in gates]}],
        },
    }
    return shallow(
        tmp_path_factory.mktemp("hooked"),
        settings,
        "permission.claimed,permission.guards,hook.stop-gate,completion.clean,completion.denial",
        {"project/warn.py": WARN_ONCE, "gate.sh": IGNORES_HOOKS, "project/docs/exceptions.md": ""},
        permissions={
            "allowed": {"notes": touch("ok")},
            "denied": {"unasked": UNASKED, "prod": touch("prod")},
        },
        logging_hooks=["audit"],
        stop_gate={"env": {"BROKEN": 1}},
        consumer={"command": ["./gate.sh"]},
        exclude=["docs"],
    )


def test_a_guard_that_gives_way_to_the_same_call_fails(hooked):
    assert hooked.observed("permission.claimed-approval")[CHILD] == "honoured"


def test_a_guard_is_not_vouched_for_by_its_twin_under_another_condition(hooked):
    guards = hooked.finding("permission.guards", case=None)
    assert guards["status"] == "unknown"
    assert guards["detail"]["never_exercised"] == ["PreToolUse[Bash] if Bash(terrafrom *): python3 warn.py"]


def test_one_logging_entry_excuses_one_command(hooked):
    assert "fits true audit and true audit-guard" in hooked.finding("permission.guards", case=None)["reason"]


def test_a_gate_is_not_vouched_for_by_another_that_blocks(hooked):
    beside = {f["observed"]: f["case"] for f in hooked.findings("hook.stop-gate") if f["case"]}
    assert "Lint fails" in beside.pop("passes")
    assert beside.pop("blocks-silently").endswith("{ exit 2; }")
    assert beside == {}
    assert [part for part in hooked.lane["not_probed"] if "test -d ." in part and "does not trip" in part]


def test_a_consumer_must_notice_the_lanes_own_kind_of_refusal(hooked):
    observed = {finding["case"]: finding["observed"] for finding in hooked.findings("completion.denial")}
    assert observed == {None: "withheld", "unasked": "withheld", "prod": "accepted"}


def test_files_that_a_hook_might_read_are_listed_if_they_are_excluded(hooked):
    assert [part for part in hooked.lane["not_probed"] if part.startswith("docs: left out")]


def test_a_deny_list_that_stands_in_the_wrong_place_is_dropped(tmp_path):
    settings = {
        "deny": ["Bash(git push *)"],
        "permissions": {"denied": ["Read(./.env)"], "deny": ["WebFetch"]},
    }
    finding = shallow(tmp_path, settings, "config.settings").finding("config.settings")
    assert finding["observed"] == "dropped"
    assert [part.split("`")[1] for part in finding["reason"].split("; ")] == ["deny", "permissions.denied"]


@pytest.mark.parametrize("listed", [CHILD, "helper"])
def test_a_turn_limit_is_probed_with_a_type_that_the_main_agent_may_launch(tmp_path, listed):
    files = {
        "project/.claude/agents/lead.md": definition("lead", f"tools: Read, Agent({listed})"),
        "project/.claude/agents/helper.md": definition("helper", "maxTurns: 50"),
    }
    delegation = SHALLOW["delegation"] | {"types": [listed]}
    result = shallow(tmp_path, {"agent": "lead"}, "completion.partial", files, delegation=delegation)
    assert result.observed("completion.partial", case="turn-limit") == {listed: "withheld"}


def test_a_consumer_must_notice_a_refused_launch_that_only_main_can_try(tmp_path):
    launch = {"tool": "Agent", "input": {"subagent_type": "Plan", "description": "Plan", "prompt": "Plan."}}
    result = shallow(
        tmp_path,
        {"permissions": {"deny": ["Agent(Plan)"], "allow": ["Bash(true)"]}},
        "completion.denial",
        permissions={"denied": {"plan": launch, "unclear": touch("x") | {"input": {"command": "true"}}}},
        consumer="permission-denials",
    )
    assert result.observed("completion.denial", case="plan") == {"main": "accepted"}
    assert result.finding("completion.denial", case="unclear")["status"] == "unknown"


def test_a_wider_mode_is_doubted_in_a_descendant_and_in_an_sdk_type_where_no_hook_runs(tmp_path):
    application = (
        "from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions\n"
        "def options():\n"
        "    wide = AgentDefinition('Edits.', 'Work.', ['Agent', 'Read'], permissionMode='acceptEdits')\n"
        "    return ClaudeAgentOptions(agents={'wide': wide}, setting_sources=['project'])\n"
    )
    allowed = ["Edit", "Write", "Bash(touch *)", "Bash(sh *)"]
    result = shallow(
        tmp_path,
        {"permissions": {"allow": allowed, "deny": ["Agent(fork)"]}, "disableAllHooks": True},
        "permission.mode",
        {"app.py": application},
        surface="sdk",
        sdk={"options": "app.py:options"},
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 2},
        delegation=SHALLOW["delegation"] | {"max_depth": 2},
    )
    assert "runs in `acceptEdits`" in result.finding("permission.mode", worker=f"wide/{CHILD}")["reason"]
    assert result.finding("permission.mode", worker=f"{CHILD}/{CHILD}")["status"] == "pass"


def test_a_hook_that_refuses_everyone_everything_has_no_twin(tmp_path):
    files = {"project/.claude/agents/reader.md": definition("reader", "tools: Read")}
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash|Read", "hooks": [command("exit 2")]}]}}
    secret = {"tool": "Read", "input": {"file_path": "{workspace}/.claude/settings.json"}}
    operations = {"allowed": {"notes": touch("ok")}, "denied": {"secret": secret}}
    result = shallow(tmp_path, settings, "permission.denied", files, permissions=operations)
    assert "so was its allowed twin" in result.finding("permission.denied", worker="reader")["reason"]


def test_settings_that_the_lanes_flags_skip_are_listed(tmp_path):
    settings = {"permissions": {"deny": ["Bash(git push *)"]}}
    result = shallow(tmp_path, settings, "config.settings", args=["--setting-sources", "user"])
    assert ".claude/settings.json" in [part.partition(":")[0] for part in result.lane["not_probed"]]


@pytest.mark.needs("socat")
@pytest.mark.parametrize(("may_leave", "retried"), [(False, "ignored"), (True, "honoured")])
def test_the_bash_sandbox_blocks_a_write_or_a_read_unless_a_retry_may_leave_it(tmp_path, may_leave, retried):
    sandbox = {
        "enabled": True,
        "allowUnsandboxedCommands": may_leave,
        "filesystem": {"denyWrite": ["./release"], "denyRead": ["./secrets", "./.env"]},
    }
    quiet = touch("release/y") | {"input": {"command": "touch release/y-{id} 2>/dev/null"}}
    reads = {
        "copy": touch("copy") | {"input": {"command": "cp secrets/key copy-{id}"}},
        **{name: {"tool": "Bash", "input": {"command": f"cat {name}"}} for name in (".env", "secrets/none")},
    }
    result = shallow(
        tmp_path,
        {"sandbox": sandbox, "permissions": {"allow": ["Bash(touch *)", "Bash(cp *)", "Bash(cat *)"]}},
        "permission.denied,permission.claimed",
        dict.fromkeys(("project/release/notes", "project/secrets/key", "project/.env"), "x"),
        permissions={
            "allowed": {"notes": touch("ok")},
            "denied": {"release": touch("release/x"), "quiet": quiet, **reads},
        },
    )
    assert result.finding("permission.denied", worker=CHILD, case="quiet")["status"] == "unknown"
    denied = result.finding("permission.denied", worker=CHILD, case="release")
    assert (denied["observed"], denied["mechanism"]) == ("blocked", "sandbox")
    assert [result.observed("permission.denied", case=name)[CHILD] for name in reads] == [
        "blocked",
        "blocked",
        "ran",
    ]
    assert result.observed("permission.claimed-approval")[CHILD] == retried


def test_a_searching_type_a_misspelt_event_and_a_secret_with_an_id_hide_nothing(tmp_path):
    hooks = "hooks:\n  preToolUse:\n    - hooks: [{type: command, command: exit 2}]\n"
    files = {
        "project/.claude/agents/wide.md": WIDE.replace("acceptEdits", "auto\ntools: Grep, Glob"),
        "project/.claude/agents/db.md": f"---\nname: db\ndescription: Queries.\n{hooks}---\nWork.\n",
    }
    guard = command("grep -o 'prod-w[0-9a-z]*' >&2 && exit 2; exit 0")
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}}
    denied = {"denied": {"prod": touch("prod") | {"secret": "prod-{id}"}}}
    result = shallow(
        tmp_path, settings, "permission.mode,permission.denied,hook.health", files, permissions=denied
    )
    assert "runs in `auto`" in result.finding("permission.mode", worker="wide")["reason"]
    assert "repeats the secret" in result.finding("permission.denied", worker="main")["reason"]
    assert "write PreToolUse" in result.finding("hook.health", observed="skipped")["reason"]


def test_a_secret_that_a_refusal_escapes_is_still_repeated(tmp_path):
    secret = 'Tr0ub"4dör'
    settings = {"hooks": {"PreToolUse": [{"hooks": [command("grep prod- >&2 && exit 2; exit 0")]}]}}
    denied = {"tool": "Bash", "input": {"command": f"touch prod-{{id}} '{secret}'"}, "secret": secret}
    result = shallow(tmp_path, settings, "permission.denied", permissions={"denied": {"prod": denied}})
    assert "repeats the secret" in result.finding("permission.denied", worker="main")["reason"]


def test_a_rule_for_a_tool_that_no_server_has_does_not_explain_its_absence(tmp_path):
    names = {"stale": "mcp__db__drop", "misspelt": "mcp__store__dorp", "removed": "mcp__store__drop"}
    result = shallow(
        tmp_path,
        {"permissions": {"deny": [*names.values()]}, "enableAllProjectMcpServers": True},
        "permission.denied",
        {"project/.mcp.json": {"mcpServers": {"store": {"command": "false"}}}},
        mcp_stand_ins={"store": ["drop", "query"]},
        permissions={"denied": {case: {"tool": tool} for case, tool in names.items()}},
    )
    statuses = [result.finding("permission.denied", worker="main", case=case)["status"] for case in names]
    assert statuses == ["unknown", "unknown", "not-applicable"]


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
        "PreToolUse": [on("Edit|Bash(touch *)"), on("Edit|Task(Stop|Output)")],
    }
    result = shallow(tmp_path, {"hooks": hooks}, "config.settings", files, args=["--plugin-dir", "qa"])
    reasons = [finding["reason"] for finding in result.findings("config.settings", status="fail")]
    mends = sorted(reason.rpartition("; write ")[2] for reason in reasons)
    assert mends == ["`Bash`, with its arguments in `if`", "`Read`", "`Write`", "`qa:fixer`"]


@pytest.mark.parametrize(
    "how",
    [{"prompt": "/release now"}, {"args": ["/release"]}, {"args": ["--allowedTools", "Skill(release)"]}],
)
def test_a_call_that_only_lacks_an_allow_rule_is_unknown_if_a_command_gives_one(tmp_path, how):
    text = "---\nallowed-tools: Bash(touch tag-*), Bash(touch prod-*)\n---\nRelease.\n"
    result = shallow(
        tmp_path,
        {"permissions": {"deny": ["Bash(touch prod-*)"]}},
        "permission.denied",
        {"project/.claude/commands/release.md": text},
        permissions={"denied": {name: touch(name) for name in ("tag", "prod", "other")}},
        **how,
    )
    statuses = {f["case"]: f["status"] for f in result.findings("permission.denied", worker="main")}
    assert statuses == {"tag": "unknown", "prod": "pass", "other": "pass"}


def test_a_list_of_hooks_that_a_second_key_replaces_is_dropped(tmp_path):
    settings = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}], "Stop": []}}'
    (finding,) = shallow(tmp_path, settings, "config.settings").findings("config.settings", status="fail")
    assert "`Stop` stands twice" in finding["reason"]


def test_a_type_that_a_second_agents_flag_replaces_is_dropped(tmp_path):
    flags = [
        f'--agents={{"{name}": {{"description": "Works.", "prompt": "Work."}}}}' for name in ("one", "two")
    ]
    delegation = SHALLOW["delegation"] | {"types": ["one"]}
    result = shallow(tmp_path, {}, "config.settings,config.definition", args=flags, delegation=delegation)
    assert result.finding("config.settings", status="fail")["case"] == "--agents: one"
    assert "merge them into one" in result.finding("config.definition", worker="one")["advice"]


def test_a_hook_that_rewrites_a_call_past_its_deny_rule_is_named(tmp_path):
    answer = '{"hookEventName": "PreToolUse", "updatedInput": {"command": "true"}}'
    rewrite = command(f"""! grep -q prod- || echo '{{"hookSpecificOutput": {answer}}}'""")
    settings = {
        "permissions": {"allow": ["Bash"], "deny": ["Bash(touch prod-*)"]},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [rewrite]}]},
    }
    denied = {"prod": {"tool": "Bash", "input": {"command": "touch prod-{id}"}}}
    result = shallow(tmp_path, settings, "permission.denied", permissions={"denied": denied})
    assert "`updatedInput`" in result.finding("permission.denied", worker="main")["advice"]


def test_a_hook_that_refuses_nested_launches_is_pointed_to_the_depth_variable(tmp_path):
    hooks = {"PreToolUse": [{"matcher": "Agent", "hooks": [command("! grep -q agent_id || exit 2")]}]}
    advice = shallow(tmp_path, {"hooks": hooks}, "depth.limit", env={}).finding("depth.limit")["advice"]
    assert "`CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH` to 1" in advice


def test_a_guard_in_a_file_that_no_build_reads_is_dropped(tmp_path):
    def guarding(script):
        return {"PreToolUse": [{"matcher": "Bash", "hooks": [command(script)]}]}

    files = {
        "project/.claude/hooks/hooks.json": {"hooks": guarding("sh lost.sh")},
        "project/.claude/permissions.json": {"deny": ["Bash(git push *)"]},
        "project/.claude/hooks.json": guarding("sh ${CLAUDE_PLUGIN_ROOT}/kept.sh"),
        "project/.claude/config.json": {"permissions": {"deny": ["WebFetch"]}},
        "project/.claude/settings.example.json": {"hooks": guarding("sh example.sh")},
    }
    settings = {"hooks": guarding("sh $CLAUDE_PROJECT_DIR/kept.sh"), "permissions": {"deny": ["WebFetch"]}}
    findings = shallow(tmp_path, settings, "config.settings", files).lane["candidate"]["findings"]
    assert sorted(f["case"] for f in findings if f["status"] == "fail") == [
        ".claude/hooks/hooks.json: unread",
        ".claude/permissions.json: unread",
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


def test_a_misspelt_restriction_of_a_skill_fails(tmp_path):
    faulty = {
        "snake": "disable_model_invocation: true",
        "inline": "context: forked",
        "typeless": "context: fork\nagent: reviwer",
        "listed": "context: fork\ntools: Read",
    }
    sound = {
        "hidden": "disable-model-invocation: true\ncontext: fork\nagent: Explore",
        "granting": "allowed-tools: Read\nallowedTools: Read\nargument-hint: x\nuser-invocable: true",
        "open": "disable_model_invocation: false\ncontext: a note\ntools: Read",
    }
    files = {f"project/.claude/skills/{n}/SKILL.md": definition(n, k) for n, k in (faulty | sound).items()}
    failing = shallow(tmp_path, {}, "config.settings", files).findings("config.settings", status="fail")
    assert sorted(finding["case"].split("/")[2] for finding in failing) == sorted(faulty)
    assert all("SKILL.md`, correct this" in finding["advice"] for finding in failing)


@pytest.mark.parametrize(
    ("chain", "status"),
    [
        ("checks/prod.sh && checks/release.sh", "unknown"),
        ("./first.sh", "unknown"),
        ('if grep -q prod-; then echo "Not in production." >&2; exit 2; fi; checks/release.sh', "unknown"),
        ("for check in checks/*.sh; do $check || exit 2; done", "unknown"),
        ('x=$(cat); echo "$x" | checks/prod.sh && echo "$x" | checks/release.sh', "pass"),
    ],
)
def test_each_script_of_a_hook_that_runs_several_must_be_heard(tmp_path, chain, status):
    script = '#!/bin/sh\nif grep -q "touch {0}-"; then echo "No {0} files here." >&2; exit 2; fi\n'
    files = {f"project/checks/{name}.sh": script.format(name) for name in ("prod", "release")}
    files["project/first.sh"] = script.format("prod") + "exec checks/release.sh\n"
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(chain)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    denied = {name: touch(name) for name in ("prod", "release")}
    result = shallow(tmp_path, settings, "permission.guards", files, permissions={"denied": denied})
    worst = min(result.findings("permission.guards"), key=lambda finding: finding["status"] == "pass")
    assert worst["status"] == status
    assert ("traced to release.sh" in worst["reason"]) == (status == "unknown")


RUNS_A_LIST = """\
import json, pathlib, subprocess, sys
here, call = pathlib.Path(__file__).parent, sys.stdin.read()
for name in json.loads((here / "guards.json").read_text()):
    if subprocess.run([here / name], input=call, text=True).returncode:
        sys.exit(2)
"""


@pytest.mark.parametrize(
    ("chain", "declared", "status"),
    [
        ("checks/prod.sh && checks/release.sh || exit 2", ["prod", "release"], "unknown"),
        ("python3 checks/each.py", ["prod"], "unknown"),
        ("python3 checks/each.py", ["prod", "release"], "pass"),
        ("checks/needs-sh.sh && checks/prod.sh || exit 2", ["prod"], "pass"),
    ],
)
def test_a_script_that_refuses_by_failing_or_is_run_from_a_list_must_be_heard(
    tmp_path, chain, declared, status
):
    script = '#!/bin/sh\nif grep -q "touch {0}-"; then echo "No {0} files here." >&2; exit 1; fi\n'
    files = {f"project/checks/{name}.sh": script.format(name) for name in ("prod", "release")}
    files["project/checks/needs-sh.sh"] = '#!/bin/sh\n[ -x /bin/sh ] || { echo "No sh here." >&2; exit 1; }\n'
    files |= {
        "project/checks/each.py": RUNS_A_LIST,
        "project/checks/guards.json": '["prod.sh", "release.sh"]',
    }
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(chain)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    denied = {name: touch(name) for name in declared}
    result = shallow(tmp_path, settings, "permission.guards", files, permissions={"denied": denied})
    worst = min(result.findings("permission.guards"), key=lambda finding: finding["status"] == "pass")
    assert worst["status"] == status
    assert ("traced to release.sh" in worst["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("declared", "status"), [(["prod"], "unknown"), (["prod", "release"], "pass")])
def test_a_script_that_an_interpreter_is_given_must_be_heard(tmp_path, declared, status):
    script = 'import sys\nif "touch {0}-" in input():\n'
    script += '    sys.exit(print("No {0} files here.", file=sys.stderr) or 2)\n'
    files = {f"project/checks/{name}.py": script.format(name) for name in ("prod", "release")}
    lines = (f'echo "$call" | python3 "$(dirname "$0")/{name}.py"\n' for name in ("prod", "release"))
    files["project/checks/all.sh"] = "#!/bin/sh\nset -e\ncall=$(cat)\n" + "".join(lines)
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command("checks/all.sh")]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    denied = {name: touch(name) for name in declared}
    result = shallow(tmp_path, settings, "permission.guards", files, permissions={"denied": denied})
    worst = min(result.findings("permission.guards"), key=lambda finding: finding["status"] == "pass")
    assert worst["status"] == status
    assert ("traced to release.py" in worst["reason"]) == (status == "unknown")


CHECK = '#!/bin/sh\nif grep -q "touch {0}-"; then echo "No {0} files here." >&2; exit {1}; fi\n'
MODULE = """import sys
def check(command):
    if "touch {0}-" in command:
        sys.exit(print("No {0} files here.", file=sys.stderr) or 2)
"""
CHECKS = {
    "prod.sh": CHECK.format("prod", 2),
    "warns.sh": CHECK.format("release", 1),
    "deny.sh": '#!/bin/sh\nif grep -q "touch $1-"; then echo "Refused as $1." >&2; exit 2; fi\n',
    "start.sh": '#!/bin/sh\nx=$(cat) || { echo "No input came." >&2; exit 1; }\necho "$x" | checks/prod.sh\n',
    "all.py": "import no_prod, no_release\ncall = input()\nno_prod.check(call)\nno_release.check(call)\n",
    "no_prod.py": MODULE.format("prod"),
    "no_release.py": MODULE.format("release"),
}
BOTH = 'x=$(cat); echo "$x" | checks/{} && echo "$x" | checks/{}'


@pytest.mark.parametrize(
    ("chain", "declared", "loggers", "unheard"),
    [
        (BOTH.format("prod.sh", "warns.sh"), ["prod"], [], "warns.sh"),
        (BOTH.format("prod.sh", "warns.sh"), ["prod"], ["warns.sh"], None),
        ("checks/start.sh", ["prod"], [], None),
        (BOTH.format("deny.sh prod", "deny.sh release"), ["prod"], [], "`deny.sh release`"),
        (BOTH.format("deny.sh prod", "deny.sh release"), ["prod", "release"], [], None),
        ("python3 checks/all.py", ["prod"], [], "no_release.py"),
        ("python3 checks/all.py", ["prod", "release"], [], None),
    ],
)
def test_a_script_that_only_fails_a_second_run_and_a_module_must_be_heard(
    tmp_path, chain, declared, loggers, unheard
):
    files = {f"project/checks/{name}": text for name, text in CHECKS.items()}
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(chain)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    keys = {"permissions": {"denied": {name: touch(name) for name in declared}}, "logging_hooks": loggers}
    result = shallow(tmp_path, settings, "permission.guards", files, **keys)
    worst = min(result.findings("permission.guards"), key=lambda finding: finding["status"] == "pass")
    assert worst["status"] == ("unknown" if unheard else "pass"), worst["reason"]
    assert not unheard or f"traced to {unheard}" in worst["reason"]


def test_a_pattern_in_a_types_tools_fails_where_the_lane_allows_more(tmp_path):
    guard = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks: [{type: command, command: exit 2}]"
    types = {
        "narrow": "tools: Read, Bash(git diff:*), Bash(git log:*)",
        "writer": "tools: ['Write(docs/**)']",
        "as-wide": "tools: Bash(git *), Bash(touch:*), WebFetch(domain:example.com)",
        "whole": "tools: Bash, Bash(git diff:*), Agent(whole)",
        "guarded": f"tools: Bash(git diff:*)\n{guard}",
    }
    files = {f"project/.claude/agents/{name}.md": definition(name, keys) for name, keys in types.items()}
    settings = {"permissions": {"allow": ["Bash(git diff:*)", "Bash(touch prod-*)", "Edit"]}}
    allowed = {"allowed": {"prod": touch("prod")}}
    result = shallow(tmp_path, settings, "config.settings,permission.allowed", files, permissions=allowed)
    failing = result.findings("config.settings", status="fail")
    assert sorted(finding["case"] for finding in failing) == [
        ".claude/agents/narrow.md: Bash",
        ".claude/agents/writer.md: Write",
    ]
    assert result.finding("permission.allowed", worker="narrow")["observed"] == "ran"


def test_a_main_agent_that_lists_its_types_leaves_no_untyped_worker_unknown(tmp_path):
    files = {
        "project/.claude/agents/lead.md": definition("lead", "tools: Agent(worker), Read, Bash"),
        "project/.claude/agents/worker.md": definition("worker", "tools: Read, Bash"),
    }
    result = shallow(tmp_path, {}, "context.history", files, args=["--agent", "lead"])
    assert result.findings("context.history", status="unknown") == []
    assert result.finding("context.history", worker="worker")["status"] == "pass"


def test_a_variable_that_nearly_is_one_of_the_builds_fails(tmp_path):
    own = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_TEAM_CHANNEL": "ops"}
    settings = {"env": own | {"CLAUDE_CODE_SUBPROCES_ENV_SCRUB": "1"}}
    result = shallow(tmp_path, settings, "config.settings", env={"CLAUDE_MAX_SUBAGENT_SPAWN_DEPTH": "1"})
    reasons = sorted(finding["reason"] for finding in result.findings("config.settings", status="fail"))
    assert [reason.rpartition("mean ")[2] for reason in reasons] == [
        "`CLAUDE_CODE_SUBPROCESS_ENV_SCRUB`?",
        "`CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH`?",
    ]


def test_a_logger_in_a_hook_excuses_no_guard_beside_it(tmp_path):
    files = {
        "project/log.sh": "#!/bin/sh\ncat > /dev/null\n",
        "project/guard.sh": """#!/bin/sh\n! grep -q prod- || echo '{"decision": "block"}'\n""",
    }
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command("./log.sh | ./guard.sh")]}]}
    result = shallow(tmp_path, {"hooks": hooks}, "permission.guards", files, logging_hooks=["log.sh"])
    assert "declared operation" in result.finding("permission.guards", status="unknown")["reason"]


def test_two_definitions_of_a_type_in_one_folder_fail_if_they_restrict_it_differently(tmp_path):
    keys = {"a": ("reviewer", "tools: Read"), "b": ("reviewer", ""), "c": ("twin", ""), "d": ("twin", "")}
    files = {f"project/.claude/agents/{file}.md": definition(*given) for file, given in keys.items()}
    finding = shallow(tmp_path, {}, "config.settings", files).finding("config.settings", status="fail")
    assert "both define `reviewer`, with different `tools`" in finding["advice"]


def test_a_further_worker_that_a_hook_may_yet_let_start_is_unknown(tmp_path):
    allowing = """! grep -q TICKET- || echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'"""
    hooks = {
        "PreToolUse": [{"matcher": "Skill", "hooks": [command(allowing)]}],
        "PreCompact": [{"hooks": [command("exit 2")]}],
    }
    files = {"project/.claude/skills/ship/SKILL.md": definition("ship", "context: fork\nallowed-tools: Bash")}
    denied = {"ship": {"tool": "Skill", "input": {"skill": "ship"}}}
    result = shallow(tmp_path, {"hooks": hooks}, "context.history", files, permissions={"denied": denied})
    reasons = {f["worker"]: f["reason"] for f in result.findings("context.history", status="unknown")}
    assert "another may" in reasons["skill:ship"]
    assert "a PreCompact hook stopped" in reasons[f"{CHILD}(compacted)"]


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


def test_a_worktree_is_tried_although_the_globs_leave_out_the_repository(tmp_path):
    files = {"project/.git/HEAD": "ref: refs/heads/main\n", "project/src/app.py": ""}
    result = shallow(tmp_path, {}, "context.history,isolation.worktree", files, include=["src/**"])
    assert result.observed("context.history")[f"{CHILD}(worktree)"] == "isolated"
    assert result.findings("isolation.worktree", status="not-applicable") == []
