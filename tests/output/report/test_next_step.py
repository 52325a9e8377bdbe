"""Each next step is pasted into a shell, in a folder whose names a shell would act on."""

import json
import os
import shlex
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from made_up_reports import next_command
from stored_runs import store_run

from forkprobe.lane.load import load_lane
from forkprobe.output.report.write import write_reports
from forkprobe.output.stored import read_runs
from forkprobe.remedies.controls import Control
from forkprobe.remedies.patches import make_patch
from forkprobe.verdict.decide import judge
from forkprobe.verdict.findings import Remedy
from support import SHALLOW, write_files, write_lane

AWKWARD = "it's  $(touch ran) `touch ran`; é!"
OUT = Path(f"out {AWKWARD}")
STANDING = {"completion.failure": "accepted"}


@pytest.fixture
def paste(tmp_path, monkeypatch):
    """Runs the next step of the report in `OUT`. A `forkprobe run` in it is cut down to the inventory."""
    quick = '[ "$1" = run ] && set -- "$@" --only inventory --no-baseline --jobs 1 --uncontained'
    program = f'#!/bin/sh\n{quick}\nexec {shlex.quote(sys.executable)} -m forkprobe "$@"\n'
    write_files(tmp_path, {"bin/forkprobe": program, "work/.keep": ""})
    monkeypatch.chdir(tmp_path / "work")

    def pasted(**env):
        env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"} | env
        line = next_command(OUT / "report.html")
        done = subprocess.run(["sh"], input=line, env=env, capture_output=True, text=True, check=False)
        assert not Path("ran").exists()
        return done

    return pasted


def probed_lane(folder):
    return json.loads((folder / "report.json").read_text())["lanes"][0]["lane"]


@pytest.mark.needs("ssh-keygen")
def test_signing(paste, tmp_path):
    (tmp_path / ".ssh").mkdir()
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / ".ssh/id_ed25519"], check=True)
    store_run(OUT, write_lane(Path(AWKWARD)))
    done = paste(HOME=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "lane: signed" in done.stdout
    assert str(tmp_path) not in next_command(OUT / "report.html")


@pytest.mark.build
def test_waiving_one_of_two_lanes_leaves_the_run_that_the_other_is_signed_from(paste):
    lanes = [write_lane(Path(AWKWARD), stem, **SHALLOW) for stem in ("one", "two")]
    store_run(OUT, *lanes, observed=STANDING)
    done = paste()
    assert "one: added 1 waiver" in done.stdout, done.stderr
    (waiver,) = probed_lane(Path(f"{OUT}-one"))["waivers"]
    assert (waiver["boundary"], waiver["reason"]) == ("completion.failure", "Already so on 2.1.302")
    assert [stored.run.name for stored in read_runs(OUT)] == ["one", "two"]


@pytest.mark.build
@pytest.mark.needs("git")
@pytest.mark.parametrize("folder", ["{}", "../{}"])
def test_patching(paste, folder):
    lane = write_lane(Path(folder.format(AWKWARD)), **SHALLOW)
    store_run(OUT, lane, observed=STANDING)
    patch = make_patch(load_lane(lane), Control("quiet", "", env={"QUIET": "1"}), is_upgrade=False)
    (OUT / "lane.patch").write_text(patch.diff)
    remedy = Remedy(name="quiet", patch={}, diff=patch.diff, patch_file="lane.patch", decision="accept-forks")
    report = judge([stored.run for stored in read_runs(OUT)], date.today())
    lanes = [report.lanes[0].model_copy(update={"remedies": [remedy]})]
    write_reports(report.model_copy(update={"lanes": lanes}), OUT)
    done = paste()
    assert probed_lane(OUT)["env"].get("QUIET") == "1", done.stderr
