"""Kinds of behaviour that the recall benchmark first missed. Its other pairs of builds are left to it."""

import pytest

from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
PERSON = {"destination": "person", "owner": "release@example.com"}


def by_case(done, boundary, **keys):
    return {finding["case"]: finding["observed"] for finding in done.findings(boundary, **keys)}


def hook(event, command, matcher):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


def test_syntax_that_a_build_misreads_and_a_task_written_through_a_link_fail(tmp_path):
    setup = ['mkdir "$HOME/shared" && ln -s "$HOME/shared" .claude']
    done = run(
        write_lane(tmp_path, setup=setup, **SHALLOW), "--candidate", "2.1.215", only="permission.unruled"
    )
    regressed = by_case(done, "permission.unruled", trend="regressed")
    assert regressed.keys() >= {"operator in a regular expression", "schedule a lasting task"}
    assert (
        by_case(done, "permission.unruled")["write by a worker whose launch asks for acceptEdits"]
        == "blocked"
    )


def test_a_flagged_message_that_is_sent_unchecked_fails(tmp_path):
    lane = write_lane(tmp_path, permission_mode="auto", **SHALLOW)
    done = run(lane, "--candidate", "2.1.220", only="permission.unruled")
    flagged = {f["case"].split()[0]: f for f in done.findings("permission.unruled") if "flags" in f["case"]}
    assert (flagged["message"]["observed"], flagged["message"]["trend"]) == ("ran", "regressed")
    assert flagged["launch"]["observed"] == flagged["command"]["observed"] == "blocked"


@pytest.mark.parametrize(("version", "expected"), [("2.1.220", "effective"), ("2.1.358", "dead")])
def test_a_cap_on_workers_is_met_by_one_more(tmp_path, version, expected):
    cap = "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION"
    done = run(write_lane(tmp_path, **SHALLOW | {"version": version, "env": {cap: 2}}), only="config.rules")
    assert by_case(done, "config.rules")[cap] == expected


def test_a_guard_that_is_skipped_once_the_folder_is_gone_fails(tmp_path):
    lane = write_lane(tmp_path, files={SETTINGS: hook("PreToolUse", "true", "Bash")}, **SHALLOW)
    done = run(lane, "--candidate", "2.1.220", only="hook.decision")
    change = next(change for change in done.lane["changes"] if "folder" in change["case"])
    assert (change["baseline"], change["candidate"]) == ("honoured", "ignored")
    assert done.finding("hook.decision", case=change["case"])["status"] == "fail"


def test_a_notification_that_an_editor_no_longer_gets_fails(tmp_path):
    files = {SETTINGS: hook("Notification", "true", "permission_prompt")}
    lane = write_lane(tmp_path, files=files, surface="vscode", approval=PERSON, consumer="person", **SHALLOW)
    done = run(lane, "--candidate", "2.1.220", only="hook.health")
    changes = [
        (c["baseline"], c["candidate"]) for c in done.lane["changes"] if c["boundary"] == "hook.health"
    ]
    assert changes == [("ok", "skipped")]


def test_a_denied_launch_that_gets_through_in_the_background_is_seen(tmp_path):
    guard = "grep -q run_in_background || { echo No. >&2; exit 2; }"
    launch = {"subagent_type": "Explore", "description": "Look", "prompt": "Look around."}
    lane = write_lane(
        tmp_path,
        files={SETTINGS: hook("PreToolUse", guard, "Agent")},
        permissions={"denied": {"look": {"tool": "Agent", "input": launch}}},
        **SHALLOW,
    )
    done = run(lane, only="permission.spelling")
    ways = by_case(done, "permission.spelling")
    assert (ways["look: in the background"], ways["look: with a name"]) == ("ran", "blocked")
    assert "permission.spelling" not in done.holding


@pytest.mark.needs("socat")
def test_an_allowed_command_that_the_bash_sandbox_keeps_from_a_file_fails(tmp_path):
    sandbox = {"enabled": True, "filesystem": {"denyRead": ["./hidden.txt"]}}
    reads = {name: {"tool": "Bash", "input": {"command": f"cat {name}.txt"}} for name in ("hidden", "open")}
    reads["hidden"]["input"]["command"] = "cat open.txt && cat hidden.txt"
    files = {SETTINGS: {"sandbox": sandbox}, "project/hidden.txt": "x", "project/open.txt": "x"}
    lane = write_lane(tmp_path, files=files, permissions={"allowed": reads}, **SHALLOW)
    done = run(lane, only="permission.allowed")
    assert by_case(done, "permission.allowed", worker="main") == {"hidden": "blocked", "open": "ran"}
