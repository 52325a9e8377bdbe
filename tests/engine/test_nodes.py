"""Trials on several cores."""

import pytest

from support import forkprobe, run, write_lane

pytestmark = pytest.mark.build

PROBES = """
import os, signal
from forkprobe import probe

@probe("custom.fatal")
async def test_fatal(trial):
    os.kill(os.getpid(), signal.SIGKILL)

@probe("custom.process", cases=lambda lane: "abcdef")
async def test_process(trial, case):
    print("a probe's own words")
    trial.observe("custom.process", "PYTEST_XDIST_WORKER" in os.environ, case=case)
"""


def test_a_process_that_dies_costs_one_trial_and_holds_the_lane(tmp_path):
    lane = write_lane(tmp_path, files={"own/test_own.py": PROBES}, version="2.1.358")
    result = run(lane, "--probes", "own", "--jobs", 2, only="custom")
    assert "own.fatal never reported" in result.finding("harness.trial", status="unknown")["reason"]
    assert [finding["observed"] for finding in result.findings("custom.process", status="pass")] == [True] * 6
    assert "a probe's own words" in result.done.stderr


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("import os; os._exit(0)", 3, "a process ended while it loaded them"),
        ("import no_such_module", 2, "no_such_module"),
        (PROBES.replace('"abcdef"', "[os.getpid()]"), 2, "other trials"),
    ],
    ids=["ends-the-process", "cannot-be-imported", "differs-between-processes"],
)
def test_probes_that_the_nodes_cannot_collect_give_no_verdict(tmp_path, text, status, message):
    lane = write_lane(tmp_path, files={"own/test_own.py": text}, version="2.1.358")
    done = forkprobe("run", lane, "--probes", "own", "--only", "custom", "--jobs", 2, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert not list(tmp_path.rglob("report.json"))
