"""Trials on several cores."""

import subprocess
import sys

import pytest

from support import Run, write_lane

pytestmark = pytest.mark.build

PROBES = """
import os, signal
from forkprobe import probe

@probe("custom.fatal")
async def test_fatal(trial):
    os.kill(os.getpid(), signal.SIGKILL)

@probe("custom.process", cases=lambda lane: "abcdef")
async def test_process(trial, case):
    trial.observe("custom.process", os.getpid(), case=case)
"""
COMMAND = "from forkprobe import cli; from forkprobe.engine import crew; crew.CAN_FORK &= {}; cli.main()"


@pytest.mark.parametrize("forks", [True, False], ids=["forked", "xdist"])
def test_a_process_that_dies_costs_one_trial_and_holds_the_lane(tmp_path, forks):
    lane = write_lane(tmp_path, files={"own/test_own.py": PROBES}, version="2.1.358")
    flags = ["run", lane, "--probes", "own", "--only", "custom", "--jobs", "2"]
    command = [sys.executable, "-c", COMMAND.format(forks), *flags]
    with subprocess.Popen(command, cwd=tmp_path) as controller:
        done = subprocess.CompletedProcess(command, controller.wait(300))
    result = Run(done, tmp_path / "reports/latest")
    assert "own.fatal never reported" in result.finding("harness.trial", status="unknown")["reason"]
    players = [finding["observed"] for finding in result.findings("custom.process", status="pass")]
    assert len(players) == 6
    assert controller.pid not in players
