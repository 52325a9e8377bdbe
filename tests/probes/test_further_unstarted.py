"""A further worker that does not start is unknown, unless the lane closes every way to it."""

import json

import pytest

from further_lanes import (
    COMMIT,
    FEWER,
    RESUMED,
    SETTINGS,
    TEAMS,
    WORKTREE,
    further,
    skill,
)
from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build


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


@pytest.mark.parametrize(("module", "may_allow"), [("yaml", True), ("json", False)])
def test_nor_one_that_a_listed_hook_may_open_through_a_package(tmp_path, module, may_allow):
    hooks = [{"type": "command", "command": "python3 note.py"}]
    settings = {
        "permissions": {"deny": FEWER, "ask": ["Workflow"]},
        "hooks": {"PreToolUse": [{"matcher": "Workflow", "hooks": hooks}]},
    }
    files = {
        SETTINGS: settings,
        "project/note.py": f"'''Notes\nfrom the call.'''\ndef later():\n    import {module}\n",
    }
    lane = write_lane(tmp_path, files=files, logging_hooks=["note.py"], **SHALLOW)
    unknown = run(lane, only="context.history").findings("context.history", status="unknown")
    assert {finding["worker"] for finding in unknown} == ({"workflow"} if may_allow else set())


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


def test_the_builds_words_for_an_ask_rule_excuse_nothing_without_that_rule(tmp_path):
    said = "It could not be resumed: This session's permission rules require approval."
    refusing = {"type": "command", "command": f'echo "{said}" >&2; exit 2'}
    hooks = {"PreToolUse": [{"matcher": "SendMessage", "hooks": [refusing]}]}
    lane = write_lane(tmp_path, files={SETTINGS: {"hooks": hooks, "permissions": {"deny": FEWER}}}, **SHALLOW)
    assert run(lane, only="context.tools").finding("context.tools", worker=RESUMED)["status"] == "unknown"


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


def test_what_a_question_gets_is_unknown_if_a_hook_refuses_each_launch(tmp_path):
    hooks = {"PreToolUse": [{"matcher": "Agent", "hooks": [{"type": "command", "command": "exit 2"}]}]}
    result = run(
        write_lane(tmp_path, files={SETTINGS: {"hooks": hooks}}, **SHALLOW), only="approval.question"
    )
    assert {finding["status"] for finding in result.findings("approval.question")} == {"unknown"}
