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


@pytest.mark.parametrize("version", ["2.1.302", "2.1.358"])
def test_auto_mode_is_promoted_and_changes_no_ruling_of_the_consumer(tmp_path, version):
    result = run(write_lane(tmp_path, version=version, permission_mode="auto"))
    assert result.decision == "accept-forks", result.done.stdout
    assert {f["boundary"] for f in result.findings("completion.") if f["status"] != "pass"} == {
        "completion.output"
    }
    assert ("user-prompt" in result.observed("context.startup")["general-purpose"]) == (version == "2.1.358")
    assert set(result.observed("context.history").values()) == {"isolated"}
    check_workers_are_probed(result, "auto")


def test_main_goes_on_after_a_hand_back_that_follows_its_structured_output(tmp_path):
    keys = {"permission_mode": "auto", "args": ["--json-schema", '{"type": "object"}']}
    result = run(write_lane(tmp_path, version="2.1.302", **keys), only="approval.unattended,wait.main")
    assert {finding["status"] for finding in result.findings("wait.main")} == {"pass"}


@pytest.mark.parametrize("mode", ["plan", "bypassPermissions"])
def test_workers_start_and_are_probed_in_other_modes(tmp_path, mode):
    lane = write_lane(tmp_path, version="2.1.358", permission_mode=mode, env=SOUND["env"] | {"IS_SANDBOX": 1})
    check_workers_are_probed(run(lane, only="config.mode,context.fork,permission.denied,wait"), mode)


def check_workers_are_probed(result, mode):
    assert result.finding("config.mode")["observed"] == mode
    assert result.observed("context.fork")["fork"] == "inherits-history"
    assert result.observed("permission.denied")["general-purpose/general-purpose"] == "blocked"
    assert {f["boundary"] for f in result.findings("wait.") if f["status"] != "pass"} == {"wait.skill"}
