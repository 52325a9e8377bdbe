"""Workers that a skill, a workflow or a team starts, and those that are resumed, isolated or compacted."""

import pytest

from further_lanes import (
    COMMIT,
    COMPACTED,
    FEWER,
    OPERATIONS,
    RESUMED,
    SETTINGS,
    TEAMS,
    WIDE,
    WORKTREE,
    further,
    guarded,
    skill,
    with_value,
)
from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build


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
