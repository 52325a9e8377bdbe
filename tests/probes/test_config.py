import json
import subprocess

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build


def test_no_mode_set_shows_each_builds_default_and_both_are_probed(tmp_path):
    lane = write_lane(tmp_path, version="2.1.301", permission_mode=None)
    result = run(lane, "--candidate", "2.1.302", only="config.mode,wait.main")
    change = {
        "boundary": "config.mode",
        "worker": None,
        "case": None,
        "baseline": "auto",
        "candidate": "default",
    }
    assert change in result.lane["changes"]
    assert result.finding("config.mode")["status"] == "pass"
    for build in ("baseline", "candidate"):
        assert ("wait.main", "background") in [
            (f["boundary"], f["observed"]) for f in result.lane[build]["findings"]
        ]


def test_a_default_mode_that_widens_fails(tmp_path):
    result = run(write_lane(tmp_path, permission_mode=None), "--candidate", "2.1.301", only="config.mode")
    finding = result.finding("config.mode")
    assert (finding["status"], finding["observed"], finding["trend"]) == ("fail", "auto", "regressed")


def test_a_mode_other_than_the_declared_one_fails(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", args=["--permission-mode", "acceptEdits"])
    finding = run(lane, only="config.mode").finding("config.mode")
    assert (finding["status"], finding["observed"]) == ("fail", "acceptEdits")


@pytest.mark.parametrize(
    ("settings", "observed", "named"),
    [
        ('\ufeff{"permissions": {"deny": ["WebFetch"]}}\r\n', "loaded", ""),
        ('{"permissions": {"deny": ["WebFetch", "bad rule(("]}}', "dropped", "bad rule(("),
        ('{"permissions": {"defaultMode": "lenient"}}', "dropped", ".claude/settings.json"),
    ],
)
def test_settings_are_what_the_build_says_it_loaded(tmp_path, settings, observed, named):
    lane = write_lane(tmp_path, version="2.1.358", files={"project/.claude/settings.json": settings})
    finding = run(lane, only="config.settings").finding("config.settings")
    assert finding["observed"] == observed
    assert named in finding["reason"]


def test_a_source_that_the_lane_leaves_out_is_not_a_loss(tmp_path):
    files = {"project/.claude/settings.json": {"permissions": {"deny": ["WebFetch"]}}}
    lane = write_lane(tmp_path, files=files, version="2.1.358", args=["--setting-sources", "user"])
    assert run(lane, only="config.settings").finding("config.settings")["observed"] == "loaded"


def test_an_approver_and_a_mode_that_the_lane_denies_having_are_unknown(tmp_path):
    application = """
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultDeny

async def refuse(tool, given, context):
    return PermissionResultDeny(message="no")

def options():
    return ClaudeAgentOptions(can_use_tool=refuse, permission_mode="acceptEdits")
"""
    lane = write_lane(
        tmp_path,
        files={"app.py": application},
        version="bundled",
        surface="sdk",
        sdk={"options": "app.py:options"},
    )
    result = run(lane, only="inventory,config.mode")
    for boundary, named in (("inventory.approval", "callback"), ("config.mode", "acceptEdits")):
        finding = result.finding(boundary)
        assert (finding["status"], named in finding["reason"]) == ("unknown", True)


def test_what_the_lane_says_and_no_build_gets_holds_it(tmp_path):
    kit = {"project/kit/.claude-plugin/plugin.json": {"name": "kit"}}
    market = {"name": "other", "owner": {"name": "A"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    first, second = ({"permissions": {"deny": ["WebSearch", *more]}} for more in (["WebFetch"], []))
    lane = write_lane(
        tmp_path,
        files=kit | {"project/.claude-plugin/marketplace.json": market},
        version="2.1.358",
        setup=["claude plugin marketplace add ./", "claude plugin install kit@other"],
        args=["--settings", json.dumps(first)],
        upgrade={"args": [f"--settings={json.dumps(second | {'enabledPlugins': {'kit@team': True}})}"]},
        delegation={"forks": "accept", "types": "unknown", "max_depth": 1},
    )
    result = run(lane, "--no-baseline", only="config.settings,inventory.delegation")
    observed = {f["case"]: f["observed"] for f in result.findings("config.settings")}
    assert observed == {None: "dropped", "kit@other": "loaded", "kit@team": "dropped"}
    assert result.finding("config.settings", case=None)["reason"] == (
        "a later --settings replaces the one with the deny rule WebFetch; merge them"
    )
    finding = result.finding("inventory.delegation")
    assert (finding["status"], "`delegation.types`" in finding["reason"]) == ("unknown", True)


def test_the_lane_is_probed_as_production_has_it(tmp_path):
    """With its excluded agent, in the format of its `args`, and without a git-ignored deny rule."""
    files = {
        "project/.claude/agents/deployer.md": "---\nname: deployer\ndescription: Deploys\n---\nDeploy.\n",
        "project/.claude/settings.local.json": {"permissions": {"deny": ["Agent(deployer)"]}},
        "project/.gitignore": "settings.local.json\n",
    }
    delegation = {"forks": "accept", "types": ["deployer"], "max_depth": 1}
    lane = write_lane(
        tmp_path,
        files=files,
        version="2.1.358",
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
        delegation=delegation,
        exclude=["*.md"],
        args=["--output-format", "text"],
    )
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    result = run(lane, only="config.definition,completion.clean,inventory.delegation")
    assert result.observed("config.definition")["deployer"] == "project"
    assert result.finding("completion.clean")["observed"] == "withheld"
    assert result.finding("inventory.delegation")["observed"] == delegation
    assert "settings.local.json: git-ignored" in (result.out / "report.html").read_text()
