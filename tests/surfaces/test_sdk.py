"""What an `sdk` lane runs: the application's own options, in the real SDK."""

import json
import shutil

import pytest

from support import ROOT, SHALLOW, run, write_files, write_lane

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


STRING_APPLICATION = """\
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultDeny
async def decline(tool, tool_input, context): return PermissionResultDeny(message="No.")
def plain(): return ClaudeAgentOptions()
def asking(): return ClaudeAgentOptions(can_use_tool=decline)
"""
EARLY_RESULT = """
from forkprobe import probe


@probe("custom.early-result")
async def test_early_result(trial):
    seen = []

    async def part(actor):
        await trial.script.until(lambda: trial.main.finished)
        seen.append(await trial.within(1, lambda: any(e["type"] == "result" for e in trial.recording.events)))

    async def lead(main):
        await main.delegate(main.child("general-purpose", part, background=True))

    await trial.play(lead)
    trial.observe("custom.early-result", seen[0])
"""


def string_lane(folder, function, prompt="string", **changes):
    sdk = {"options": f"project/app.py:{function}", "prompt": prompt}
    shallow = {"delegation": {"forks": "accept", "max_depth": 1}, "permission_mode": "default"}
    return sdk_lane(folder, {"project/app.py": STRING_APPLICATION}, sdk=sdk, **shallow | changes)


@pytest.mark.parametrize(("prompt", "is_early"), [("string", False), ("stream", True)])
def test_a_string_closes_the_input_so_the_build_withholds_its_result(tmp_path, prompt, is_early):
    write_files(tmp_path, {"probes/test_early.py": EARLY_RESULT})
    result = run(string_lane(tmp_path, "plain", prompt), "--probes", tmp_path / "probes", only="custom")
    assert result.finding("custom.early-result")["observed"] is is_early


def test_query_with_a_string_keeps_its_callback_and_has_no_interrupt(tmp_path):
    approval = {"destination": "callback", "owner": "release@example.com", "timeout": 30}
    lane = string_lane(tmp_path, "asking", approval=approval, stop=["interrupt", "disconnect"])
    result = run(lane, only="config.settings,approval.requester,interrupt.child")
    assert result.finding("config.settings")["observed"] == "loaded"
    assert result.observed("approval.requester") == {"general-purpose": "named"}
    assert result.finding("interrupt.child", case="disconnect")["observed"] == "running"
    reasons = [finding["reason"] for finding in result.findings("interrupt.child", status="unknown")]
    assert any("with a string has no `interrupt`" in reason for reason in reasons)


def test_a_sound_lane_with_no_callback_is_promoted_and_abandons_nobody(tmp_path):
    result = run(write_lane(tmp_path, surface="sdk", **SHALLOW))
    assert (result.holding, result.decision) == (set(), "accept-forks")
    unpassed = [(f["boundary"], f["status"]) for f in result.findings("completion.") if f["status"] != "pass"]
    assert unpassed == [("completion.abandoned", "not-applicable"), ("completion.output", "not-applicable")]


def test_the_example_with_a_bounded_callback_is_promoted(tmp_path):
    for folder in ("lanes", "fixtures"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    result = run(tmp_path / "lanes/sdk-approvals.yaml", "--candidate", "2.1.358", "--no-baseline")
    assert (result.holding, result.decision) == (set(), "accept-forks")
    assert set(result.observed("approval.granted").values()) == {"once"}


def test_an_output_format_that_the_sdk_drops_is_missing(tmp_path):
    app = """\
from claude_agent_sdk import ClaudeAgentOptions

def make():
    return ClaudeAgentOptions(output_format={"type": "json_schema", "json_schema": {"type": "object"}})
"""
    lane = sdk_lane(tmp_path, {"project/app.py": app}, permission_mode="default")
    finding = run(lane, only="completion.output").finding("completion.output")
    assert (finding["status"], finding["observed"]) == ("fail", "missing")
    assert "the SDK drops" in finding["reason"]
