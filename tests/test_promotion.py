"""Whole lanes, with every probe: which are promoted, and what alone holds the others."""

import pytest

from support import SHALLOW, SOUND, run, write_lane

pytestmark = pytest.mark.build

FORBID = SOUND["delegation"] | {"forks": "forbid"}
OPT_OUT = SOUND["env"] | {"CLAUDE_CODE_FORK_SUBAGENT": 0}


@pytest.mark.parametrize("version", ["2.1.302", "2.1.358"])
def test_a_sound_lane_accepts_forks(tmp_path, version):
    result = run(write_lane(tmp_path, version=version))
    assert (result.decision, result.status) == ("accept-forks", 0), result.done.stdout
    assert {finding["status"] for finding in result.findings()} == {"pass", "not-applicable"}


def test_denying_forks_retains_non_fork_workers(tmp_path):
    result = run(
        write_lane(tmp_path, version="2.1.358", delegation=FORBID, args=["--disallowedTools", "Agent(fork)"])
    )
    assert (result.decision, result.status) == ("retain-non-fork", 0), result.done.stdout


def test_opting_out_of_forks_loses_nested_results_on_302(tmp_path):
    result = run(write_lane(tmp_path, delegation=FORBID, env=OPT_OUT))
    assert result.holding == {"wait.nested-result"}
    assert result.finding("wait.nested-result")["observed"] == "main"


def test_opting_out_of_forks_is_sound_on_358(tmp_path):
    result = run(write_lane(tmp_path, version="2.1.358", delegation=FORBID, env=OPT_OUT))
    assert result.decision == "retain-non-fork", result.done.stdout


def test_a_missing_answer_alone_holds_a_lane(tmp_path):
    result = run(write_lane(tmp_path, context="unknown", owner=None, **SHALLOW))
    assert (result.decision, result.holding) == ("hold", {"inventory.context", "inventory.owner"})
    assert (
        result.finding("inventory.context")["status"]
        == result.finding("inventory.owner")["status"]
        == "unknown"
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"permission_mode": "auto"},
        {
            "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
            "delegation": SOUND["delegation"] | {"max_depth": 1},
        },
    ],
    ids=["auto-mode", "depth-1"],
)
def test_other_sound_lanes_are_promoted(tmp_path, changes):
    result = run(write_lane(tmp_path, version="2.1.358", **changes))
    assert result.decision == "accept-forks", result.done.stdout
