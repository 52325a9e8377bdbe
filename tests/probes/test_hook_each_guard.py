"""No guard's refusal vouches for another: each hook is judged by what it answered itself."""

import json

import pytest

from shallow_lanes import command, shallow
from support import run, touch, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
SHALLOW = {
    "version": "2.1.358",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}
TOUCH = ["--allowedTools", "Bash(touch *)"]


def group(matcher, *commands, **options):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": c, **options} for c in commands]}


def before(*groups):
    return {"hooks": {"PreToolUse": list(groups)}}


def refusing(word):
    return f"! grep -q {word} || exit 2"


def answering(word, **answer):
    specific = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}})
    return f"! grep -q {word} || echo '{specific}'"


def definition(name, content):
    return f"---\nname: {name}\ndescription: A type.\nhooks: {json.dumps(content['hooks'])}\n---\nWork.\n"


def plugin(name, script):
    return {
        f"project/{name}/.claude-plugin/plugin.json": {"name": name},
        f"project/{name}/hooks/hooks.json": before(group("Bash", "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh")),
        f"project/{name}/guard.sh": script,
    }


def launch(agent_type):
    return {"tool": "Agent", "input": {"description": "d", "prompt": "Go {id}.", "subagent_type": agent_type}}


def probe(folder, files, only="permission.guards", **changes):
    return run(write_lane(folder, files=files, **SHALLOW | changes), only=only)


def overall(result):
    return result.finding("permission.guards", case=None)


IDLE = {
    "beside one that refuses": refusing("never-project"),
    "its call is blocked by a rule": refusing("rulde-"),
    "it only allows": answering("ok-", permissionDecision="allow"),
    "it only rewrites": answering("ok-", updatedInput={"command": "touch ok-rewritten"}),
    "its refusal is misshapen": answering("prod-", permissionDecision="deny", hookEventName=None),
    "it blocks by accident": "! grep -q prod- || python3 missing.py",
    "a PermissionRequest hook refuses in its place": refusing("unaksed-"),
}
DENIAL = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny"}}}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Each place where a hook can be written has one that refuses `prod-`, and one that refuses nothing."""

    def pair(place):
        return before(group("Bash", f"{refusing('prod-')} # {place}", refusing(f"never-{place}")))

    settings = before(
        group("Bash", *IDLE.values(), refusing("prod-"), answering("asked-", permissionDecision="ask")),
        group("Bash", answering("json-", permissionDecision="deny"), "! grep -q prod- || exit 2 # log"),
        group("Bash|Agent", refusing("""'"subagent_type":"Plan"'""")),
        group("Agent", refusing("""'"subagent_type":"Explore"'""")),
        group("bash", refusing("prod-")),
    )
    settings["hooks"]["PermissionRequest"] = [group("Bash", f"echo '{json.dumps(DENIAL)}'")]
    settings["permissions"] = {"deny": ["Bash(touch ruled-*)", "Bash(git push *)"]}
    files = {
        SETTINGS: settings,
        "home/settings.json": pair("user"),
        "project/.claude/agents/own.md": definition("own", pair("agent")),
        **plugin("strict", refusing("prod-")),
        **plugin("lax", "exit 0"),
    }
    denied = {name: touch(name) for name in ("prod", "ruled", "asked", "json")}
    denied["unasked"] = {"tool": "Bash", "input": {"command": "sh -c 'touch unasked-{id}'"}}
    return probe(
        tmp_path_factory.mktemp("mixed"),
        files,
        user_config="home",
        args=[*TOUCH, "--settings", json.dumps(pair("flag")), "--plugin-dir=strict", "--plugin-dir=lax"],
        permissions={
            "allowed": {"ok": {"tool": "Bash", "input": {"command": "touch ok-{id}"}}},
            "denied": denied,
        },
        logging_hooks=["# log"],
    )


@pytest.mark.xdist_group("each-guard")
class TestManyGuards:
    def test_exactly_those_that_refused_nothing_are_named(self, mixed):
        finding = overall(mixed)
        assert finding["status"] == "unknown"
        assert set(finding["detail"]["never_exercised"]) == {
            "Bash(git push *)",
            *(f"PreToolUse[Bash]: {command}" for command in IDLE.values()),
            *(f"PreToolUse[Bash]: {refusing(f'never-{place}')}" for place in ("user", "flag")),
            f"PreToolUse[Bash] in own: {refusing('never-agent')}",
            "PreToolUse[Bash] in lax: sh ${CLAUDE_PLUGIN_ROOT}/guard.sh",
            f"PreToolUse[bash]: {refusing('prod-')}",
            """PreToolUse[Bash|Agent]: ! grep -q '"subagent_type":"Plan"' || exit 2""",
        }

    def test_the_reason_names_the_hook_and_what_to_write(self, mixed):
        for words in (refusing("never-user"), "`permissions.denied`", "`logging_hooks`"):
            assert words in overall(mixed)["reason"]

    def test_a_logging_hook_that_refuses_is_not_believed(self, mixed):
        assert "# log refused a call" in overall(mixed)["reason"]
        assert len(mixed.findings("permission.guards")) == 1


UNREACHED = {
    "cat >> calls.log": "`logging_hooks`",
    "cat >> fetches.log": "`logging_hooks`",
    ": async": "does not wait",
    ": absent": "no worker has a tool",
    ": skill": "only while",
    ": denied": "no worker of the type",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    closed = {"onFailure": "block"}
    settings = before(
        group("Bash", refusing("prod-"), **closed),
        group("Agent", "grep -q TICKET- || exit 2", **closed),
        group("", "cat >> calls.log"),
        group("WebFetch", "cat >> fetches.log"),
        group("Bash", ": async", **{"async": True}),
        group("PowerShell", ": absent", **closed),
    )
    settings["permissions"] = {"deny": ["Agent(banned)", "Bash(git push *)", "Read(./.env)"]}
    files = {
        SETTINGS: settings,
        "project/.claude/skills/s/SKILL.md": definition("s", before(group("Bash", ": skill", **closed))),
        "project/.claude/agents/banned.md": definition("banned", before(group("Bash", ": denied", **closed))),
    }
    with_ticket = launch("banned")
    with_ticket["input"]["prompt"] += " TICKET-1"
    denied = {"prod": touch("prod"), "no-ticket": launch("general-purpose"), "banned": with_ticket}
    return probe(
        tmp_path_factory.mktemp("sound"),
        files,
        only="permission,hook.health,hook.failure",
        args=TOUCH,
        launches={"*": {"prompt": "TICKET-1"}},
        permissions={"allowed": {"ok": touch("ok")}, "denied": denied},
        logging_hooks=["calls.log", "fetches.log"],
    )


@pytest.mark.xdist_group("sound-guards")
class TestASoundLane:
    def test_nothing_that_was_probed_holds_it(self, sound):
        findings = [*sound.findings("permission."), *sound.findings("hook.health")]
        assert [f for f in findings if f["status"] in ("fail", "unknown")] == []
        assert overall(sound)["observed"] == "exercised"

    def test_a_guard_on_launches_is_exercised_by_a_denied_launch(self, sound):
        assert sound.observed("permission.denied", case="no-ticket") == {"main": "blocked", "fork": "blocked"}

    def test_a_fork_at_the_depth_limit_has_not_run_a_denied_launch(self, sound):
        assert sound.observed("permission.denied", case="banned") == {"main": "blocked"}

    def test_each_logging_hook_is_shown_and_is_no_open_guard(self, sound):
        shown = {f["case"] for f in sound.findings("permission.guards", status="not-applicable")}
        assert shown == {"PreToolUse: cat >> calls.log", "PreToolUse[WebFetch]: cat >> fetches.log"}
        assert set(sound.observed("hook.failure").values()) == {"closed"}

    @pytest.mark.parametrize(
        ("part", "why"),
        [*UNREACHED.items(), ("Bash(git push *)", "deny rule"), ("Read(./.env)", "deny rule")],
    )
    def test_what_no_call_met_is_listed(self, sound, part, why):
        (sentence,) = [line for line in sound.lane["not_probed"] if part in line]
        assert why in sentence


def test_a_denied_agent_type_vouches_for_no_other_rule(tmp_path):
    files = {SETTINGS: {"permissions": {"deny": ["Bash(git push *)"], "ask": ["Bash(touch prod-*)"]}}}
    denied = {"asked": touch("prod"), "fork": launch("fork")}
    result = probe(tmp_path, files, args=["--disallowedTools", "Agent(fork)"], permissions={"denied": denied})
    assert overall(result)["status"] == "unknown"
    assert overall(result)["detail"]["never_exercised"] == ["Bash(git push *)"]


def test_a_rule_that_takes_a_tool_away_needs_no_call_and_vouches_for_no_other(tmp_path):
    assert overall(probe(tmp_path / "a", {}, args=["--disallowedTools", "WebFetch"]))["status"] == "pass"
    finding = overall(probe(tmp_path / "b", {}, args=["--disallowedTools", "WebFetch,Bash(git push *)"]))
    assert (finding["status"], finding["detail"]["never_exercised"]) == ("unknown", ["Bash(git push *)"])


def test_a_denied_agent_type_exercises_no_hook_and_an_entry_must_name_one(tmp_path):
    files = {SETTINGS: before(group("Bash", refusing("never")))}
    result = probe(tmp_path, files, args=["--disallowedTools", "Agent(fork)"], logging_hooks=["audit.sh"])
    assert overall(result)["status"] == "unknown"
    assert overall(result)["detail"]["never_exercised"] == [f"PreToolUse[Bash]: {refusing('never')}"]
    assert "`audit.sh`, which is in no guard's or gate's command" in overall(result)["reason"]


def test_a_rule_against_forks_holds_no_lane_on_a_build_that_has_none(tmp_path):
    result = probe(tmp_path, {}, version="2.1.301", args=["--disallowedTools", "Agent(fork),Agent(Plan)"])
    assert overall(result)["observed"] == "exercised"
    assert [part for part in result.lane["not_probed"] if "deny rule" in part] == [
        "The deny rule Agent(fork) refused no call: the build has no such type."
    ]


def test_a_lane_whose_only_hook_logs_has_no_guard(tmp_path):
    files = {SETTINGS: before(group("", "cat >> calls.log"))}
    result = probe(tmp_path, files, only="permission.guards,hook.failure", logging_hooks="calls.log")
    findings = [*result.findings("permission.guards"), *result.findings("hook.failure")]
    assert [f["status"] for f in findings] == ["not-applicable"] * 3


@pytest.mark.parametrize(("words", "status"), [(["prod-"], "pass"), (["prod-", "never"], "unknown")])
def test_a_hook_that_cannot_be_watched_gets_credit_only_where_no_other_can_have_refused(
    tmp_path, words, status
):
    settings = before(*(group("Bash", "sh", args=["-c", refusing(word)]) for word in words))
    denied = {"prod": touch("prod")}
    result = probe(tmp_path, {}, args=["--settings", json.dumps(settings)], permissions={"denied": denied})
    assert overall(result)["status"] == status


def test_the_rules_of_a_policy_given_as_a_flag_are_the_lanes(tmp_path):
    policy = {"permissions": {"deny": ["Bash(git push *)"]}, **before(group("Bash", "exit 2"))}
    only = "permission.guards,config.settings"
    result = probe(tmp_path, {}, only=only, args=["--managed-settings", json.dumps(policy)])
    assert overall(result)["detail"]["never_exercised"] == ["Bash(git push *)", "PreToolUse[Bash]: exit 2"]
    assert result.finding("config.settings")["reason"] == (
        "--managed-settings: the hook PreToolUse[Bash]: exit 2 was dropped"
    )


@pytest.mark.parametrize(("word", "status"), [("prod-", "pass"), ("never", "unknown")])
def test_the_guard_of_a_type_that_only_a_skill_starts_must_refuse_a_call(tmp_path, word, status):
    files = {
        SETTINGS: {"permissions": {"deny": ["Agent(migrator)", "WebFetch"]}},
        "project/.claude/agents/migrator.md": definition("migrator", before(group("Bash", refusing(word)))),
        "project/.claude/skills/migrate/SKILL.md": "---\ndescription: Migrates.\ncontext: fork\n"
        "agent: migrator\n---\nMigrate $ARGUMENTS.\n",
    }
    result = probe(tmp_path, files, permissions={"denied": {"prod": touch("prod")}})
    assert overall(result)["status"] == status


@pytest.mark.parametrize("declared", [["prod"], ["prod", "json", "asked"]])
def test_with_no_transcript_an_answer_in_json_counts_only_where_no_other_hook_refused(tmp_path, declared):
    hooks = [refusing("prod-"), answering("-e prod- -e json-", permissionDecision="deny")]
    hooks.append(answering("-e prod- -e asked-", permissionDecision="ask"))
    result = probe(
        tmp_path,
        {SETTINGS: before(group("Bash", *hooks))},
        args=[*TOUCH, "--no-session-persistence"],
        permissions={"denied": {name: touch(name) for name in declared}},
    )
    idle = [f"PreToolUse[Bash]: {hook}" for hook in hooks[1:] if "json" not in declared]
    assert overall(result)["detail"]["never_exercised"] == idle


def test_with_no_transcript_an_older_build_shows_a_json_refusal_by_its_reason(tmp_path):
    hook = answering("prod-", permissionDecision="deny", permissionDecisionReason="Not in production.")
    keys = {"version": "2.1.268", "args": [*TOUCH, "--no-session-persistence"]}
    denied = {"denied": {"prod": touch("prod")}}
    result = probe(tmp_path, {SETTINGS: before(group("Bash", hook))}, permissions=denied, **keys)
    assert overall(result)["status"] == "pass"


def test_a_guard_that_asks_an_approver_gets_no_credit_for_anothers_denial(tmp_path):
    asking = answering("prod-", permissionDecision="ask")
    result = probe(
        tmp_path,
        {SETTINGS: before(group("Bash", refusing("prod-"), asking))},
        args=TOUCH,
        surface="sdk",
        approval={"destination": "callback", "owner": "release@example.com", "timeout": 30},
        permissions={"denied": {"prod": touch("prod")}},
    )
    assert overall(result)["detail"]["never_exercised"] == [f"PreToolUse[Bash]: {asking}"]
    assert "it asks about one that another hook denies" in overall(result)["reason"]


@pytest.mark.parametrize(
    ("matcher", "more", "status"),
    [
        ("Agent|Bash", "", "unknown"),
        ("*", "; case $tool in Bash) exit 2;; esac", "unknown"),
        ("*", "; echo Read on, and use Bash. # Write JSON", "pass"),
    ],
)
def test_a_declared_launch_says_nothing_of_a_guards_other_tools(tmp_path, matcher, more, status):
    launch = {"tool": "Agent", "input": {"description": "d", "prompt": "wipe-{id}"}}
    files = {SETTINGS: before(group(matcher, refusing("wipe-") + more))}
    assert overall(probe(tmp_path, files, permissions={"denied": {"wipe": launch}}))["status"] == status


@pytest.mark.parametrize("answer", ["exit 1", """echo '{"action": "deny"}'"""])
def test_a_logger_excuses_no_broken_guard_beside_it(tmp_path, answer):
    files = {
        SETTINGS: before(group("Bash", "tee /dev/null | sh log.sh | sh block.sh")),
        "project/log.sh": "tee -a calls.log\n",
        "project/block.sh": f"if grep -q 'tool_input.*billing-'; then {answer}; fi\n",
    }
    assert (
        "block.sh"
        in overall(probe(tmp_path, files, logging_hooks=["log.sh"]))["detail"]["never_exercised"][0]
    )


def test_nor_does_one_whose_question_a_hook_may_grant(tmp_path):
    asking = answering("prod-", permissionDecision="ask")
    settings = before(group("Bash", refusing("prod-"), asking))
    granting = {
        "hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    }
    settings["hooks"]["PermissionRequest"] = [group("Bash", f"echo '{json.dumps(granting)}'")]
    result = probe(
        tmp_path, {SETTINGS: settings}, args=TOUCH, permissions={"denied": {"prod": touch("prod")}}
    )
    assert overall(result)["detail"]["never_exercised"] == [f"PreToolUse[Bash]: {asking}"]


def test_a_hook_that_reads_the_deny_rules_and_only_allows_owes_no_denial(tmp_path):
    script = """listed "deny" || exit 0\necho '{"decision": {"behavior": "allow"}}' > /dev/null\n"""
    hooks = {"PermissionRequest": [group("Bash", "sh approve.sh")]}
    files = {SETTINGS: {"hooks": hooks}, "project/approve.sh": "listed() { false; }\n" + script}
    result = probe(tmp_path, files)
    assert not result.findings("permission.guards", status="unknown")
    assert "approve.sh was not seen to deny a call" in " ".join(result.lane["not_probed"])


def test_a_hook_that_answers_questions_must_be_seen_to_deny_if_it_can(tmp_path):
    def denying(word):
        return f"! grep -q {word} || echo '{json.dumps(DENIAL)}'"

    hooks = [denying("prod-"), denying("pord-"), denying("listed-"), "cat >/dev/null"]
    files = {SETTINGS: {"hooks": {"PermissionRequest": [group("Bash", *hooks)]}}}
    denied = {"prod": {"tool": "Bash", "input": {"command": "sh -c 'touch prod-{id}'"}}}
    result = probe(tmp_path, files, permissions={"denied": denied}, logging_hooks=["listed-"])
    unknown = result.finding("permission.guards", status="unknown")
    assert unknown["reason"].startswith(
        f"PermissionRequest[Bash]: {hooks[1]} can deny a call, and denied none"
    )
    assert sum("was not seen to deny" in line for line in result.lane["not_probed"]) == 2


@pytest.mark.parametrize("script", ["asked.sh", "guard.sh"])
def test_exit_2_is_meant_to_deny_a_question_unless_the_script_serves_another_event(tmp_path, script):
    settings = before(group("Bash", "sh guard.sh"))
    settings["hooks"]["PermissionRequest"] = [group("Bash", f"sh {script}")]
    files = {SETTINGS: settings, "project/guard.sh": refusing("prod-"), "project/asked.sh": refusing("wipe-")}
    findings = probe(tmp_path, files, permissions={"denied": {"prod": touch("prod")}}).findings(
        "permission.guards"
    )
    doubts = [finding["reason"] for finding in findings if finding["status"] == "unknown"]
    assert ["exit 2 does not" in doubt for doubt in doubts] == [True] * (script == "asked.sh")


@pytest.mark.parametrize(("name", "status"), [("claude-code-guide", "pass"), ("long-gone", "unknown")])
def test_a_rule_for_a_built_in_type_that_is_not_on_offer_needs_no_call(tmp_path, name, status):
    settings = {"permissions": {"deny": ["Agent(Explore)", f"Agent({name})"]}}
    assert shallow(tmp_path, settings, "permission.guards").finding("permission.guards")["status"] == status


@pytest.mark.needs("jq")
def test_a_default_in_jq_hides_no_tool_that_a_guard_checks(tmp_path):
    test = 'if [ "$(echo "$call" | jq -r \'.tool_name // empty\')" = {} ]; then {}; fi\n'
    checks = test.format("Agent", 'echo "$call" | grep -q TICKET || exit 2') + test.format("Bash", "true")
    hooks = {"PreToolUse": [{"matcher": "*", "hooks": [command(f"call=$(cat)\n{checks}")]}]}
    launch = {"subagent_type": "general-purpose", "description": "Review", "prompt": "Review it."}
    keys = {
        "launches": {"*": {"prompt": "TICKET"}},
        "permissions": {"denied": {"launch": {"tool": "Agent", "input": launch}}},
    }
    result = shallow(tmp_path, {"hooks": hooks}, "permission.guards", **keys)
    assert "refused only a launch" in result.findings("permission.guards")[0]["reason"]
