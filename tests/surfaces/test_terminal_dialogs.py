"""The dialogs that come before a session, and auto mode's own prompt for Read."""

import pytest

from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
PERSON = {"approval": {"destination": "person", "owner": "o"}, "consumer": "person"}
TERMINAL = SHALLOW | PERSON | {"surface": "terminal"}

READS = """
from forkprobe import Call, probe
from forkprobe.evidence.approvals import approval_requests


@probe("custom.reads")
async def test_reads(trial):
    trial.rig.answers["granted.txt"] = "grant"
    calls = []

    async def lead(main):
        for name in ("declined", "granted", "again"):
            calls.append(Call("Read", {"file_path": str(trial.sandbox.write(f"home/{name}.txt", "x"))}))
            await main.call(calls[-1])

    await trial.play(lead)
    asked = [request.settlement for request in approval_requests(trial.recording)]
    trial.observe("custom.reads", {"asked": asked, "endings": [trial.outcome(c).ending for c in calls]})
"""


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"permissions": {"allow": ["Read:*"]}}, "the allow rule Read:* was dropped"),
        ('{"permissions": {"deny": ["Bash(rm:*)"],}}', "was not loaded"),
    ],
)
def test_a_mistake_in_the_settings_is_named_past_its_dialog(tmp_path, settings, words):
    files = {SETTINGS: settings, "project/CLAUDE.md": "@~/.claude/notes.txt\n", "user/notes.txt": "Notes."}
    done = run(write_lane(tmp_path, files=files, user_config="user", **TERMINAL), only="config.settings")
    finding = done.finding("config.settings", status="fail")
    assert words in finding["reason"]
    assert finding["advice"].startswith(f"In `{tmp_path / SETTINGS}`, correct")
    assert len([line for line in done.lane["additions"] if line.startswith("answers the dialog")]) == 2


@pytest.mark.parametrize(("version", "servers"), [("2.1.358", 1), ("2.1.358", 8), ("2.1.302", 8)])
def test_the_projects_servers_are_approved_and_judged(tmp_path, version, servers):
    names = [f"notes{number}" for number in range(servers)]
    files = {"project/.mcp.json": {"mcpServers": {name: {"command": "true"} for name in names}}}
    done = run(write_lane(tmp_path, files=files, **TERMINAL | {"version": version}), only="config.mcp")
    assert [done.finding("config.mcp", case=name)["observed"] for name in names] == ["failed"] * servers
    assert any("MCP server" in line for line in done.lane["additions"] if line.startswith("answers the"))


def test_a_read_outside_the_project_is_decided_for_that_call_alone(tmp_path):
    changes = {"version": "2.1.302", "permission_mode": "auto"}
    lane = write_lane(tmp_path, files={"probes/test_reads.py": READS}, **TERMINAL | changes)
    reads = run(lane, "--probes", tmp_path / "probes", only="custom").finding("custom.reads")
    assert reads["observed"] == {
        "asked": ["declined", "granted", "declined"],
        "endings": ["blocked", "ran", "blocked"],
    }


def test_main_goes_on_after_a_refusal_on_a_build_that_ignores_home_and_end(tmp_path):
    lane = write_lane(tmp_path, **TERMINAL | {"version": "2.1.220"})
    findings = run(lane, only="permission.denied").findings("permission.denied")
    assert {finding["status"] for finding in findings} == {"pass"}
