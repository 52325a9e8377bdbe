"""`--repeat`: a value that differs between repeats is unknown."""

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build

PROBES = """
from forkprobe import probe

@probe("custom.session")
async def test_session(trial):
    async def lead(main):
        pass

    await trial.play(lead)
    trial.observe("custom.session", trial.main.requests[0].session_id)
"""


def test_only_what_differs_between_repeats_is_unknown(tmp_path):
    lane = write_lane(tmp_path, files={"own/test_own.py": PROBES}, version="2.1.358")
    result = run(lane, "--probes", "own", "--repeat", 2, only="custom,depth,wait.main")
    session, depth = result.finding("custom.session"), result.finding("depth.limit")
    assert (session["status"], depth["status"]) == ("unknown", "pass")
    assert "trials disagree" in session["reason"]
    assert len([path for path in depth["evidence"] if path.endswith("requests.jsonl")]) == 2
    assert "--repeat 2" in " ".join(result.lane["rerun"])
