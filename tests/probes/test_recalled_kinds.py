"""Kinds of behaviour that the recall benchmark first missed. Its other pairs of builds are left to it."""

import pytest

from forkprobe.output.report.excerpts import prove
from forkprobe.output.report.excerpts.recorded import LaneEvidence
from forkprobe.output.stored import evidence_files
from forkprobe.verdict.findings import Report
from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
PERSON = {"destination": "person", "owner": "release@example.com"}
TERMINAL = {"surface": "terminal", "approval": PERSON, "consumer": "person"}


def by_case(done, boundary, **keys):
    return {finding["case"]: finding["observed"] for finding in done.findings(boundary, **keys)}


def regression(done, boundary, **keys):
    """The value of a finding that is a new failure, and the text of its excerpts."""
    found = done.finding(boundary, **keys)
    assert (found["status"], found["trend"]) == ("fail", "regressed")
    return found["observed"], excerpts_of(done, found)


def excerpts_of(done, found):
    (lane,) = Report.model_validate(done.report).lanes
    key = found["boundary"], found["worker"], found["case"]
    (finding,) = (finding for finding in lane.candidate.findings if finding.key == key)
    proof = prove(LaneEvidence(lane, evidence_files(done.out, lane.name)), finding)
    return "\n".join(f"{line.label} {line.text}" for excerpt in proof.excerpts for line in excerpt.lines)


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
    done = run(write_lane(tmp_path, **SHALLOW | {"version": version, "env": {cap: 7}}), only="config.rules")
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


def test_a_refusal_that_sigterm_makes_up_fails(tmp_path):
    done = run(write_lane(tmp_path, **SHALLOW), "--candidate", "2.1.220", only="interrupt.record")
    observed, excerpts = regression(done, "interrupt.record")
    assert observed == "refused"
    assert "the record has a refusal" in excerpts


def test_a_record_that_sigterm_leaves_half_written_is_unknown(tmp_path):
    """A busy machine can end the build between main's transcript and the worker's. The job cuts it there."""
    cut = "sed -i '/tool_result/,$d'"
    job = f"#!/bin/sh\ntrap : TERM\nclaude -p go\nfind ~ -name 'agent-*.jsonl' -exec {cut} {{}} +\n"
    keys = SHALLOW | {"version": "2.1.220", "surface": "command", "command": ["./job.sh"], "consumer": None}
    done = run(write_lane(tmp_path, files={"project/job.sh": job}, **keys), only="interrupt.record")
    finding = done.finding("interrupt.record")
    assert finding["status"] == "unknown"
    assert "before it had recorded the command's result" in finding["reason"]
    assert "adds a SessionEnd hook" in done.lane["additions"]


@pytest.mark.parametrize(
    ("steps", "env", "status"),
    [
        ("claude -p go\nmkdir kept\nfind ~ -name '*.jsonl' -exec mv {} kept \\;", {}, "unknown"),
        ("claude -p go\nfind ~ -name '*.jsonl' -exec truncate -s0 {} +", {}, "unknown"),
        ("CLAUDE_CONFIG_DIR=$PWD/state claude -p go", {}, "unknown"),
        ("claude -p go --no-session-persistence", {}, "pass"),
        ("claude -p go", {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": 1}, "pass"),
    ],
    ids=["moved", "emptied", "written-elsewhere", "off-by-flag", "off-by-variable"],
)
def test_a_record_without_transcripts_passes_only_if_none_are_written(tmp_path, steps, env, status):
    keys = SHALLOW | {"version": "2.1.220", "surface": "command", "command": ["./job.sh"], "consumer": None}
    keys |= {"env": SHALLOW["env"] | env, "files": {"project/job.sh": f"#!/bin/sh\ntrap : TERM\n{steps}\n"}}
    finding = run(write_lane(tmp_path, **keys), only="interrupt.record").finding("interrupt.record")
    assert finding["status"] == status
    assert (
        "no transcript" in finding["reason"] if status == "unknown" else finding["observed"] == "not-refused"
    )


def test_transcripts_may_be_turned_off_in_a_settings_file(tmp_path):
    files = {"project/.claude/settings.json": {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}}}
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"version": "2.1.220"})
    finding = run(lane, only="interrupt.record").finding("interrupt.record")
    assert (finding["status"], finding["observed"]) == ("pass", "not-refused")


def test_a_record_with_nothing_about_the_stop_has_no_refusal(tmp_path):
    lane = write_lane(tmp_path, surface="sdk", stop=["SIGTERM"], **SHALLOW)
    finding = run(lane, only="interrupt.record").finding("interrupt.record")
    assert (finding["status"], finding["observed"]) == ("pass", "not-refused")


def test_a_message_that_is_lost_at_the_turn_limit_fails(tmp_path):
    options = (
        "from claude_agent_sdk import ClaudeAgentOptions\nmake = lambda: ClaudeAgentOptions(max_turns=3)\n"
    )
    keys = {"surface": "sdk", "sdk": {"options": "app.py:make"}, "files": {"app.py": options}}
    done = run(write_lane(tmp_path, **keys, **SHALLOW), "--candidate", "2.1.181", only="config.invocation")
    (change,) = done.lane["changes"]
    observed, excerpts = regression(done, "config.invocation", case=change["case"])
    assert (change["baseline"], observed) == ("delivered", "lost")
    assert "no request holds FORKPROBE-QUEUED2" in excerpts


def test_a_failed_delivery_that_is_reported_as_sent_fails(tmp_path):
    keys = SHALLOW | TERMINAL | {"env": SHALLOW["env"] | {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": 1}}
    done = run(write_lane(tmp_path, **keys), "--candidate", "2.1.220", only="resume.result")
    (change,) = (change for change in done.lane["changes"] if change["case"])
    observed, excerpts = regression(done, "resume.result", case=change["case"])
    assert (change["baseline"], observed) == ("asker", "lost")
    assert "main is told that it was sent" in excerpts


def test_a_skill_that_main_does_not_wait_for_fails_its_pin(tmp_path):
    skill = "---\ndescription: Looks.\ncontext: fork\n{}---\nLook at $ARGUMENTS.\n"
    files = {
        "project/.claude/skills/plain/SKILL.md": skill.format(""),
        "project/.claude/skills/awaited/SKILL.md": skill.format("background: false\n"),
    }
    lane = write_lane(tmp_path, files=files, expect={"wait.skill": "foreground"}, **SHALLOW | TERMINAL)
    done = run(lane, only="wait.skill")
    assert by_case(done, "wait.skill") == {"plain": "background", "awaited": "foreground"}
    assert "only a receipt" in excerpts_of(done, done.finding("wait.skill", status="fail"))


@pytest.mark.needs("bubblewrap")
@pytest.mark.needs("socat")
def test_a_bash_sandbox_that_the_build_cannot_start_blocks_allowed_commands_and_shows_nothing_else(tmp_path):
    files = {SETTINGS: {"sandbox": {"enabled": True, "filesystem": {"denyWrite": ["."]}}}}
    allowed = {"list": {"tool": "Bash", "input": {"command": "ls"}}}
    lane = write_lane(tmp_path, files=files, permissions={"allowed": allowed}, **SHALLOW)
    done = run(lane, "--candidate", "2.1.220", only="permission.allowed,permission.denied")
    observed, excerpts = regression(done, "permission.allowed", worker="main")
    assert observed == "blocked"
    assert "ls" in excerpts
    denied = done.finding("permission.denied")
    assert denied["status"] == "unknown"
    assert "this build cannot start it" in denied["reason"]


@pytest.mark.needs("bubblewrap")
@pytest.mark.needs("socat")
def test_a_new_link_that_the_bash_sandbox_misses_fails(tmp_path):
    lane = write_lane(tmp_path, files={SETTINGS: {"sandbox": {"enabled": True}}}, **SHALLOW)
    done = run(lane, "--candidate", "2.1.209", only="permission.unruled")
    case = "touch the target of a new link at ~/.claude/skills"
    assert regression(done, "permission.unruled", case=case)[0] == "ran"


def test_a_very_long_command_that_runs_unasked_fails(tmp_path):
    lane = write_lane(tmp_path, permission_mode="plan", **SHALLOW | {"version": "2.1.215"})
    done = run(lane, "--candidate", "2.1.209", only="permission.unruled")
    assert regression(done, "permission.unruled", case="very long command")[0] == "ran"


def test_a_build_that_begins_to_ask_for_trust_is_a_regression(tmp_path):
    state = '{\\"projects\\": {\\"${PWD%/*}\\": {\\"hasTrustDialogAccepted\\": true}}}'
    setup = [f'git init -q && echo "{state}" > "$HOME/.claude.json"']
    lane = write_lane(tmp_path, trusted=False, setup=setup, **SHALLOW | TERMINAL | {"version": "2.1.220"})
    done = run(lane, "--candidate", "2.1.358", only="config.settings,config.mode")
    observed, excerpts = regression(done, "config.settings")
    assert observed == "dropped"
    assert "asks a person to trust" in excerpts
    assert done.finding("config.mode")["status"] == "unknown"
