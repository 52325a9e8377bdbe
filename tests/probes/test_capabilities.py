"""Tools that forkprobe cannot classify, and the differences between two builds' recordings."""

import json

import pytest

from forkprobe import Capabilities, Request
from forkprobe.evidence.observation import TrialResult
from forkprobe.verdict.differences import differences
from support import SHALLOW, run, write_lane

FORGETS = """
from forkprobe import probe
from forkprobe.evidence import capabilities

capabilities.PLAIN.discard("ListAgents")
capabilities.PLAIN.discard("Read")
capabilities.DELEGATING["Agent"].discard("effort")

@probe("custom.left-out")
async def test_left_out(trial):
    trial.observe("custom.left-out", "seen")
"""
"""Both builds offer Read. The other two are new in the candidate."""
SECRET = "sk-live-4f9a1c7e2b6d8035"


def offering(**tools):
    defined = [
        {"name": name, "input_schema": {"properties": {key: {} for key in keys}}}
        for name, keys in tools.items()
    ]
    return Request({}, {"tools": defined}, b"")


def test_only_the_builds_own_tools_and_the_parameters_of_those_that_delegate_count():
    main = offering(Agent=["prompt", "region"], Read=["colour"], mcp__db__query=["sql"])
    offered = Capabilities.offered_in([main, offering(Dispatch=["to"])])
    assert offered.names == ["Agent", "Agent.prompt", "Agent.region", "Dispatch", "Read"]
    assert offered.unclassified == ["Agent.region", "Dispatch"]


def narrowed(folder, *flags, **changes):
    lane = write_lane(
        folder,
        files={"team-probes/test_forgets.py": FORGETS},
        **SHALLOW | {"version": "2.1.220"} | changes,
    )
    return run(lane, "--candidate", "2.1.358", "--probes", "team-probes", *flags, only="config.capabilities")


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    env = SHALLOW["env"] | {"API_TOKEN": SECRET, "ANTHROPIC_CUSTOM_HEADERS": f"{SECRET}: 1"}
    return narrowed(tmp_path_factory.mktemp("upgrade"), env=env)


@pytest.mark.build
@pytest.mark.xdist_group("capabilities")
def test_what_the_candidate_adds_and_forkprobe_cannot_classify_fails(upgrade):
    finding = upgrade.finding("config.capabilities")
    assert (finding["status"], finding["trend"]) == ("fail", "regressed")
    assert finding["observed"] == ["Agent.effort", "ListAgents", "Read"]
    assert f"config.capabilities: {json.dumps(finding['observed'])}" in finding["advice"]
    assert {"Bash", "Agent.prompt"} <= {*finding["detail"]["offered"]}
    assert any("offers ListAgents" in part for part in upgrade.lane["not_probed"])


@pytest.mark.build
@pytest.mark.xdist_group("capabilities")
def test_each_report_lists_the_differences_in_the_recordings(upgrade):
    added = {each["subject"]: each["added"] for each in upgrade.lane["differences"]}
    assert "effort:string" in added["tool Agent"]
    assert "ListAgents" in added["tools of main"]
    assert added["event system/init"]
    for name in ("report.md", "report.html"):
        assert "Differences in the recordings" in (upgrade.out / name).read_text()
    stored = (upgrade.out / "evidence/lane/run.json").read_text()
    assert "headers of main" in stored
    assert SECRET not in stored


@pytest.mark.build
def test_it_passes_once_the_lane_names_it(tmp_path):
    done = narrowed(tmp_path, expect={"config.capabilities": ["Read", "ListAgents", "Agent.effort"]})
    assert done.finding("config.capabilities")["status"] == "pass"


@pytest.mark.build
def test_two_runs_of_one_build_do_not_differ_and_all_its_tools_are_classified(tmp_path):
    sides = []
    for stem in ("one", "other"):
        done = run(write_lane(tmp_path, stem, **SHALLOW), "--no-baseline", only="config.capabilities")
        assert done.finding("config.capabilities")["observed"] == []
        stored = json.loads((done.out / f"evidence/{stem}/run.json").read_text())
        sides.append([TrialResult.model_validate(trial) for trial in stored["run"]["trials"]])
    assert differences(*sides) == []
