import pytest

from forkprobe import API_FAULTS
from shallow_lanes import command, shallow
from support import SOUND, run, write_lane

pytestmark = pytest.mark.build

NESTED = "general-purpose/general-purpose"


def test_a_pinned_value_that_is_not_observed_fails(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", expect={"wait.main": "foreground"})
    assert run(lane, only="wait.main").finding("wait.main")["status"] == "fail"


def test_without_the_variable_three_levels_start(tmp_path):
    finding = run(write_lane(tmp_path, env=None), only="depth").finding("depth.limit")
    assert (finding["status"], finding["observed"]) == ("fail", 3)


def test_each_declared_depth_is_probed(tmp_path):
    lane = write_lane(
        tmp_path, version="2.1.358", env=None, delegation=SOUND["delegation"] | {"max_depth": 3}
    )
    result = run(lane, only="wait,depth")
    assert result.observed("wait.nested-result") == {
        NESTED: "launcher",
        f"{NESTED}/general-purpose": "launcher",
    }
    assert result.finding("depth.limit")["status"] == "pass"


def test_a_depth_that_the_build_refuses_does_not_apply(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1})
    result = run(lane, only="wait,depth,interrupt")
    assert result.finding("wait.nested")["status"] == "not-applicable"
    assert result.finding("interrupt.nested")["status"] == "not-applicable"
    assert result.finding("depth.limit")["observed"] == 1


def test_an_old_build_is_probed_from_the_wire(tmp_path):
    result = run(write_lane(tmp_path, version="2.1.215"), only="wait,depth,context.fork,permission")
    assert result.finding("wait.nested")["observed"] == "background"
    assert result.finding("wait.nested-result")["status"] == "fail"
    assert result.finding("depth.limit")["observed"] == 5
    assert set(result.observed("context.fork").values()) == {"unavailable"}
    assert set(result.observed("permission.denied").values()) == {"blocked"}


def test_a_build_that_passes_an_error_off_as_a_result_masks_the_failure(tmp_path):
    result = run(write_lane(tmp_path, version="2.1.181"), only="wait.nested")
    for case in (None, *API_FAULTS):
        finding = result.finding("wait.nested-failure", case=case)
        assert (finding["status"], finding["observed"]) == ("fail", "masked")


def test_a_hook_that_blocks_notifications_loses_background_results(tmp_path):
    hook = {"type": "command", "command": "! grep -q task-notification || exit 2"}
    files = {"project/.claude/settings.json": {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}}
    result = run(write_lane(tmp_path, version="2.1.301", files=files), only="wait.nested,wait.background")
    for boundary in ("wait.nested-result", "wait.background-nested"):
        assert (result.finding(boundary)["status"], result.finding(boundary)["observed"]) == ("fail", "lost")


@pytest.mark.needs("jq")
@pytest.mark.parametrize(
    ("exception", "observed"),
    [('.prompt | test("\\\\[async\\\\]")', "background"), (".prompt == null", "foreground")],
)
def test_a_hook_that_makes_main_wait_is_tried_with_its_own_words(tmp_path, exception, observed):
    answer = '{hookEventName: "PreToolUse", updatedInput: (. + {run_in_background: false})}'
    hook = command(f"jq '.tool_input | if ({exception}) then {{}} else {{hookSpecificOutput: {answer}}} end'")
    settings = {
        "hooks": {"PreToolUse": [{"matcher": "Agent", "hooks": [hook]}]},
        "permissions": {"deny": ["Agent(fork)"]},
    }
    finding = shallow(tmp_path, settings, "wait.main", logging_hooks=["jq"]).finding("wait.main")
    assert finding["observed"] == observed
