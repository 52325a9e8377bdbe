"""A bounded wait counts only the time in which the build has nothing to do."""

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build

PROBES = """
from forkprobe import Call, probe

COMMANDS = {"busy": "timeout 2 sh -c 'while :; do :; done'", "idle": "tail -f /dev/null"}

@probe("custom.returned", cases=lambda lane: COMMANDS)
async def test_within(trial, case):
    trial.rig.allow.append("Bash")
    async with trial.running(lambda main: main.call(Call("Bash", {"command": COMMANDS[case]}))):
        await trial.until(lambda: trial.main.started, "main had started")
        trial.observe("custom.returned", await trial.within(1, lambda: trial.main.finished), case=case)
"""


def test_a_wait_outlasts_a_build_that_is_at_work_and_not_one_at_rest(tmp_path):
    lane = write_lane(tmp_path, files={"own/test_own.py": PROBES}, version="2.1.358")
    findings = run(lane, "--probes", "own", only="custom").findings("custom.returned")
    assert {finding["case"]: finding["observed"] for finding in findings} == {"busy": True, "idle": False}
