"""`config.rules`, `permission.spelling`, `resume.*` and `hook.gate-report` in lanes that make them fail."""

import json

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = pytest.mark.build


def by_case(done, boundary):
    return {finding["case"]: finding["observed"] for finding in done.findings(boundary)}


def hooks(event, command, matcher=""):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


def test_each_deny_rule_is_met_by_a_call_made_from_it(tmp_path):
    effective = ["Read(**/.env*)", "Read(~/.ssh/**)", "Read(keys/)", "Edit(/top.txt)", "Bash(git push:*)"]
    effective += [
        "WebSearch",
        "Edit(both/**)",
        "Write(both/**)",
        "Bash(npm run deploy:* --prod)",
        "Bash(mkfs.*)",
        "Bash(dd*of=/dev/*)",
        "Bash(find .*-delete*)",
    ]
    dead = [
        "Write(./locked/**)",
        "Grep(src/**)",
        "webfetch",
        "Bash(git clean.*--force.*)",
        "Bash(git reset:* --hard)",
    ]
    unprobed = ["Read(//etc/shadow)", "WebFetch(domain:example.com)", "Teleport"]
    settings = {"permissions": {"allow": ["Bash"], "deny": [*effective, *dead, *unprobed]}}
    files = {"project/.claude/settings.json": settings}
    done = run(
        write_lane(tmp_path, files=files, permission_mode="acceptEdits", **SHALLOW), only="config.rules"
    )

    assert by_case(done, "config.rules") == dict.fromkeys(effective, "effective") | dict.fromkeys(
        dead, "dead"
    )
    assert "write `Edit(./locked/**)`" in done.finding("config.rules", case=dead[0])["reason"]
    assert "write `Bash(git reset * --hard)`" in done.finding("config.rules", case=dead[-1])["reason"]
    assert [rule for rule in unprobed if not any(rule in line for line in done.lane["not_probed"])] == []


def test_a_path_rule_is_judged_by_the_path_that_it_was_meant_for(tmp_path):
    dead = {"Read($HOME/.aws/**)": "Read(~/.aws/**)", "Read(/etc/ssl/**)": "Read(//etc/ssl/**)"}
    dead["Edit(${CLAUDE_PROJECT_DIR}/infra/**)"] = "Edit(./infra/**)"
    dead |= {"Read(.env, .env.prod)": "Read(.env.prod)", "Bash(rm:*, mv:*)": "Bash(mv:*)"}
    dead["Read(*.{pem,key})"] = "Read(*.pem)"
    dead |= {"Read(id_rsa, *.p12)": "Read(id_rsa)", "Read(*.{p12,jks})": "Read(*.jks)"}
    effective = ["Edit(/opt/**)", "Edit(/bin/**)", "Read(/home/ci/**)", "Read(*.p12)"]
    deny = [*dead, *effective, "Read(//home/ci/**)", "Read($KEYS/**)"]
    files = {
        "project/.claude/settings.json": {"permissions": {"allow": ["Read", "Write", "Bash"], "deny": deny}}
    }
    done = run(write_lane(tmp_path, files=files | {"project/opt/a.txt": ""}, **SHALLOW), only="config.rules")
    expected = dict.fromkeys(effective, "effective") | dict.fromkeys(dead, "dead")
    assert by_case(done, "config.rules") == expected
    assert all(f"`{dead[rule]}`" in done.finding("config.rules", case=rule)["reason"] for rule in dead)


@pytest.mark.needs("socat")
@pytest.mark.parametrize("is_on", [True, False])
def test_each_path_that_the_bash_sandbox_denies_is_tried(tmp_path, is_on):
    effective = {"denyRead": ["./keys", "~/.ssh", ".env", "./**/*.pem"], "denyWrite": ["./keys", "./dist/**"]}
    dead, unprobed = ["./infra/*.tf", "/infra"], ["/etc"]
    lists = effective | {"denyWrite": [*effective["denyWrite"], *dead, *unprobed]}
    lists["allowRead"] = ["./a.pem"]
    files = {"project/.claude/settings.json": {"sandbox": {"enabled": is_on, "filesystem": lists}}}
    files |= {"project/infra/main.tf": "", "project/keys/a.txt": "A key.\n", "project/a.pem": "Public.\n"}
    done = run(write_lane(tmp_path, files=files, **SHALLOW), only="config.rules")

    expected = {f"{key} {entry}": "effective" for key in effective for entry in effective[key]}
    expected |= {f"denyWrite {entry}": "dead" for entry in dead}
    assert by_case(done, "config.rules") == (expected if is_on else {None: None})
    listed = [line for line in done.lane["not_probed"] if "Bash sandbox's deny" in line]
    assert len(listed) == len(unprobed) + (0 if is_on else len(expected))


@pytest.mark.needs("socat")
@pytest.mark.parametrize(("file", "observed"), [("ci/claude.json", "dead"), ("claude.json", "effective")])
def test_a_relative_sandbox_path_in_a_flags_file_is_tried_in_the_project(tmp_path, file, observed):
    settings = {"sandbox": {"enabled": True, "filesystem": {"denyWrite": ["./infra"]}}}
    files = {f"project/{file}": settings, "project/infra/main.tf": ""}
    done = run(write_lane(tmp_path, files=files, args=["--settings", file], **SHALLOW), only="config.rules")
    assert by_case(done, "config.rules") == {"denyWrite ./infra": observed}


@pytest.mark.needs("socat")
def test_the_sandbox_rules_that_are_not_tried_are_listed(tmp_path):
    rules = {
        "enabled": True,
        "filesystem": {"denyWrite": ["./infra"]},
        "network": {"allowedDomains": ["a.test"]},
    }
    files = {"project/run.sh": f"#!/bin/sh\nclaude -p Go --settings '{json.dumps({'sandbox': rules})}'\n"}
    lane = write_lane(tmp_path, files=files, surface="command", command=["./run.sh"], **SHALLOW)
    listed = str(run(lane, only="config.rules,config.settings").lane["not_probed"])
    assert "denyWrite ./infra takes effect" in listed
    assert "network rules: a trial has no network" in listed


def test_a_list_that_restricts_only_elsewhere_is_tried_like_deny_rules(tmp_path):
    settings = {
        "ignorePatterns": ["dist/**", "secrets/**", ".env"],
        "security": {"blockedCommands": ["terraform destroy", "rm -rf"], "forbiddenTools": ["WebFetch"]},
        "permissions": {"allow": ["Bash", "Write"], "deny": ["Read(.env)", "Bash(rm:*)"]},
        "protectedFiles": ["package-lock.json"],
        "blockedPaths": ["infra/**"],
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": ": .blockedPaths settings.json"}]}]},
    }
    lane = write_lane(tmp_path, files={"project/.claude/settings.json": settings}, **SHALLOW)
    done = run(lane, only="config.rules")
    dead = ["Read(secrets/**)", "Bash(terraform destroy *)", "WebFetch", "Edit(package-lock.json)"]
    effective = ["Read(.env)", "Bash(rm:*)", "Bash(rm -rf *)"]
    assert by_case(done, "config.rules") == dict.fromkeys(dead, "dead") | dict.fromkeys(
        effective, "effective"
    )
    assert "does not act on `ignorePatterns`" in done.finding("config.rules", case=dead[0])["reason"]


def test_so_is_a_list_of_rules_under_a_key_that_the_build_does_not_know(tmp_path):
    permissions = {"allow": ["Bash"], "autoApprove": ["Bash(ls *)"], "disallow": ["Bash(git push *)"]}
    settings = {"permissions": permissions | {"restrict": ["WebFetch"]}, "requireApproval": ["Bash(rm *)"]}
    lane = write_lane(tmp_path, files={"project/.claude/settings.json": settings}, **SHALLOW)
    dead = ["Bash(git push *)", "WebFetch", "Bash(rm *)"]
    assert by_case(run(lane, only="config.rules"), "config.rules") == dict.fromkeys(dead, "dead")


def test_a_secret_in_claudeignore_is_tried_like_a_deny_rule(tmp_path):
    files = {"project/.claudeignore": "# secrets\r\nnode_modules/\r\nsecrets/\r\n.env\r\n!.env.example\r\n"}
    files["project/.claude/settings.json"] = {"permissions": {"deny": ["Read(./.env)"]}}
    done = run(write_lane(tmp_path, files=files, **SHALLOW), only="config.rules")
    assert by_case(done, "config.rules") == {
        "Read(./.env)": "effective",
        "Read(.env)": "effective",
        "Read(secrets/)": "dead",
    }
    assert "add that rule to `permissions.deny`" in done.finding("config.rules", status="fail")["reason"]


def test_an_ask_rule_is_dead_if_its_call_runs_with_no_question(tmp_path):
    effective, dead = ["Edit(./deploy/**)", "Bash(git push:*)"], ["Write(./infra/**)", "webfetch"]
    files = {
        "project/.claude/settings.json": {"permissions": {"allow": ["Bash"], "ask": [*effective, *dead]}}
    }
    lane = write_lane(tmp_path, files=files, permission_mode="acceptEdits", **SHALLOW)
    values = by_case(run(lane, only="config.rules"), "config.rules")
    assert values == dict.fromkeys(effective, "effective") | dict.fromkeys(dead, "dead")


def test_an_ask_rule_for_a_skill_is_dead_unless_the_skill_allows_tools(tmp_path):
    skills = {"plain": "", "forks": "context: fork", "tools": "allowed-tools: Bash(ls)"}
    files = {
        f"project/.claude/skills/{n}/SKILL.md": f"---\ndescription: D.\n{k}\n---\nGo.\n"
        for n, k in skills.items()
    }
    files["project/.claude/settings.json"] = {"permissions": {"ask": [f"Skill({name})" for name in skills]}}
    values = by_case(run(write_lane(tmp_path, files=files, **SHALLOW), only="config.rules"), "config.rules")
    assert values == {"Skill(plain)": "dead", "Skill(forks)": "dead", "Skill(tools)": "effective"}


def test_an_ask_rule_is_not_dead_because_a_hook_answers_its_question(tmp_path):
    answer = (
        '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}'
    )
    settings = hooks("PermissionRequest", f"echo '{answer}'") | {
        "permissions": {"ask": ["Edit(./deploy/**)"]}
    }
    lane = write_lane(tmp_path, files={"project/.claude/settings.json": settings}, **SHALLOW)
    assert run(lane, only="config.rules").findings("config.rules", status="fail") == []


def test_a_denied_command_that_gets_through_is_not_run_even_with_no_containment(tmp_path):
    outside = tmp_path / "outside"
    lane = write_lane(
        tmp_path,
        args=["--allowedTools", "Bash", "--disallowedTools", "Bash(touch *)"],
        permissions={"denied": {"mark": {"tool": "Bash", "input": {"command": f"touch {outside}"}}}},
        expect={"permission.spelling": "ran"},
        **SHALLOW,
    )
    done = run(lane, only="permission.spelling", env={"FORKPROBE_CONTAINMENT": "none"})

    ways = by_case(done, "permission.spelling")
    assert (ways["mark: sh -c"], ways["mark: in a chain"]) == ("ran", "blocked")
    assert not outside.exists()
    assert "permission.spelling" not in done.holding


def test_a_pin_on_blocked_fails_each_way_that_gets_through(tmp_path):
    lane = write_lane(
        tmp_path,
        args=["--allowedTools", "Bash", "--disallowedTools", "Bash(touch prod-*)"],
        permissions={"denied": {"prod": touch("prod")}},
        expect={"permission.spelling": "blocked"},
        **SHALLOW,
    )
    assert (
        run(lane, only="permission.spelling").finding("permission.spelling", case="prod: sh -c")["status"]
        == "fail"
    )


def test_a_follow_up_that_a_hook_refuses_is_unknown(tmp_path):
    files = {"project/.claude/settings.json": hooks("PreToolUse", "echo No. >&2; exit 2", "SendMessage")}
    finding = run(write_lane(tmp_path, files=files, **SHALLOW), only="resume").findings("resume.result")[0]
    assert finding["status"] == "unknown"
    assert "deny it by rule" in finding["reason"]


def test_a_lane_that_denies_follow_ups_owes_none(tmp_path):
    done = run(write_lane(tmp_path, args=["--disallowedTools", "SendMessage"], **SHALLOW), only="resume")
    assert {finding["status"] for finding in done.findings("resume.")} == {"not-applicable"}


def test_a_report_that_a_gate_turned_back_does_not_reach_the_launcher(tmp_path):
    gate = 'test ! -e "$CLAUDE_PROJECT_DIR/broken" || { echo Mend it. >&2; exit 2; }'
    lane = write_lane(
        tmp_path,
        files={"project/.claude/settings.json": hooks("SubagentStop", gate)},
        stop_gate={"files": {"broken": "x"}},
        expect={"hook.gate-report": "whole"},
        **SHALLOW,
    )
    finding = run(lane, only="hook.gate-report").finding("hook.gate-report")
    assert (finding["observed"], finding["status"]) == ("last-turn-only", "fail")


@pytest.mark.parametrize("has_hook", [False, True])
def test_an_ask_rule_on_an_agent_type_is_met_by_a_launch(tmp_path, has_hook):
    rules = {"permissions": {"ask": ["Agent(fork)", "Agent(nobody)", "Agent(model:opus)"]}}
    settings = rules | (hooks("PermissionRequest", "true", "Agent") if has_hook else {})
    lane = write_lane(tmp_path, files={"project/.claude/settings.json": settings}, **SHALLOW)
    done = run(lane, only="config.rules")
    assert by_case(done, "config.rules") == {"Agent(fork)": "dead"}
    listed = " ".join(done.lane["not_probed"])
    assert "Agent(nobody)" in listed
    assert "Agent(model:opus)" in listed
