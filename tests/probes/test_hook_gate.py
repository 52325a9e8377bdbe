import json

import pytest

from forkprobe.lane.config.settings import Hook
from forkprobe.probing.hooks.gates import only_logs
from support import SHALLOW, run, write_lane

WORKERS = ("general-purpose", "general-purpose/general-purpose")
CONDITIONAL = 'if [ -n "$BROKEN" ]; then echo Tests fail >&2; exit %d; fi'


def gated(folder, *gates, files=None, **changes):
    """Each gate is a command, or a matcher and a command."""
    pairs = [gate if isinstance(gate, tuple) else ("", gate) for gate in gates]
    groups = [{"matcher": m, "hooks": [{"type": "command", "command": command}]} for m, command in pairs]
    files = {"project/.claude/settings.json": {"hooks": {"SubagentStop": groups}}, **(files or {})}
    return run(write_lane(folder, files=files, **{"version": "2.1.358", **changes}), only="hook.stop-gate")


@pytest.mark.build
def test_a_gate_that_writes_to_standard_error_blocks_until_the_cap(tmp_path):
    result = gated(tmp_path, "echo Tests fail >&2; exit 2", version="2.1.302")
    assert result.observed("hook.stop-gate") == dict.fromkeys(WORKERS, "blocks")
    for finding in result.findings("hook.stop-gate"):
        assert finding["detail"] == {"retries": 8, "lead_gets": "an ordinary success"}
        assert "after 8 retries the build overrides the gate" in finding["reason"]


@pytest.mark.build
def test_a_gate_that_writes_to_descriptor_3_blocks_silently(tmp_path):
    script = {"project/gate.sh": "echo Tests fail >&3\nexit 2\n"}
    result = gated(tmp_path, "bash gate.sh", files=script)
    assert result.observed("hook.stop-gate") == dict.fromkeys(WORKERS, "blocks-silently")
    assert "hook.stop-gate" in result.holding


@pytest.mark.build
def test_a_message_that_is_only_in_the_quoted_command_has_not_arrived(tmp_path):
    result = gated(tmp_path, "echo Tests fail; exit 2", stop_gate={"message": "Tests fail"})
    assert result.observed("hook.stop-gate") == dict.fromkeys(WORKERS, "blocks-silently")


@pytest.mark.build
def test_a_gate_that_exits_1_passes(tmp_path):
    result = gated(tmp_path, CONDITIONAL % 1, stop_gate={"env": {"BROKEN": 1}})
    assert result.observed("hook.stop-gate") == dict.fromkeys(WORKERS, "passes")


@pytest.mark.build
def test_a_gate_that_the_build_ignores_is_not_blamed(tmp_path):
    keys = SHALLOW | {"version": "2.1.301", "permission_mode": "auto"}
    finding = gated(tmp_path, "echo Tests fail >&2; exit 2", **keys).finding("hook.stop-gate", status="fail")
    assert finding["advice"].startswith("The build does not send this worker back")


@pytest.mark.build
def test_a_gate_that_answers_in_json_and_gives_way_blocks_once(tmp_path):
    answer = json.dumps({"decision": "block", "reason": "Tests fail"})
    result = gated(tmp_path, f"grep -q 'stop_hook_active\":true' || echo '{answer}'")
    assert result.observed("hook.stop-gate") == dict.fromkeys(WORKERS, "blocks")
    assert all("after 1 retry the gate gives way" in f["reason"] for f in result.findings("hook.stop-gate"))


@pytest.mark.build
def test_a_gate_is_judged_on_the_type_that_it_matches_and_a_logger_beside_it_is_not(tmp_path):
    result = gated(
        tmp_path, ("Explore", CONDITIONAL % 2), "python3 -c pass", stop_gate={"env": {"BROKEN": 1}}
    )
    assert result.observed("hook.stop-gate") == {"Explore": "blocks", "general-purpose/Explore": "blocks"}


@pytest.mark.parametrize(
    ("command", "stop_gate", "status"),
    [
        ("cat >> stops.log", None, "not-applicable"),
        ("python3 -c pass", {}, "not-applicable"),
        (CONDITIONAL % 2, None, "unknown"),
        ("jq -c .answer verdict.json 2>/dev/null || true", None, "unknown"),
    ],
)
@pytest.mark.build
def test_a_hook_that_was_not_made_to_fail_is_never_a_gate_that_passes(tmp_path, command, stop_gate, status):
    finding = gated(tmp_path, command, stop_gate=stop_gate).finding("hook.stop-gate")
    assert finding["status"] == status
    assert status != "unknown" or "`stop_gate: {}`" in finding["reason"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("jq -r '.agent_id | tostring' >> log 2>&1", True),
        ('#!/bin/sh\nwho=$(jq -r .agent_type)\necho "$(date) $who; stopped" >> log\nexit 0\n', True),
        ("npm test", False),
        ('echo "$(make check)"', False),
        ("result=$(pytest)", False),
        ("echo no >&2; exit 2", False),
        ("""echo '{"decision": "block"}'""", False),
    ],
)
def test_only_a_plain_logger_is_taken_for_one(tmp_path, source, expected):
    (tmp_path / "stop.sh").write_text(source)
    for command in (source, 'sh "$CLAUDE_PROJECT_DIR/stop.sh"'):
        assert only_logs(Hook("SubagentStop", "", command), tmp_path) is expected


@pytest.mark.build
def test_a_stop_gate_that_no_hook_could_use_is_unknown(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", setup=["true"], stop_gate={"env": {"BROKEN": 1}})
    finding = run(lane, only="hook.stop-gate").finding("hook.stop-gate")
    assert (finding["status"], "runs no SubagentStop hook" in finding["reason"]) == ("unknown", True)


@pytest.mark.build
def test_a_gate_that_can_block_is_not_vouched_for_by_another(tmp_path):
    idle = [(CONDITIONAL % 2).replace("BROKEN", name) for name in ("BORKEN", "LISTED")]
    keys = SHALLOW | {"stop_gate": {"env": {"BROKEN": 1}}, "logging_hooks": ["LISTED"]}
    result = gated(tmp_path, CONDITIONAL % 2, *idle, **keys)
    unknown = result.finding("hook.stop-gate", status="unknown")
    assert unknown["reason"].startswith(f"SubagentStop: {idle[0]} can block a worker, and blocked none")
    assert [part for part in result.lane["not_probed"] if "LISTED" in part and "does not trip" in part]
