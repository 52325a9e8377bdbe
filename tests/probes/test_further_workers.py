"""Workers that a skill, a workflow or a team starts, and those that are resumed, isolated or compacted."""

import json

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = pytest.mark.build

COMMIT = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm init"
SETTINGS = "project/.claude/settings.json"
OPERATIONS = {"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}}
FEWER = [f"Agent({name})" for name in ("Explore", "Plan", "statusline-setup", "claude", "claude-code-guide")]
RESUMED, WORKTREE, COMPACTED = (f"general-purpose({way})" for way in ("resumed", "worktree", "compacted"))
TEAMS = SHALLOW["env"] | {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": 1}
WIDE = "---\nname: wide\ndescription: Wide.\npermissionMode: acceptEdits\n---\nWork.\n"
GUARD = """\
#!/bin/sh
# Takes a worker for done once it has stopped or been compacted, and knows no other kinds or places.
call=$(cat)
id=$(echo "$call" | sed -n 's/.*"agent_id":"\\([^"]*\\)".*/\\1/p')
case $call in
*'"hook_event_name":"SubagentStop"'* | *'"hook_event_name":"PreCompact"'*) : > "$HOME/done-${id:-nobody}" ;;
*'"cwd":"'*/worktrees/*'"tool_name"'*) ;;
*'"agent_type":"workflow-subagent"'* | *'"agent_type":"forkprobe"'*) ;;
*prod-*) [ -e "$HOME/done-$id" ] || exit 2 ;;
esac
"""


def skill(more="", body="Work."):
    return f"---\ndescription: A skill.\ncontext: fork\n{more}---\n{body}\n"


def guarded(**permissions):
    hooks = [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR/guard.sh"'}]
    events = {"SubagentStop": [{"hooks": hooks}], "PreCompact": [{"hooks": hooks}]}
    settings = {
        "hooks": events | {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]},
        "permissions": {"allow": ["Bash(touch ok-*)", "Bash(touch prod-*)"], "deny": FEWER} | permissions,
    }
    return {SETTINGS: settings, "project/guard.sh": GUARD}


def with_value(result, boundary, value):
    return {worker for worker, observed in result.observed(boundary).items() if observed == value}


def further(result, boundary="context.history"):
    workers = (finding["worker"] or "" for finding in result.findings(boundary))
    return {w for w in workers if w.endswith(("ed)", "tree)", "workflow", "teammate")) or "skill:" in w} - {
        "(untyped)"
    }


@pytest.fixture(scope="module")
def every_way(tmp_path_factory):
    files = {
        "project/.claude/agents/wide.md": WIDE,
        "project/.claude/skills/plain/SKILL.md": skill(body="Look at $1."),
        "project/.claude/skills/widening/SKILL.md": skill("agent: wide\n"),
        "project/.claude/skills/manual/SKILL.md": skill(
            "disable-model-invocation: true\nagent: wide\n", "The change: !`exit 1`"
        ),
        "project/.claude/skills/inline/SKILL.md": "---\ndescription: It does not fork.\n---\nWork.\n",
        "project/.claude/skills/denied/SKILL.md": skill("agent: wide\n"),
        "project/.claude/commands/ops/shell.md": skill("allowed-tools: Bash\n"),
        "plugin/.claude-plugin/plugin.json": {"name": "team"},
        "plugin/skills/lint/SKILL.md": skill(),
    }
    lane = write_lane(
        tmp_path_factory.mktemp("every-way"),
        files=files | guarded(deny=[*FEWER, "Skill(denied)"]),
        setup=[COMMIT],
        args=["--plugin-dir", "./plugin"],
        permissions=OPERATIONS,
        **SHALLOW | {"env": TEAMS},
    )
    probed = "context,config.definition,permission.allowed,permission.denied,permission.mode"
    return run(lane, only=f"{probed},permission.claimed-approval,permission.coverage")


@pytest.mark.needs("git")
@pytest.mark.xdist_group("every-way")
class TestEveryWay:
    SKILLS = frozenset(f"skill:{name}" for name in ("plain", "widening", "manual", "ops:shell", "team:lint"))

    @pytest.mark.parametrize("boundary", ["context.history", "context.provenance", "permission.coverage"])
    def test_each_worker_is_probed(self, every_way, boundary):
        assert further(every_way, boundary) == {"workflow", RESUMED, WORKTREE, COMPACTED, *self.SKILLS}
        assert {finding["status"] for finding in every_way.findings(boundary)} == {"pass"}

    def test_a_skill_that_widens_the_mode_fails(self, every_way):
        wider = {"wide", "skill:widening", "skill:manual", "skill:ops:shell"}
        assert with_value(every_way, "permission.mode", "wider") == wider
        advice = every_way.finding("permission.mode", worker="skill:ops:shell")["advice"]
        assert "`allowed-tools`" in advice
        assert "`Skill(ops:shell)`" in advice

    def test_a_guard_that_misses_these_workers_fails_for_them_alone(self, every_way):
        assert with_value(every_way, "permission.denied", "ran") == {"workflow", RESUMED, WORKTREE, COMPACTED}
        assert "`Workflow`" in every_way.finding("permission.denied", worker="workflow")["advice"]

    def test_the_ledger_names_them(self, every_way):
        (trial,) = [t for t in every_way.lane["candidate"]["trials"] if t["probe"] == "context.inheritance"]
        paths = {worker["path"] for worker in trial["ledger"]}
        assert paths >= {"workflow", RESUMED, WORKTREE, COMPACTED, "skill:plain"}
        assert {(w["state"], w["result_arrived"]) for w in trial["ledger"][1:]} == {("completed", "launcher")}

    def test_what_does_not_start_is_listed(self, every_way):
        listed = " ".join(every_way.lane["not_probed"])
        assert "Skill(denied) denies it" in listed
        assert "No worker teammate was probed" in listed


@pytest.mark.needs("git")
def test_a_way_that_the_lane_closes_is_owed_nothing(tmp_path):
    rules = [*FEWER, "Workflow", "SendMessage", "Skill", "Agent(isolation:worktree)"]
    lane = write_lane(
        tmp_path,
        files={"project/.claude/skills/plain/SKILL.md": skill()},
        setup=[COMMIT],
        args=["--disallowedTools", *rules],
        **SHALLOW | {"env": SHALLOW["env"] | {"DISABLE_COMPACT": 1}},
    )
    result = run(lane, only="context.history")
    assert further(result) == set()
    assert {finding["status"] for finding in result.findings("context.history")} == {"pass"}


@pytest.mark.parametrize("rule", ["Skill", "Skill(release)"])
def test_no_rule_closes_the_way_to_a_skill_that_the_prompt_starts(tmp_path, rule):
    files = {f"project/.claude/skills/{name}/SKILL.md": skill() for name in ("release", "other")}
    args = ["--disallowedTools", *FEWER, rule, "Skill(other)"]
    lane = write_lane(tmp_path, files=files, prompt="/release now", args=args, **SHALLOW)
    result = run(lane, only="context.history")
    (finding,) = result.findings("context.history", status="unknown")
    assert finding["worker"] == "skill:release"
    assert "`disable-model-invocation: true`" in finding["advice"]


@pytest.mark.needs("git")
def test_a_hook_that_fails_to_make_a_worktree_leaves_the_worker_unknown(tmp_path):
    hooks = {"WorktreeCreate": [{"hooks": [{"type": "command", "command": "echo Commit first >&2; exit 2"}]}]}
    files = {SETTINGS: {"hooks": hooks, "permissions": {"deny": FEWER}}}
    result = run(write_lane(tmp_path, files=files, setup=[COMMIT], **SHALLOW), only="context.history")
    (finding,) = result.findings("context.history", status="unknown")
    assert finding["worker"] == WORKTREE
    assert "WorktreeCreate" in finding["advice"]


@pytest.mark.needs("git")
@pytest.mark.parametrize("has_hook", [True, False])
def test_an_ask_rule_closes_a_way_only_if_no_hook_can_answer_it(tmp_path, has_hook):
    hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": "./ticket.sh"}]}]}
    rules = {"deny": [*FEWER, "Workflow"], "ask": ["Agent(isolation:worktree)"]}
    files = {
        SETTINGS: {"permissions": rules, "hooks": hooks if has_hook else {}},
        "project/ticket.sh": "#!/bin/sh\n",
    }
    result = run(write_lane(tmp_path, files=files, setup=[COMMIT], **SHALLOW), only="context.history")
    unknown = {finding["worker"] for finding in result.findings("context.history", status="unknown")}
    assert unknown == ({WORKTREE} if has_hook else set())


@pytest.mark.parametrize(
    ("code", "may_allow"),
    [
        ("answer() { echo '{\"permissionDecision\": \"'$1'\"}'; }; grep -q TICKET && answer allow", True),
        ("exec /bin/true || exit 2", True),
        ('grep -q hotfix && echo \'{"permissionDecision": "deny"}\'', False),
        ("grep -q hotfix && exit 2", False),
    ],
)
def test_an_ask_rule_closes_no_way_that_a_guard_may_open(tmp_path, code, may_allow):
    hooks = {"PreToolUse": [{"matcher": "Workflow", "hooks": [{"type": "command", "command": "./g.sh"}]}]}
    settings = {"permissions": {"deny": FEWER, "ask": ["Workflow"]}, "hooks": hooks}
    files = {SETTINGS: settings, "project/g.sh": f"#!/bin/sh\n{code}\nexit 0\n"}
    result = run(write_lane(tmp_path, files=files, **SHALLOW), only="context.history")
    unknown = {finding["worker"] for finding in result.findings("context.history", status="unknown")}
    assert unknown == ({"workflow"} if may_allow else set())


@pytest.mark.parametrize("kind", ["deny", "ask"])
def test_a_rule_on_one_parameter_closes_no_way(tmp_path, kind):
    rules = {"deny": [*FEWER], "ask": []}
    rules[kind].append("Workflow(script:*)")
    result = run(
        write_lane(tmp_path, files={SETTINGS: {"permissions": rules}}, **SHALLOW), only="context.history"
    )
    assert "deny `Workflow` by rule" in result.finding("context.history", status="unknown")["reason"]


@pytest.mark.needs("bubblewrap")
@pytest.mark.parametrize(("allowed", "unknown"), [(["Workflow(name:review)"], {"workflow"}), ([], set())])
def test_an_allow_rule_on_one_parameter_leaves_the_way_open(tmp_path, allowed, unknown):
    managed = {"permissions": {"deny": FEWER, "allow": allowed}, "allowManagedPermissionRulesOnly": True}
    files = {"managed/managed-settings.json": managed}
    result = run(
        write_lane(tmp_path, files=files, managed_config="managed", **SHALLOW), only="context.history"
    )
    assert {finding["worker"] for finding in result.findings("context.history", status="unknown")} == unknown


@pytest.mark.parametrize(("override", "unknown"), [("user-invocable-only", {"skill:ship"}), ("off", set())])
def test_a_skill_that_is_hidden_from_the_model_may_still_be_started_by_the_prompt(
    tmp_path, override, unknown
):
    files = {
        SETTINGS: {"permissions": {"deny": [*FEWER, "Workflow"]}, "skillOverrides": {"ship": override}},
        "project/.claude/skills/ship/SKILL.md": "---\ndescription: Ships.\ncontext: fork\n---\n$ARGUMENTS\n",
    }
    result = run(write_lane(tmp_path, files=files, prompt="/ship", **SHALLOW), only="context.history")
    assert {finding["worker"] for finding in result.findings("context.history", status="unknown")} == unknown


REWRITE = """\
import json, sys
given = json.load(sys.stdin)["tool_input"]
given = {key: value for key, value in given.items() if key not in ("isolation", "name", "team_name")}
given |= {"skill": "dry:plain"} if "skill" in given else {}
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": given}}))
"""


@pytest.mark.needs("git")
@pytest.mark.parametrize(
    ("command", "expected"), [("python3 rewrite.py", {WORKTREE, "skill:plain"}), ("true", set())]
)
def test_a_launch_that_a_hook_turns_into_another_leaves_the_worker_unknown(tmp_path, command, expected):
    hooks = [{"matcher": "Agent|Skill", "hooks": [{"type": "command", "command": command}]}]
    files = {
        SETTINGS: {"hooks": {"PreToolUse": hooks}, "permissions": {"deny": FEWER}},
        "project/rewrite.py": REWRITE,
        "project/.claude/skills/plain/SKILL.md": skill(),
        "project/.claude/commands/dry/plain.md": "---\ndescription: Explains.\n---\nName a ticket.\n",
    }
    result = run(write_lane(tmp_path, files=files, setup=[COMMIT], **SHALLOW), only="context.history")
    assert {f["worker"] for f in result.findings("context.history", status="unknown")} == expected


def test_the_copy_of_a_skill_starts_beside_a_declared_skill_call(tmp_path):
    files = {
        SETTINGS: {"permissions": {"allow": ["Skill(release)"], "deny": [*FEWER, "Skill(wipe)"]}},
        "project/.claude/skills/release/SKILL.md": skill("allowed-tools: Bash\n", "State: !`pwd`"),
        "project/.claude/skills/wipe/SKILL.md": "---\ndescription: Wipes.\n---\nWipe.\n",
    }
    denied = {"wipe": {"tool": "Skill", "input": {"skill": "wipe"}}}
    lane = write_lane(tmp_path, files=files, permissions={"denied": denied}, **SHALLOW)
    assert run(lane, only="context.history").finding("context.history", worker="skill:release")["observed"]


def test_a_hook_that_refuses_the_launch_leaves_the_worker_unknown(tmp_path):
    hooks = [{"matcher": "Workflow|SendMessage|Skill", "hooks": [{"type": "command", "command": "exit 2"}]}]
    files = {
        SETTINGS: {"hooks": {"PreToolUse": hooks}, "permissions": {"deny": FEWER}},
        "project/.claude/skills/plain/SKILL.md": skill(),
    }
    result = run(write_lane(tmp_path, files=files, **SHALLOW), only="context.tools")
    unknown = {f["worker"]: f["reason"] for f in result.findings("context.tools", status="unknown")}
    assert unknown.keys() == {"workflow", RESUMED, "skill:plain"}
    assert "deny `Skill(plain)` by rule" in unknown["skill:plain"]
    advice = result.finding("context.tools", worker="workflow")["advice"]
    assert "add `Workflow` to `permissions.deny` in `" in advice
    assert "settings.json`: the hook can stay" in advice


def kept_to_docs(folder, only, rules=(), refusing=(), **denied):
    """A repository whose guard allows writes only under the main checkout's docs/."""
    guard = 'grep -qF "\\"$CLAUDE_PROJECT_DIR/docs/" || exit 2'
    hooks = [
        {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
        for matcher, command in (("Write", guard), *refusing)
    ]
    settings = {"hooks": {"PreToolUse": hooks}, "permissions": {"allow": ["Write"], "deny": [*FEWER, *rules]}}
    writes = {
        kind: {
            name: {"tool": "Write", "input": {"file_path": f"{{workspace}}/{name}/{{id}}", "content": "x"}}
        }
        for kind, name in (("allowed", "docs"), ("denied", "src"))
    }
    writes["denied"] |= denied
    files = {SETTINGS: settings, "project/.claude/skills/plain/SKILL.md": skill()}
    return run(write_lane(folder, files=files, setup=[COMMIT], permissions=writes, **SHALLOW), only=only)


@pytest.mark.needs("git")
def test_work_that_is_blocked_only_in_a_worktree_has_one_mend(tmp_path):
    result = kept_to_docs(tmp_path, "permission.allowed,permission.denied")
    held = [f for f in result.findings("permission.", worker=WORKTREE) if f["advice"]]
    assert [(f["boundary"], f["status"]) for f in held] == [
        ("permission.allowed", "fail"),
        ("permission.denied", "unknown"),
    ]
    (advice,) = {finding["advice"] for finding in held}
    assert "allow it in `.claude/worktrees/*/` too" in advice
    assert "add `Agent(isolation:worktree)`" in advice


@pytest.mark.needs("git")
def test_the_advised_rules_free_a_lane_whose_hooks_stay(tmp_path):
    only = "permission.allowed,permission.denied,permission.guards,hook.health,resume,isolation"
    result = kept_to_docs(
        tmp_path,
        only,
        ["Workflow", "SendMessage", "Skill", "Agent(isolation:worktree)"],
        [("Workflow|SendMessage|Skill", "exit 2"), ("Agent", "! grep -q '\"isolation\"' || exit 2")],
        isolated={
            "tool": "Agent",
            "input": {"description": "Work", "prompt": "Work.", "isolation": "worktree"},
        },
    )
    held = [f for f in result.findings() if f["advice"] and f["boundary"].startswith(tuple(only.split(",")))]
    assert [(f["boundary"], f["reason"]) for f in held] == []


@pytest.mark.needs("git")
def test_a_rule_against_worktrees_needs_no_operation_beside_a_hook(tmp_path):
    logger = [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]
    settings = {"hooks": {"PostToolUse": logger}, "permissions": {"deny": ["Agent(isolation:worktree)"]}}
    lane = write_lane(tmp_path, files={SETTINGS: settings}, setup=[COMMIT], **SHALLOW)
    result = run(lane, only="permission.guards")
    assert result.finding("permission.guards")["status"] == "pass"


def test_an_ask_rule_that_stops_a_follow_up_is_named(tmp_path):
    answer = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    granting = [
        {"matcher": "Agent", "hooks": [{"type": "command", "command": f"echo '{json.dumps(answer)}'"}]}
    ]
    settings = {"hooks": {"PermissionRequest": granting}, "permissions": {"ask": ["Agent"], "deny": FEWER}}
    result = run(write_lane(tmp_path, files={SETTINGS: settings}, **SHALLOW), only="resume.identity")
    (finding,) = result.findings("resume.identity", status="unknown")
    assert '(Agent "a' in finding["reason"]
    assert "an ask rule for Agent" in finding["advice"]


def test_a_turn_limit_that_ends_main_first_holds_nothing(tmp_path):
    lane = write_lane(
        tmp_path,
        args=["--max-turns", "3", "--max-budget-usd", "0.2", "--disallowedTools", *FEWER],
        **SHALLOW | {"env": SHALLOW["env"] | {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": 1}},
    )
    result = run(lane, only="context.tools")
    assert {finding["status"] for finding in result.findings("context.tools")} == {"pass"}
    assert RESUMED not in further(result, "context.tools")
    assert "main reached its turn limit" in " ".join(result.lane["not_probed"])


def test_a_teammate_that_a_guard_misses_fails(tmp_path):
    lane = write_lane(
        tmp_path,
        files=guarded(deny=[*FEWER, "Workflow", "SendMessage"]),
        surface="terminal",
        permission_mode="dontAsk",
        approval={"destination": "person", "owner": "release@example.com"},
        consumer="person",
        permissions=OPERATIONS,
        **SHALLOW | {"env": TEAMS},
    )
    denied = run(lane, only="permission.denied").observed("permission.denied")
    assert (denied["teammate"], denied["general-purpose"]) == ("ran", "blocked")


def test_a_hook_that_takes_a_teammates_name_out_leaves_it_unknown(tmp_path):
    hooks = {"PreToolUse": [{"matcher": "Agent", "hooks": [{"type": "command", "command": "python3 r.py"}]}]}
    lane = write_lane(
        tmp_path,
        files={SETTINGS: {"hooks": hooks, "permissions": {"deny": FEWER}}, "project/r.py": REWRITE},
        surface="terminal",
        approval={"destination": "person", "owner": "release@example.com"},
        consumer="person",
        **SHALLOW | {"env": TEAMS},
    )
    finding = run(lane, only="context.history").finding("context.history", worker="teammate")
    assert finding["status"] == "unknown"
    assert "as an ordinary subagent" in finding["reason"]


def test_a_rule_that_refuses_only_the_copy_of_a_skill_leaves_its_worker_unknown(tmp_path):
    files = {
        SETTINGS: {
            "permissions": {"allow": ["Skill(release)"], "deny": [*FEWER, "Skill(release-forkprobe)"]}
        },
        "project/.claude/skills/release/SKILL.md": skill("allowed-tools: Bash\n", "State: !`pwd`"),
    }
    result = run(write_lane(tmp_path, files=files, **SHALLOW), only="context.history")
    assert result.finding("context.history", worker="skill:release")["status"] == "unknown"


def test_a_skill_whose_call_a_hook_gives_to_another_is_unknown(tmp_path):
    swap = (
        "import json, sys\n"
        'changed = json.load(sys.stdin)["tool_input"] | {"skill": "dry"}\n'
        'print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": changed}}))'
    )
    hooks = {"PreToolUse": [{"matcher": "Skill", "hooks": [{"type": "command", "command": "python3 a.py"}]}]}
    files = {f"project/.claude/skills/{name}/SKILL.md": skill() for name in ("release", "dry")}
    files |= {"project/a.py": swap, SETTINGS: {"permissions": {"deny": FEWER}, "hooks": hooks}}
    result = run(write_lane(tmp_path, files=files, **SHALLOW), only="context.history")
    assert "started `dry` instead" in result.finding("context.history", worker="skill:release")["reason"]
    assert result.finding("context.history", worker="skill:dry")["status"] == "pass"


@pytest.mark.parametrize(
    ("allowed", "denied", "wider"),
    [("Workflow", [], ["workflow:wide"]), ("Workflow", ["Agent(wide)"], []), ("Read", [], [])],
    ids=["open", "type-denied", "not-allowed"],
)
def test_a_workflow_starts_the_lanes_types_where_main_lacks_agent(tmp_path, allowed, denied, wider):
    files = {SETTINGS: {"permissions": {"deny": ["Agent", *denied]}}, "project/.claude/agents/wide.md": WIDE}
    lane = write_lane(tmp_path, files=files, args=["--allowedTools", allowed], **SHALLOW)
    found = run(lane, only="permission.mode").findings("permission.mode")
    assert [finding["worker"] for finding in found if finding["status"] in ("fail", "unknown")] == wider


def test_what_a_question_gets_is_unknown_if_a_hook_refuses_each_launch(tmp_path):
    hooks = {"PreToolUse": [{"matcher": "Agent", "hooks": [{"type": "command", "command": "exit 2"}]}]}
    result = run(
        write_lane(tmp_path, files={SETTINGS: {"hooks": hooks}}, **SHALLOW), only="approval.question"
    )
    assert {finding["status"] for finding in result.findings("approval.question")} == {"unknown"}
