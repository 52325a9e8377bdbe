"""`--shard`, and `forkprobe report` on the shards."""

from datetime import date

import pytest

from forkprobe.engine.plan import Options, make_plan
from forkprobe.engine.shards import narrow
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.lane.load import load_lanes
from forkprobe.output.stored import load_runs
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.runs import Absent, Shard
from support import Run, forkprobe, write_lane

pytestmark = pytest.mark.xdist_group("shards")

PROBES = """
from forkprobe import probe

@probe("custom.owed")
async def test_owed(trial):
    trial.observe("custom.owed", True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    write_lane(folder, files={"ours/test_ours.py": PROBES}, version="2.1.358")
    common = ["lane.yaml", "--only", "custom,config.mode,depth", "--probes", "ours", "--uncontained"]
    for out, flags in {"whole": [], "1": ["--shard", "1/2"], "2": ["--shard", "2/2"]}.items():
        done = forkprobe("run", *common, "--jobs", 2 if out == "2" else 1, "--out", out, *flags, cwd=folder)
        assert done.returncode == 1, done.stderr
    return folder


def merged(folder, out, *shards):
    return Run(forkprobe("report", *shards, "--out", out, cwd=folder), out)


@pytest.mark.parametrize("shards", ["12", "21"])
@pytest.mark.build
def test_merged_shards_give_the_findings_of_one_run(folder, tmp_path, shards):
    whole, together = merged(folder, tmp_path / "a", "whole"), merged(folder, tmp_path / "b", *shards)
    assert together.finding("custom.owed")["status"] == "pass"
    assert together.findings() == whole.findings()
    assert together.lane["reasons"] == whole.lane["reasons"]


@pytest.mark.build
def test_each_trial_is_in_one_shard(folder):
    whole, one, two = ([t.probe for t in load_runs(folder / out)[0].trials] for out in ("whole", "1", "2"))
    assert sorted(one + two) == whole
    assert len(one) - len(two) in (0, 1)


@pytest.mark.build
def test_a_missing_shard_is_named_even_for_a_custom_probe(folder, tmp_path):
    has_it = any("custom" in trial.probe for trial in load_runs(folder / "1")[0].trials)
    given, missing = "21" if has_it else "12"
    alone = merged(folder, tmp_path, given)
    for boundary in ("custom.owed", "harness.shard"):
        found = alone.finding(boundary)
        assert (found["status"], found["reason"]) == ("unknown", f"shard {missing}/2 is missing")


@pytest.mark.build
def test_a_shard_with_only_the_baselines_trials_is_missed_too(folder):
    absent = Absent(shard=Shard(number=3, of=3), role="baseline", probe="p", boundaries=["config.mode"])
    run = load_runs(folder / "whole")[0].model_copy(update={"absent": [absent]})
    assert "harness.shard unknown: shard 3/3 is missing" in judge_lane(run, date.today()).reasons


@pytest.mark.build
def test_a_lane_with_no_trial_in_the_shard_is_held(folder, tmp_path):
    flags = ["--only", "config.mode", "--shard", "50/50", "--jobs", 1, "--out", tmp_path]
    alone = Run(forkprobe("run", folder / "lane.yaml", *flags), tmp_path)
    assert load_runs(tmp_path)[0].trials == []
    assert (alone.status, alone.decision) == (1, "hold")
    assert "1/50" in alone.finding("config.mode")["reason"]
    assert "This is shard 50/50 alone" in alone.done.stderr


@pytest.mark.build
def test_the_split_does_not_depend_on_where_the_lanes_are_or_on_their_order(tmp_path):
    def split(place, stems):
        lanes = load_lanes([write_lane(tmp_path / place, stem, version="2.1.358") for stem in stems])
        with new_snapshot() as snapshot:
            plan = narrow(make_plan(lanes, Options(), snapshot=snapshot), Shard(number=1, of=3))
        return {run.name: run.absent for run in plan.runs}

    here = split("here", "ab")
    assert {str(absent.shard) for absent in here["a"]} == {"2/3", "3/3"}
    assert split("there", "ba") == here


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", ""])
def test_a_shard_that_cannot_be_is_bad_input(tmp_path, shard):
    done = forkprobe("run", write_lane(tmp_path), "--shard", shard, cwd=tmp_path)
    assert done.returncode == 2
    assert "--shard: expected K/N" in done.stderr
