"""Remedies are probed on real builds, and earn what the patched lane earns."""

import json
import os
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest
from evidence_files import recorded

from forkprobe.output.stored import load_runs
from support import SHALLOW, SOUND, forkprobe, own_cache, run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("remedies")]

FORBID = SOUND["delegation"] | {"forks": "forbid"}
NESTED = "general-purpose/general-purpose"


def remedies(done):
    return {remedy["name"]: remedy for remedy in done.lane["remedies"]}


@pytest.fixture(scope="module")
def own_results(tmp_path_factory):
    return own_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory, own_results):
    """A lane that forbids forks, on its way to the release that brings them."""
    lane = write_lane(tmp_path_factory.mktemp("forbid"), version="2.1.301", delegation=FORBID)
    return lane, run(lane, "--candidate", "2.1.302", "--cache", "--remedies", env=own_results)


def test_denying_forks_mends_the_lane_and_the_opt_out_breaks_nested_results(upgrade):
    _, held = upgrade
    assert (held.status, held.decision, held.holding) == (1, "hold", {"context.fork"})
    deny, opt_out = remedies(held).values()
    assert (deny["name"], deny["decision"]) == ("deny-fork", "retain-non-fork")
    assert (deny["mends"], deny["breaks"], deny["remains"]) == (["context.fork"], [], [])
    assert deny["patch"] == {"upgrade": {"args": ["--disallowedTools", "Agent(fork)"]}}
    assert (opt_out["name"], opt_out["decision"]) == ("fork-opt-out", "hold")
    assert opt_out["breaks"] == ["wait.nested-result"]
    evidence = [path for finding in opt_out["findings"] for path in finding["evidence"]]
    assert evidence
    assert set(evidence) <= recorded(held.out).keys()


def test_the_move_from_301_to_302_shows_as_three_changes(upgrade):
    _, result = upgrade
    changes = {(c["boundary"], c["worker"]): (c["baseline"], c["candidate"]) for c in result.lane["changes"]}
    assert changes["context.fork", "fork"] == ("unavailable", "inherits-history")
    assert changes["wait.nested", NESTED] == ("background", "foreground")
    assert changes["wait.nested-result", NESTED] == ("main", "launcher")
    assert {f["boundary"]: f["observed"] for f in result.findings("wait.", status="pass", case=None)} == {
        "wait.main": "background",
        "wait.main-foreground": "foreground",
        "wait.nested": "foreground",
        "wait.nested-result": "launcher",
        "wait.background-nested": "main",
        "wait.nested-failure": "reported",
    }


def test_opting_out_of_forks_loses_nested_results_on_302(upgrade, own_results, tmp_path):
    """The remedy of that name has made this lane's trials."""
    lane = write_lane(tmp_path, delegation=FORBID, env=SOUND["env"] | {"CLAUDE_CODE_FORK_SUBAGENT": 0})
    result = run(lane, "--cache", env=own_results)
    assert result.holding == {"wait.nested-result"}
    assert result.finding("wait.nested-result")["observed"] == "main"
    assert [reuse["trials"] == reuse["of"] for reuse in result.lane["reused"]] == [True]


def test_report_judges_stored_remedies_again(upgrade):
    _, held = upgrade
    (held.out / "report.json").unlink()
    assert forkprobe("report", held.out, "--out", held.out).returncode == 1
    assert json.loads((held.out / "report.json").read_text())["lanes"][0]["remedies"] == held.lane["remedies"]


def test_the_applied_patch_is_promoted_with_no_new_trial(upgrade, own_results):
    lane, held = upgrade
    (advice,) = (line for line in held.done.stdout.splitlines() if line.startswith("To apply"))
    subprocess.run(shlex.split(advice.partition(": ")[2]), cwd=lane.parent, check=True)

    patched = run(lane, "--candidate", "2.1.302", "--cache", "--remedies", env=own_results)
    assert (patched.status, patched.decision, patched.lane["remedies"]) == (0, "retain-non-fork", [])
    reused = [(reuse["role"], reuse["trials"] == reuse["of"]) for reuse in patched.lane["reused"]]
    assert reused == [("baseline", True), ("candidate", True)]


def test_two_controls_promote_only_together(tmp_path):
    lane = write_lane(tmp_path, **SHALLOW | {"env": None}, consumer="exit-code", output_format="json")
    tried = remedies(run(lane, "--remedies"))
    assert {name: remedy["decision"] for name, remedy in tried.items()} == {
        "depth-limit": "hold",
        "audit-consumer": "hold",
        "depth-limit+audit-consumer": "accept-forks",
    }
    assert tried["depth-limit"]["mends"] == tried["audit-consumer"]["remains"] == ["depth.limit"]


INTERRUPTED = """
import os, signal
from forkprobe import cli
from forkprobe.remedies import attempts

attempts.run_plan = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
cli.main()
"""


def test_an_interrupt_among_the_remedies_leaves_the_run_and_its_report(upgrade, own_results, tmp_path):
    lane = write_lane(tmp_path, version="2.1.301", delegation=FORBID)
    command = [sys.executable, "-c", INTERRUPTED, "run", lane, "--candidate", "2.1.302", "--uncontained"]
    assert subprocess.run(command, cwd=tmp_path, env=os.environ | own_results, check=False).returncode == 130
    (reported,) = json.loads((tmp_path / "reports/latest/report.json").read_text())["lanes"]
    assert (reported["decision"], reported["remedies"]) == ("hold", [])
    assert reported["reasons"] == upgrade[1].lane["reasons"]
    (stored,) = load_runs(tmp_path / "reports/latest")
    assert [maker.version for maker in stored.made_by] == [version("forkprobe")]


def test_a_partial_run_tries_none(tmp_path):
    held = run(write_lane(tmp_path, version="2.1.358", delegation=FORBID), "--remedies", only="context.fork")
    assert held.finding("context.fork", worker="fork")["status"] == "fail"
    assert held.lane["remedies"] == []
