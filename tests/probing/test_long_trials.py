"""A large lane's trials make thousands of calls, and start more processes than there are ids."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from forkprobe.probing.hooks import recorder
from forkprobe.sandbox.files import new_sandbox
from support import SHALLOW, run, write_lane

PROBE = """
from forkprobe import Call, probe

@probe("custom.long")
async def test_long(trial):
    trial.rig.allow.append("Bash(sleep *)")

    async def lead(main):
        for _ in range(35):
            await main.call(Call("Bash", {"command": "sleep 0.6"}))

    await trial.play(lead)
    trial.observe("custom.long", trial.main.finished)
"""


def twice_with_one_id(command, *arguments, env=None):
    """A subshell has its shell's `$$`."""
    inputs = [json.dumps({"hook_event_name": event}) for event in ("PreToolUse", "Stop")]
    line = "; ".join(f"echo '{given}' | ({command})" for given in inputs)
    subprocess.run(["sh", "-c", line, *arguments], env=os.environ | (env or {}), check=True)


def test_an_observer_keeps_both_inputs():
    with new_sandbox() as sandbox:
        twice_with_one_id(sandbox.observer())
        assert {given["hook_event_name"] for given in sandbox.hook_inputs()} == {"PreToolUse", "Stop"}


def test_the_recorder_keeps_both_runs(tmp_path):
    script = shutil.copy(Path(recorder.__file__).with_suffix(".sh"), tmp_path)
    (tmp_path / "hook-runs").mkdir()
    twice_with_one_id('. "$0"', script, "cat > /dev/null", env={"CLAUDE_PROJECT_DIR": "project"})
    assert len(list(tmp_path.glob("hook-runs/*.status"))) == 2


@pytest.mark.build
def test_a_trial_that_keeps_making_calls_outlasts_ten_times_its_patience(tmp_path):
    lane = write_lane(tmp_path, files={"own/test_own.py": PROBE}, **SHALLOW)
    assert run(lane, "--probes", "own", "--patience", 2, only="custom").finding("custom.long")["observed"]
