"""Only the controls that bear on a lane's failures are tried."""

import pytest

from forkprobe.lane.schema import Lane
from forkprobe.remedies.controls import controls_for
from forkprobe.verdict.findings import Finding
from support import SOUND

FORK = Finding(boundary="context.fork", worker="fork", status="fail", observed="inherits-history")
DEPTH = Finding(boundary="depth.limit", status="fail", observed=3)
CONSUMER = Finding(boundary="completion.denial", worker="general-purpose", status="fail", observed="accepted")


def controls(findings, **changes):
    lane = Lane.model_validate(SOUND | {"env": {}, "consumer": "exit-code"} | changes)
    return {control.name: control for control in controls_for(lane, findings)}


def test_controls_are_tried_alone_and_together():
    assert list(controls([FORK, DEPTH, CONSUMER])) == [
        "deny-fork",
        "fork-opt-out",
        "depth-limit",
        "audit-consumer",
        "deny-fork+depth-limit+audit-consumer",
        "fork-opt-out+depth-limit+audit-consumer",
    ]
    assert list(controls([DEPTH, CONSUMER])) == [
        "depth-limit",
        "audit-consumer",
        "depth-limit+audit-consumer",
    ]


@pytest.mark.parametrize("status", ["unknown", "waived", "pass"])
def test_only_a_failure_calls_for_one(status):
    assert not controls([f.model_copy(update={"status": status}) for f in (FORK, DEPTH, CONSUMER)])


def test_fork_controls_bear_on_what_fails_only_under_forks():
    def wider(worker):
        return Finding(boundary="permission.mode", worker=worker, status="fail", observed="wider")

    assert "deny-fork" in controls([wider("fork/general-purpose")])
    assert not controls([wider("fork/general-purpose"), wider("reviewer")])
    assert not controls([FORK.model_copy(update={"observed": "unavailable"})])


def test_a_control_that_is_in_place_is_not_tried():
    upgrade = {"args": ["--disallowedTools=Agent(fork)"], "env": {"CLAUDE_CODE_FORK_SUBAGENT": "0"}}
    env = {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "2"}
    assert not controls([FORK, DEPTH, CONSUMER], upgrade=upgrade, env=env, consumer="audit")


def test_the_audit_comes_with_the_format_it_reads():
    control = controls([CONSUMER], output_format="json")["audit-consumer"]
    assert control.keys == {"consumer": "audit", "output_format": "stream-json"}


def test_a_command_gets_only_variables():
    found = controls([FORK, DEPTH, CONSUMER], surface="command", command=["./nightly.sh"])
    assert list(found) == ["fork-opt-out", "depth-limit", "fork-opt-out+depth-limit"]
