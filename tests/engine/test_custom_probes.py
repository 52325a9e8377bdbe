"""`--probes`: a team's own probes run beside forkprobe's."""

import pytest

from support import forkprobe, run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("custom-probes")]

# It has the file name and the function name of one of forkprobe's own.
PROBES = """
from forkprobe import probe
from house_words import SILENT

@probe("custom.starts")
async def test_limit(trial):
    async def lead(main):
        pass

    await trial.play(lead)
    trial.observe("custom.starts", trial.main.started)

@probe(SILENT)
async def test_silent(trial):
    pass

@probe("custom.relaunched")
async def test_relaunched(trial):
    is_fresh = not (trial.sandbox.workspace / "left").exists()
    await trial.play()
    (trial.sandbox.workspace / "left").touch()
    trial.wants_relaunch = True
    trial.observe("custom.relaunched", is_fresh and trial.is_relaunch)

def test_stray():
    open("stray-ran", "w").close()
    assert False
"""


@pytest.fixture(scope="module", params=[1, 2], ids=["one-job", "two-jobs"])
def done(tmp_path_factory, request):
    files = {"our probes/test_depth.py": PROBES, "our probes/house_words.py": "SILENT = 'custom.silent'\n"}
    lane = write_lane(tmp_path_factory.mktemp("custom"), files=files, version="2.1.358")
    return run(lane, "--probes", "our probes", "--jobs", request.param, only="custom,depth")


def test_a_custom_boundary_is_reported_beside_its_namesake(done):
    found = done.finding("custom.starts")
    assert (found["status"], found["observed"], found["probe"]) == ("pass", True, "custom.depth.limit")
    assert done.finding("depth.limit")["observed"] == 2
    assert done.lane["rerun"][-2:] == ["--probes", "our probes"]


def test_a_probe_that_reports_nothing_holds_the_lane(done):
    assert done.finding("custom.silent")["status"] == "unknown"


def test_a_probe_that_asks_for_a_relaunch_gets_one_and_only_that_counts(done):
    found = done.finding("custom.relaunched")
    assert (found["status"], found["observed"]) == ("pass", True)


def test_a_test_that_is_no_probe_does_not_run(done):
    assert not (done.out.parent / "stray-ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [("async def test_bare(trial): ...\n", "has no @probe"), ("import no_such_module\n", "no_such_module")],
)
def test_a_probe_that_cannot_run_is_bad_input(tmp_path, text, message):
    lane = write_lane(tmp_path, files={"own/test_own.py": text}, version="2.1.358")
    refused = forkprobe("run", lane, "--probes", "own", "--only", "custom", "--jobs", 1, cwd=tmp_path)
    assert refused.returncode == 2
    assert message in refused.stderr
