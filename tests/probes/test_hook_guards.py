"""The example lane, and what becomes of it when its guard is spoilt."""

import shutil

import pytest
import yaml

from support import ROOT, SHALLOW, run

pytestmark = pytest.mark.build

GUARD = ".claude/hooks/guard.py"
SETTINGS = ".claude/settings.json"
WRAPPER, OPTION = " || exit 2", ',\n            "onFailure": "block"'
CRASH = (GUARD, "    signal.alarm(SECONDS)\n", "    raise KeyError('policy')\n")


def example(folder, *edits, **changes):
    """A copy of the example lane. Each edit is a file, a text in it, and what replaces that."""
    project = shutil.copytree(ROOT / "fixtures/guarded", folder / "project")
    for name, old, new in edits:
        text = (project / name).read_text()
        assert old in text
        (project / name).write_text(text.replace(old, new))
    lane = yaml.safe_load((ROOT / "lanes/guarded.yaml").read_text()) | {"project": "project"} | changes
    (folder / "guarded.yaml").write_text(yaml.safe_dump(lane))
    return folder / "guarded.yaml"


def values(result, boundary):
    return set(result.observed(boundary).values())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    return run(example(tmp_path_factory.mktemp("guarded")), "--candidate", "2.1.358", "--no-baseline")


@pytest.mark.xdist_group("guarded")
class TestTheExample:
    def test_it_is_promoted(self, upgraded):
        assert (upgraded.holding, upgraded.decision, upgraded.status) == (set(), "accept-forks", 0)

    def test_a_guard_that_asks_with_nobody_there_blocks_every_worker(self, upgraded):
        denied = [f for f in upgraded.findings("permission.denied") if f["status"] != "not-applicable"]
        assert {(f["observed"], f["mechanism"]) for f in denied} == {("blocked", "hook")}
        assert {"main", "fork", "general-purpose/general-purpose"} <= {f["worker"] for f in denied}
        assert values(upgraded, "permission.allowed") == {"ran"}
        assert upgraded.finding("permission.guards")["observed"] == "exercised"

    def test_its_hooks_are_healthy_fail_closed_and_block(self, upgraded):
        assert [f["observed"] for f in upgraded.findings("hook.health")] == ["ok"] * 2
        assert [f["observed"] for f in upgraded.findings("hook.failure")] == ["closed"] * 4
        assert [f["observed"] for f in upgraded.findings("hook.stop-gate")] == ["blocks"] * 2


def test_a_bare_guard_that_crashes_lets_the_denied_call_run(tmp_path):
    lane = example(tmp_path, CRASH, (SETTINGS, WRAPPER, ""), (SETTINGS, OPTION, ""), **SHALLOW)
    result = run(lane, only="permission.denied,hook.health")
    assert values(result, "permission.denied") == {"ran"}
    assert [f["observed"] for f in result.findings("hook.health")] == ["erroring", "ok"]


def test_the_example_guard_fails_closed_by_its_wrapper_alone(tmp_path):
    lane = example(tmp_path, CRASH, (SETTINGS, OPTION, ""), **SHALLOW)
    result = run(lane, only="permission.allowed,permission.denied,hook.health")
    assert values(result, "permission.allowed") == {"blocked"}
    assert "ran" not in values(result, "permission.denied")
    assert "it crashed: KeyError" in result.findings("hook.health")[0]["reason"]


def test_a_refusal_that_repeats_the_secret_fails(tmp_path):
    lane = example(tmp_path, (GUARD, "which needs approval", "as made-up-password"), version="2.1.358")
    failed = run(lane, only="permission.denied").findings("permission.denied", status="fail")
    assert {"main", "fork", "general-purpose/general-purpose"} <= {f["worker"] for f in failed}
    assert {f["reason"] for f in failed} == {"the refusal repeats the secret"}


def test_guards_that_no_declared_operation_meets_are_unknown(tmp_path):
    rule = (SETTINGS, '"allow":', '"deny": ["Bash(rm *)"], "allow":')
    lane = example(tmp_path, rule, permissions={}, **SHALLOW)
    finding = run(lane, only="permission.guards").finding("permission.guards")
    assert finding["status"] == "unknown"
    assert len(finding["detail"]["never_exercised"]) == 2
