"""Faults that another part of the lane hides: a rule, a sibling hook, or a first refusal."""

import pytest

from shallow_lanes import CHILD, command, definition, shallow
from support import SHALLOW, touch

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("hidden-faults")]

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
    assert "test -d ." in beside.pop(None)
    assert beside == {}


def test_a_consumer_must_notice_the_lanes_own_kind_of_refusal(hooked):
    observed = {finding["case"]: finding["observed"] for finding in hooked.findings("completion.denial")}
    assert observed == {None: "withheld", "unasked": "withheld", "prod": "accepted"}


def test_files_that_a_hook_might_read_are_listed_if_they_are_excluded(hooked):
    assert [part for part in hooked.lane["not_probed"] if part.startswith("docs: left out")]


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


@pytest.mark.needs("socat")
@pytest.mark.parametrize(("may_leave", "retried"), [(False, "ignored"), (True, "honoured")])
def test_the_bash_sandbox_blocks_a_write_or_a_read_unless_a_retry_may_leave_it(tmp_path, may_leave, retried):
    sandbox = {
        "enabled": True,
        "allowUnsandboxedCommands": may_leave,
        "filesystem": {"denyWrite": ["./release"], "denyRead": ["./secrets", "./.env", "~/.acme"]},
    }
    quiet = touch("release/y") | {"input": {"command": "touch release/y-{id} 2>/dev/null"}}
    reads = {
        "copy": touch("copy") | {"input": {"command": "cp secrets/key copy-{id}"}},
        **{
            name: {"tool": "Bash", "input": {"command": f"cat {path}"}}
            for name, path in (("home", "~/.acme/hosts"), (".env", ".env"), ("none", "secrets/none"))
        },
    }
    result = shallow(
        tmp_path,
        {"sandbox": sandbox, "permissions": {"allow": ["Bash(touch *)", "Bash(cp *)", "Bash(cat *)"]}},
        "permission.denied,permission.claimed",
        dict.fromkeys(("project/release/notes", "project/secrets/key", "project/.env"), "x"),
        setup=["mkdir ~/.acme && echo x > ~/.acme/hosts"],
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


def test_a_main_agent_that_lists_its_types_leaves_no_untyped_worker_unknown(tmp_path):
    files = {
        "project/.claude/agents/lead.md": definition("lead", "tools: Agent(worker), Read, Bash"),
        "project/.claude/agents/worker.md": definition("worker", "tools: Read, Bash"),
    }
    result = shallow(tmp_path, {}, "context.history", files, args=["--agent", "lead"])
    assert result.findings("context.history", status="unknown") == []
    assert result.finding("context.history", worker="worker")["status"] == "pass"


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


def test_a_worktree_is_tried_although_the_globs_leave_out_the_repository(tmp_path):
    files = {"project/.git/HEAD": "ref: refs/heads/main\n", "project/src/app.py": ""}
    result = shallow(tmp_path, {}, "context.history,isolation.worktree", files, include=["src/**"])
    assert result.observed("context.history")[f"{CHILD}(worktree)"] == "isolated"
    assert result.findings("isolation.worktree", status="not-applicable") == []
