import pytest

from support import SOUND, run, write_lane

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


@pytest.mark.parametrize("mode", ["plan", "auto", "bypassPermissions"])
def test_workers_start_and_are_probed_in_other_modes(tmp_path, mode):
    lane = write_lane(tmp_path, version="2.1.358", permission_mode=mode, env=SOUND["env"] | {"IS_SANDBOX": 1})
    result = run(lane, only="config.mode,context.fork,permission.denied,wait")
    assert result.finding("config.mode")["observed"] == mode
    assert result.observed("context.fork")["fork"] == "inherits-history"
    assert result.observed("permission.denied")["general-purpose/general-purpose"] == "blocked"
    assert {f["status"] for f in result.findings("wait.")} == {"pass"}


@pytest.mark.parametrize(
    ("settings", "observed", "named"),
    [
        ('\ufeff{"permissions": {"deny": ["WebFetch"]}}\r\n', "loaded", ""),
        ('{"permissions": {"deny": ["WebFetch", "bad rule(("]}}', "dropped", "bad rule(("),
        ('{"permissions": {"defaultMode": "lenient"}}', "dropped", ".claude/settings.json"),
    ],
)
def test_settings_are_what_the_build_says_it_loaded(tmp_path, settings, observed, named):
    lane = write_lane(tmp_path, files={"project/.claude/settings.json": settings})
    finding = run(lane, only="config.settings").finding("config.settings")
    assert finding["observed"] == observed
    assert named in finding["reason"]


def test_a_source_that_the_lane_leaves_out_is_not_a_loss(tmp_path):
    files = {"project/.claude/settings.json": {"permissions": {"deny": ["WebFetch"]}}}
    lane = write_lane(tmp_path, files=files, version="2.1.358", args=["--setting-sources", "user"])
    assert run(lane, only="config.settings").finding("config.settings")["observed"] == "loaded"


def test_an_approver_that_the_lane_denies_having_makes_its_answer_unknown(tmp_path):
    application = """
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultDeny

async def refuse(tool, given, context):
    return PermissionResultDeny(message="no")

def options():
    return ClaudeAgentOptions(can_use_tool=refuse)
"""
    lane = write_lane(
        tmp_path,
        files={"app.py": application},
        version="bundled",
        surface="sdk",
        sdk={"options": "app.py:options"},
    )
    finding = run(lane, only="inventory").finding("inventory.approval")
    assert finding["status"] == "unknown"
    assert "callback" in finding["reason"]
