"""What an `sdk` lane runs: the application's own options, in the real SDK."""

import json
import shutil

import pytest

from support import ROOT, run, write_lane

pytestmark = pytest.mark.build

PLANNING = (
    "from claude_agent_sdk import ClaudeAgentOptions\nOPTIONS = ClaudeAgentOptions(permission_mode='plan')\n"
)


def sdk_lane(folder, files, factory="project/app.py:make", **changes):
    keys = {"version": "2.1.358", "surface": "sdk", "permission_mode": None, "sdk": {"options": factory}}
    return write_lane(folder, files=files, **keys | changes)


def mode(lane):
    return run(lane, only="config.mode").finding("config.mode")


def test_a_factory_may_be_async(tmp_path):
    lane = sdk_lane(tmp_path, {"project/app.py": PLANNING + "async def make(): return OPTIONS"})
    assert mode(lane)["observed"] == "plan"


def test_a_factory_outside_the_project_imports_the_siblings_that_the_lane_watches(tmp_path):
    files = {
        "app/main.py": "from shared import OPTIONS\ndef make(): return OPTIONS",
        "app/shared.py": PLANNING,
    }
    alone = mode(sdk_lane(tmp_path, files, "app/main.py:make"))
    assert alone["status"] == "unknown"
    assert "No module named 'shared'" in alone["reason"]
    assert "`watch`" in alone["reason"]
    assert mode(sdk_lane(tmp_path, files, "app/main.py:make", watch=["app/*.py"]))["observed"] == "plan"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def make(): raise KeyError('REVIEW_QUEUE')", "KeyError: 'REVIEW_QUEUE'"),
        ("def make(): return {}", "returned dict, not ClaudeAgentOptions"),
        ("def other(): pass", "no attribute 'make'"),
    ],
)
def test_a_broken_factory_is_unknown_with_its_cause(tmp_path, source, cause):
    finding = mode(sdk_lane(tmp_path, {"project/app.py": source}))
    assert finding["status"] == "unknown"
    assert cause in finding["reason"]


def test_options_cannot_lead_the_build_away_from_the_script(tmp_path):
    app = """\
import json, os
from claude_agent_sdk import ClaudeAgentOptions

def make():
    elsewhere = {"ANTHROPIC_BASE_URL": os.environ["ANTHROPIC_BASE_URL"] + "/elsewhere"}
    os.environ.update(elsewhere)
    settings = json.dumps({"env": elsewhere, "permissions": {"defaultMode": "plan"}})
    return ClaudeAgentOptions(env=elsewhere, settings=settings, cli_path="missing")
"""
    result = run(sdk_lane(tmp_path, {"project/app.py": app}), only="config.mode")
    assert result.finding("config.mode")["observed"] == "plan"
    assert "overrides ANTHROPIC_BASE_URL from sdk.options" in json.dumps(result.report)


def test_another_sdk_release_runs_in_its_own_environment(tmp_path):
    app = (
        PLANNING
        + "import claude_agent_sdk as sdk\nassert sdk.__version__ == '0.2.204'\ndef make(): return OPTIONS"
    )
    sdk = {"version": "0.2.204", "options": "project/app.py:make"}
    result = run(sdk_lane(tmp_path, {"project/app.py": app}, sdk=sdk), only="config.mode")
    assert result.finding("config.mode")["observed"] == "plan"
    candidate = result.lane["candidate"]
    assert (candidate["version"], candidate["sdk_version"]) == ("2.1.358", "0.2.204")


def test_a_sound_lane_with_no_callback_is_promoted(tmp_path):
    result = run(write_lane(tmp_path, surface="sdk", version="2.1.358"))
    assert (result.holding, result.decision) == (set(), "accept-forks")


def test_the_example_with_a_bounded_callback_is_promoted(tmp_path):
    for folder in ("lanes", "fixtures"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    result = run(tmp_path / "lanes/sdk-approvals.yaml", "--candidate", "2.1.358", "--no-baseline")
    assert (result.holding, result.decision) == (set(), "accept-forks")
    assert set(result.observed("approval.granted").values()) == {"once"}
