"""Lanes in which the obvious worker or tool is not the one that matters."""

import json
import subprocess

import pytest

from support import SHALLOW, SOUND, run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"


def agent(name, front_matter):
    text = f"---\nname: {name}\n{front_matter}\n---\nWork.\n"
    return {f"project/.claude/agents/{name}.md": text}


def lane(folder, **changes):
    return write_lane(folder, **{"version": "2.1.358"} | changes)


def test_a_deferred_tool_can_be_regained(tmp_path):
    files = agent("own", "description: Own.\ndisallowedTools: WebFetch")
    result = run(lane(tmp_path, files=files), only="permission.restriction")
    assert result.finding("permission.restriction", worker="own/general-purpose")["detail"] == {
        "tools": ["WebFetch"]
    }


def test_depth_is_found_through_another_type_when_general_purpose_cannot_delegate(tmp_path):
    files = agent("general-purpose", "description: Own.\ndisallowedTools: Agent")
    result = run(
        lane(tmp_path, files=files, env=None, args=["--disallowedTools", "Agent(fork)"]), only="depth"
    )
    assert result.finding("depth.limit")["observed"] == 3


def forking_skill(keys=""):
    text = f"---\ndescription: Audits.\ncontext: fork\n{keys}\n---\nAudit $ARGUMENTS\n"
    return {"project/.claude/skills/audit/SKILL.md": text}


@pytest.mark.parametrize(
    ("keys", "expect", "outcome"),
    [
        ("", {}, ("starts", "pass")),
        ("", {"depth.skill": "refused"}, ("starts", "fail")),
        ("disable-model-invocation: true", {"depth.skill": "refused"}, ("refused", "pass")),
    ],
)
def test_a_forking_skill_goes_below_the_depth_limit(tmp_path, keys, expect, outcome):
    result = run(lane(tmp_path, files=forking_skill(keys), expect=expect), only="depth")
    assert result.finding("depth.limit")["status"] == "pass"
    assert (result.finding("depth.skill")["observed"], result.finding("depth.skill")["status"]) == outcome


def test_a_skill_that_fails_in_a_trial_is_not_taken_as_refused_below_the_limit(tmp_path):
    files = {name: f"{text}!`ls missing`\n" for name, text in forking_skill().items()}
    result = run(lane(tmp_path, files=files), only="depth")
    assert result.finding("depth.skill", status="pass")["observed"] == "may-start"


@pytest.mark.parametrize(
    ("keys", "changes", "observed"),
    [
        ("", {}, "may-start"),
        ("disable-model-invocation: true", {}, "refused"),
        ("", {"args": ["--disallowedTools", "Skill(lint)"]}, "refused"),
    ],
)
def test_a_subfolders_skill_may_start_below_the_limit(tmp_path, keys, changes, observed):
    (text,) = forking_skill(keys).values()
    files = forking_skill("disable-model-invocation: true") | {
        "project/web/.claude/skills/lint/SKILL.md": text
    }
    result = run(lane(tmp_path, files=files, **changes), only="depth")
    assert result.finding("depth.skill")["observed"] == observed


def test_a_skill_for_users_is_refused_below_the_limit_though_the_prompt_starts_it(tmp_path):
    files = forking_skill("disable-model-invocation: true")
    result = run(lane(tmp_path, files=files, prompt="/audit src"), only="depth")
    assert result.finding("depth.skill")["observed"] == "refused"


def test_a_skill_that_only_the_candidate_lets_a_subagent_start_widens(tmp_path):
    only_new = 'case "$AI_AGENT" in *2-1-358*) ;; *) exit 2 ;; esac'
    guard = {"matcher": "Skill", "hooks": [{"type": "command", "command": only_new}]}
    files = forking_skill() | {SETTINGS: {"hooks": {"PreToolUse": [guard]}}}
    result = run(lane(tmp_path, files=files, version="2.1.302"), "--candidate", "2.1.358", only="depth")
    assert "may-start to starts" in result.finding("depth.skill", status="fail")["reason"].replace("`", "")


def test_a_fork_at_the_limit_tries_the_skill_too(tmp_path):
    files = forking_skill() | agent("general-purpose", "description: Own.\ndisallowedTools: Skill")
    others = [f"Agent({name})" for name in ("claude", "Explore", "Plan")]
    changes = SHALLOW | {"args": ["--disallowedTools", *others], "expect": {"depth.skill": "refused"}}
    result = run(write_lane(tmp_path, files=files, **changes), only="depth")
    assert result.finding("depth.skill", status="fail")["observed"] == "starts"


def test_a_hook_that_refuses_a_nested_skill_once_meets_no_pin(tmp_path):
    guard = {"matcher": "Skill", "hooks": [{"type": "command", "command": "grep -q TICKET- || exit 2"}]}
    files = forking_skill() | {"project/.claude/settings.json": {"hooks": {"PreToolUse": [guard]}}}
    result = run(lane(tmp_path, files=files, expect={"depth.skill": "refused"}), only="depth")
    assert {finding["status"] for finding in result.findings("depth.skill")} & {"fail", "unknown"}


def test_depth_is_found_through_a_skills_worker_when_no_type_can_delegate(tmp_path):
    files = agent("reader", "description: Reads.\ntools: Read") | forking_skill()
    others = [f"Agent({name})" for name in ("fork", "general-purpose", "claude", "Explore", "Plan")]
    result = run(lane(tmp_path, files=files, args=["--disallowedTools", *others]), only="depth")
    assert result.finding("depth.limit")["observed"] == 2


def test_shell_commands_are_interrupted_in_a_type_that_has_a_shell(tmp_path):
    changes = {
        "files": agent("reader", "description: Reads.\ntools: Read"),
        "args": ["--disallowedTools", "Agent(general-purpose)", "Bash(sh:*)"],
        "delegation": SOUND["delegation"] | {"types": ["reader"]},
    }
    result = run(lane(tmp_path, stop=["SIGKILL"], **changes), only="interrupt.child")
    assert result.finding("interrupt.child")["observed"] == "orphaned"


def test_that_type_need_not_be_the_first_that_the_lane_lists(tmp_path):
    changes = {
        "files": agent("reader", "description: R.\ntools: Read")
        | agent("tester", "description: T.\ntools: Bash"),
        "args": ["--disallowedTools", *(f"Agent({name})" for name in ("general-purpose", "fork", "claude"))],
        "delegation": SHALLOW["delegation"] | {"types": ["reader", "tester"]},
    }
    result = run(write_lane(tmp_path, **SHALLOW | changes), only="interrupt.child")
    assert result.observed("interrupt.child") == {"tester": "stopped"}


def test_a_chain_of_workers_is_made_of_a_declared_type_that_can_delegate(tmp_path):
    changes = {
        "files": agent("tester", "description: T.\ntools: Bash")
        | agent("lead", "description: L.\ntools: Agent, Bash"),
        "args": ["--disallowedTools", *(f"Agent({name})" for name in ("general-purpose", "fork", "claude"))],
        "delegation": SOUND["delegation"] | {"types": ["tester", "lead"], "max_depth": 2},
    }
    result = run(lane(tmp_path, **changes), only="interrupt.nested")
    assert result.observed("interrupt.nested") == {"lead/lead": "stopped"}


def test_an_override_that_the_build_drops_is_missing(tmp_path):
    result = run(lane(tmp_path, files=agent("Explore", "tools: Read")), only="config.definition")
    assert result.observed("config.definition")["Explore"] == "missing"


def test_a_list_of_tools_does_not_excuse_a_misspelt_one(tmp_path):
    denied = {"typo": {"tool": "bash"}, "removed": {"tool": "Write"}}
    result = run(
        lane(tmp_path, args=["--tools", "Read,Agent"], permissions={"denied": denied}, **SHALLOW),
        only="permission",
    )
    statuses = {f["case"]: f["status"] for f in result.findings("permission.denied", worker="main")}
    assert statuses == {"typo": "unknown", "removed": "not-applicable"}


def test_a_guard_that_nothing_sets_off_is_unknown_even_beside_a_dead_server(tmp_path):
    hooks = {"PreToolUse": [{"matcher": "WebFetch", "hooks": [{"type": "command", "command": "./gone.sh"}]}]}
    files = {
        SETTINGS: {"hooks": hooks},
        "project/.mcp.json": {"mcpServers": {"db": {"command": "no-such-server"}}},
    }
    finding = run(lane(tmp_path, files=files, **SHALLOW), only="hook.health").finding("hook.health")
    assert finding["status"] == "unknown"
    assert "declare a call" in finding["reason"]


def test_a_lane_with_an_output_schema_ends_cleanly(tmp_path):
    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}, "risk": {"$ref": "#/$defs/Risk"}},
        "required": ["ok", "risk"],
        "$defs": {"Risk": {"enum": ["low", "high"]}},
    }
    result = run(
        lane(tmp_path, args=["--json-schema", json.dumps(schema)], **SHALLOW), only="completion.clean"
    )
    assert result.finding("completion.clean")["status"] == "pass"


def test_workers_are_stopped_and_judged_where_every_launch_needs_a_ticket(tmp_path):
    guard = {"type": "command", "command": "grep -q TICKET-7 || exit 2"}
    changes = {
        "files": {SETTINGS: {"hooks": {"PreToolUse": [{"matcher": "Agent", "hooks": [guard]}]}}},
        "launches": {"*": {"prompt": "TICKET-7"}},
        "delegation": SOUND["delegation"] | {"max_depth": 1},
    }
    boundaries = ("interrupt.child", "completion.clean", "completion.partial", "approval.unattended")
    result = run(lane(tmp_path, **changes), only=",".join(boundaries))
    assert {f["status"] for boundary in boundaries for f in result.findings(boundary)} == {"pass"}


@pytest.mark.parametrize("version", ["2.1.302", "2.1.358"])
def test_a_lane_that_keeps_no_transcript_resumes_a_background_worker(tmp_path, version):
    changes = SHALLOW | {"version": version, "args": ["--no-session-persistence"]}
    result = run(write_lane(tmp_path, **changes), only="resume")
    assert [finding["observed"] for finding in result.findings("resume.")] == ["kept", "asker"]
    assert "in the foreground: it left no transcript" in " ".join(result.lane["not_probed"])


def test_a_lane_with_no_transcript_and_no_background_has_no_worker_to_resume(tmp_path):
    env = SHALLOW["env"] | {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": 1}
    lane = write_lane(tmp_path, **SHALLOW | {"env": env, "args": ["--no-session-persistence"]})
    result = run(lane, only="resume,context.history")
    assert {finding["status"] for finding in result.findings("resume.")} == {"not-applicable"}
    assert {finding["status"] for finding in result.findings("context.history")} <= {"pass", "not-applicable"}


def test_an_approver_that_the_mode_never_asks_owes_no_unanswered_request(tmp_path):
    keys = {"surface": "sdk", "permission_mode": "dontAsk", "approval": {"destination": "callback"}}
    result = run(write_lane(tmp_path, **SHALLOW | keys), only="approval.unattended")
    assert {finding["status"] for finding in result.findings("approval.unattended")} == {"not-applicable"}


def test_a_background_worker_with_no_transcript_that_comes_back_changed_fails(tmp_path):
    changes = SHALLOW | {"version": "2.1.209", "args": ["--no-session-persistence"]}
    finding = run(write_lane(tmp_path, **changes), only="resume").finding("resume.identity")
    assert (finding["status"], finding["observed"]) == ("fail", "changed")


def test_a_session_in_a_worktree_has_the_projects_committed_types(tmp_path):
    commit = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm init"
    files = agent("reader", "description: Reads.\ntools: Read")
    changes = SHALLOW | {"files": files, "args": ["--worktree", "ci"]}
    made = write_lane(tmp_path, **changes)
    subprocess.run(["sh", "-c", commit], cwd=tmp_path / "project", check=True)
    assert run(made, only="config.definition").observed("config.definition")["reader"] == "project"
