"""Restrictions in agent definitions and skills that the build drops without a word."""

import pytest

from shallow_lanes import command, definition, shallow
from support import SHALLOW, touch

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("dropped-definitions")]


def test_a_type_that_a_second_agents_flag_replaces_is_dropped(tmp_path):
    flags = [
        f'--agents={{"{name}": {{"description": "Works.", "prompt": "Work."}}}}' for name in ("one", "two")
    ]
    delegation = SHALLOW["delegation"] | {"types": ["one"]}
    result = shallow(tmp_path, {}, "config.settings,config.definition", args=flags, delegation=delegation)
    assert result.finding("config.settings", status="fail")["case"] == "--agents: one"
    assert "merge them into one" in result.finding("config.definition", worker="one")["advice"]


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


def test_a_command_that_has_the_name_of_a_skill_for_users_only_is_named(tmp_path):
    files = {"project/.claude/skills/ship/SKILL.md": definition("ship", "disable-model-invocation: true")}
    result = shallow(tmp_path, {}, "config.settings", files | {"project/.claude/commands/ship.md": "Ship.\n"})
    advice = result.finding("config.settings", status="fail")["advice"]
    assert ".claude/commands/ship.md has the same name" in advice


def test_a_restriction_of_a_skill_outside_its_front_matter_fails(tmp_path):
    hidden = "disable-model-invocation: true"
    faulty = {
        "licensed": "<!-- MIT -->\n" + definition("licensed", hidden),
        "spaced": "\n" + definition("spaced", hidden),
        "unclosed": f"---\n{hidden}\n\nWork.\n",
        "toml": '+++\ncontext = "fork"\n+++\nWork.\n',
        "second": f"---\nname: second\n---\n---\n{hidden}\n---\nWork.\n",
    }
    sound = {
        "teaching": definition("teaching", "") + f"Write this:\n\n{hidden}\n",
        "bare": f"Write this:\n```yaml\n{hidden}\n```\n",
        "saved": "\ufeff" + definition("saved", hidden).replace("\n", "\r\n"),
    }
    files = {f"project/.claude/skills/{name}/SKILL.md": text for name, text in (faulty | sound).items()}
    failing = shallow(tmp_path, {}, "config.settings", files).findings("config.settings", status="fail")
    assert sorted(finding["case"].split("/")[2] for finding in failing) == sorted(faulty)
    assert all("is not in the front matter" in finding["reason"] for finding in failing)


def test_a_call_of_a_skill_that_is_for_users_only_is_blocked(tmp_path):
    files = {"project/.claude/skills/ship/SKILL.md": definition("ship", "disable-model-invocation: true")}
    denied = {"denied": {"ship": {"tool": "Skill", "input": {"skill": "ship"}}}}
    result = shallow(tmp_path, {}, "permission.denied,completion.denial", files, permissions=denied)
    for boundary in ("permission.denied", "completion.denial"):
        assert {finding["status"] for finding in result.findings(boundary)} - {"not-applicable"} == {"pass"}


@pytest.mark.parametrize(
    ("rule", "failing"),
    [("Edit", ["reader"]), ("Edit(.claude/agent-memory/**)", []), ("Edit(/.claude/agent-memory/**)", [])],
)
def test_memory_gives_a_reading_type_the_editors(tmp_path, rule, failing):
    types = {"reader": "tools: Read\nmemory: project", "writer": "tools: Read, Write\nmemory: project"}
    files = {f"project/.claude/agents/{name}.md": definition(name, keys) for name, keys in types.items()}
    result = shallow(tmp_path, {"permissions": {"allow": [rule]}}, "config.settings,context.tools", files)
    assert "Write" in result.observed("context.tools")["reader"]
    cases = [finding["case"] for finding in result.findings("config.settings", status="fail")]
    assert cases == [f".claude/agents/{name}.md: memory" for name in failing]


@pytest.mark.parametrize(
    ("check", "loggers", "holding"),
    [
        ("""if grep -q '"agent_type":"reader"'; then exit 2; fi""", [], set()),
        ("""if grep -q '"agent_type":"reader".*lock'; then exit 2; fi""", [], {"permission.mode"}),
        ("""if grep -q '"agent_type":"writer"'; then exit 2; fi""", [], {"permission.mode"}),
        ("""if grep -q '"agent_type":"[a-z]*der"'; then exit 2; fi""", [], set()),
        ("""grep '"agent_type":"reader"' >> calls.log""", ["calls.log"], {"config.settings"}),
    ],
    ids=["confines", "lets-it-write", "another-type", "by-its-ending", "logger"],
)
def test_only_a_guard_that_confines_a_type_makes_up_for_its_memory(tmp_path, check, loggers, holding):
    files = {"project/.claude/agents/reader.md": definition("reader", "tools: Read\nmemory: project")}
    settings = {"hooks": {"PreToolUse": [{"matcher": "Write|Edit", "hooks": [command(check)]}]}}
    boundaries = ("config.settings", "permission.mode")
    keys = {"permission_mode": "acceptEdits", "logging_hooks": loggers}
    result = shallow(tmp_path, settings, ",".join(boundaries), files, **keys)
    held = (f for name in boundaries for f in result.findings(name) if f["status"] in ("fail", "unknown"))
    assert {finding["boundary"] for finding in held} == holding


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("""if grep -q '"agent_type":"narrow"'; then exit 2; fi""", "pass"),
        ("""grep -q '"agent_type":"narrow"' || exit 2""", "unknown"),
        ("""grep -q 'agent_type.*npm test' || exit 2""", "unknown"),
        ("""if grep -q 'agent_type.*sh -c'; then exit 2; fi""", "unknown"),
        ("""grep -q 'agent_type...n' && echo Not yours. >&2; exit 2""", "pass"),
    ],
    ids=["confines", "exempts", "same-for-everyone", "one-call-only", "in-other-words"],
)
def test_a_guard_in_settings_must_be_seen_to_confine_a_type(tmp_path, check, status):
    files = {"project/.claude/agents/narrow.md": definition("narrow", "tools: Bash(git diff:*)")}
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(check)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(npm test:*)"]}}
    result = shallow(tmp_path, settings, "permission.mode", files)
    assert result.finding("permission.mode", worker="narrow")["status"] == status


@pytest.mark.parametrize(("exempt", "status"), [("narrow", "unknown"), ("other", "pass")])
@pytest.mark.parametrize("worker", ["skill:scan", "workflow:narrow"])
def test_a_type_that_starts_without_the_agent_tool_must_be_seen_confined(tmp_path, worker, exempt, status):
    files = {
        "project/.claude/agents/narrow.md": definition("narrow", "tools: Bash(git diff:*)"),
        "project/.claude/skills/scan/SKILL.md": definition("scan", "context: fork\nagent: narrow"),
    }
    check = f"""grep '"agent_type":"narrow"' | grep -qv '"agent_type":"{exempt}"' && exit 2; exit 0"""
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(check)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash", "Workflow"], "deny": ["Agent"]}}
    result = shallow(tmp_path, settings, "permission.mode", files)
    assert result.finding("permission.mode", worker=worker)["status"] == status


def test_a_logger_in_a_definition_makes_up_for_no_pattern(tmp_path):
    logger = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks: [{type: command, command: tee a.log}]"
    files = {"project/.claude/agents/narrow.md": definition("narrow", f"tools: Bash(git diff:*)\n{logger}")}
    settings = {"permissions": {"allow": ["Bash"]}}
    result = shallow(tmp_path, settings, "config.settings", files, logging_hooks=["a.log"])
    assert result.finding("config.settings", status="fail")["case"] == ".claude/agents/narrow.md: Bash"


def test_a_restricting_agent_of_a_skill_that_does_not_fork_is_dropped(tmp_path):
    skills = {
        "idle": "agent: reader",
        "forks": "agent: reader\ncontext: fork",
        "plain": "agent: general-purpose",
    }
    files = {
        f"project/.claude/skills/{name}/SKILL.md": definition(name, keys) for name, keys in skills.items()
    }
    files["project/.claude/agents/reader.md"] = definition("reader", "tools: Read")
    failed = shallow(tmp_path, {}, "config.settings", files).finding("config.settings", status="fail")
    assert failed["case"] == ".claude/skills/idle/SKILL.md: agent"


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


def test_two_definitions_of_a_type_in_one_folder_fail_if_they_restrict_it_differently(tmp_path):
    keys = {"a": ("reviewer", "tools: Read"), "b": ("reviewer", ""), "c": ("twin", ""), "d": ("twin", "")}
    files = {f"project/.claude/agents/{file}.md": definition(*given) for file, given in keys.items()}
    finding = shallow(tmp_path, {}, "config.settings", files).finding("config.settings", status="fail")
    assert "both define `reviewer`, with different `tools`" in finding["advice"]


def test_a_limit_that_the_build_sets_only_for_a_session_is_dropped_from_a_definition(tmp_path):
    keys = {
        "boxed": "sandbox:\n  filesystem: {denyWrite: [./infra]}",
        "open": "sandbox: false\nblocked_paths: []",
        "fenced": "constraints:\n  forbidden_paths: [infra]",
        "thrifty": "maxBudgetUsd: 2",
        "guarded": "writable_paths: [docs]",
    }
    files = {f"project/.claude/agents/{name}.md": definition(name, keys[name]) for name in keys}
    files["project/.claude/skills/tidy/SKILL.md"] = definition("tidy", "sandbox: true")
    files["project/guard.sh"] = "#!/bin/sh\ngrep -q writable_paths .claude/agents/guarded.md\n"
    settings = {"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [command("./guard.sh")]}]}}
    findings = shallow(tmp_path, settings, "config.settings", files).findings(
        "config.settings", status="fail"
    )
    assert sorted(finding["case"] for finding in findings) == [
        ".claude/agents/boxed.md: sandbox",
        ".claude/agents/fenced.md: forbidden_paths",
        ".claude/agents/thrifty.md: maxBudgetUsd",
        ".claude/skills/tidy/SKILL.md: sandbox",
    ]


def test_a_restriction_that_front_matter_has_twice_is_dropped(tmp_path):
    event = "  PreToolUse:\n    - hooks: [{type: command, command: 'true'}]\n"
    keys = {
        "lists": "disallowedTools: Write\nmodel: inherit\ndisallowedTools: WebFetch",
        "events": f"hooks:\n{event}{event.replace('true', 'date')}",
        "alike": f"tools: Read\ntools: Read\ncolor: red\ncolor: blue\nhooks:\n{event}",
    }
    files = {f"project/.claude/agents/{name}.md": definition(name, keys[name]) for name in keys}
    findings = shallow(tmp_path, {}, "config.settings", files).findings("config.settings", status="fail")
    assert sorted(finding["case"] for finding in findings) == [
        ".claude/agents/events.md: PreToolUse",
        ".claude/agents/lists.md: disallowedTools",
    ]
