"""What of the harness's world reaches a trial, and what of a lane's reaches a report."""

import socket

import pytest
from evidence_files import everything_in

from forkprobe.sandbox.containment import best_available
from support import SOUND, run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
LEVELS = sorted({best_available(), "none"})


def telling_hook(command):
    """A hook whose output goes to the model, and so into the evidence."""
    return {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}


@pytest.mark.parametrize("level", LEVELS)
def test_a_lane_cannot_redirect_the_model_traffic(tmp_path, level):
    with socket.create_server(("127.0.0.1", 0)) as other:
        url = f"http://127.0.0.1:{other.getsockname()[1]}"
        files = {SETTINGS: {"env": {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_USE_BEDROCK": "1"}}}
        lane = write_lane(tmp_path, files=files, version="2.1.358", env=SOUND["env"] | {"HTTP_PROXY": url})
        result = run(lane, only="wait.main,config.settings", env={"FORKPROBE_CONTAINMENT": level})
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert result.finding("wait.main")["status"] == result.finding("config.settings")["status"] == "pass"
    listed = "\n".join(result.lane["additions"])
    assert "ANTHROPIC_BASE_URL from .claude/settings.json" in listed
    assert "HTTP_PROXY from the lane's `env`" in listed
    assert url in (tmp_path / SETTINGS).read_text(), "the lane's own files are never changed"


@pytest.mark.parametrize("surface", ["print", "sdk"])
def test_the_harnesss_own_environment_reaches_nothing(tmp_path, surface):
    files = {SETTINGS: {"hooks": telling_hook("env")}}
    lane = write_lane(
        tmp_path, files=files, version="2.1.358", surface=surface, env={"OF_THE_LANE": "lane-marker"}
    )
    outer = dict.fromkeys(
        ("OF_THE_HARNESS", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"), "harness-marker"
    )
    stored = everything_in(run(lane, only="config.settings", env=outer).out)
    assert "OF_THE_LANE=lane-marker" in stored
    assert "harness-marker" not in stored


def test_a_lanes_secrets_reach_its_hooks_and_no_report(tmp_path):
    settings = {"env": {"DB_PASSWORD": 'set"tings-marker'}, "hooks": telling_hook("env")}
    lane = write_lane(
        tmp_path, files={SETTINGS: settings}, version="2.1.358", env={"DEPLOY_TOKEN": "lane-marker"}
    )
    stored = everything_in(run(lane, only="config.settings").out)
    assert "DEPLOY_TOKEN=[redacted]" in stored
    assert "lane-marker" not in stored
    assert "tings-marker" not in stored


def test_set_up_steps_run_in_the_copy_and_one_that_fails_is_named(tmp_path):
    prepare = "#!/bin/sh\nmkdir .claude; echo '{,}' > .claude/settings.json\n"
    lane = write_lane(tmp_path, files={"prepare.sh": prepare}, version="2.1.358", setup=["./prepare.sh"])
    assert run(lane, only="config.settings").finding("config.settings")["observed"] == "dropped"
    assert not list((tmp_path / "project").iterdir())
    failing = write_lane(tmp_path, version="2.1.358", setup=["echo no database; exit 4"])
    finding = run(failing, only="config.settings").finding("config.settings")
    assert finding["status"] == "unknown"
    assert "exited 4: no database" in finding["reason"]
