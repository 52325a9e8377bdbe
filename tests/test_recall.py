"""The benchmarks of recall and of false alarms run what was fixed beforehand, and can fail."""

import random
import runpy

import pytest
import yaml

from forkprobe.lane.load import load_lane
from support import ROOT, SOUND

RECALL = runpy.run_path(str(ROOT / "benchmarks/recall.py"))
SAMPLE = yaml.safe_load((ROOT / "benchmarks/recall/sample.yaml").read_text())
CASES = RECALL["load_cases"]()
LONG = RECALL["Case"]("long", "2.1.214/4", "2.1.212", ["permission.unruled"], about="long", net="denials")
CHANGE = {
    "boundary": "permission.unruled",
    "worker": None,
    "case": "long command",
    "baseline": "blocked",
    "candidate": "ran",
}


def report(*changes, differences=None):
    return {"baseline": {"version": "2.1.214"}, "changes": changes, "differences": differences}


def test_the_cases_are_what_the_seed_draws():
    pool = [f"{release}/{position}" for release, mine in SAMPLE["pool"].items() for position in mine]
    drawn = sorted(random.Random(SAMPLE["seed"]).sample(pool, 30), key=pool.index)
    assert drawn == list(SAMPLE["drawn"]) == [case.entry for case in CASES]


def test_each_lane_loads_and_one_of_its_builds_is_the_entrys_release():
    for case in CASES:
        builds = {load_lane(case.lane).lane.version, case.candidate}
        assert len(builds) == 2
        assert max(builds) == case.entry.partition("/")[0]


def test_a_change_of_the_expected_boundary_is_caught():
    assert "caught  permission.unruled [long command]: blocked -> ran" in RECALL["row"](LONG, report(CHANGE))


@pytest.mark.parametrize(
    "other", [{"boundary": "permission.denied"}, {"case": "redirect"}, {"baseline": None}]
)
def test_another_change_is_a_miss(other):
    assert RECALL["row"](LONG, report(CHANGE | other)).endswith("MISSED")


def test_the_net_alone_is_a_miss():
    differences = [{"subject": "result", "removed": ["denials"], "added": []}]
    assert RECALL["row"](LONG, report(differences=differences)).endswith("MISSED  only in the net")


def test_the_quiet_pairs_are_ten_and_have_no_entry_of_the_pool():
    pairs = yaml.safe_load((ROOT / "benchmarks/quiet/pairs.yaml").read_text())["pairs"]
    assert len({newer for older, newer in pairs if older < newer} - SAMPLE["pool"].keys()) == 10
    lane = yaml.safe_load((ROOT / "benchmarks/quiet/lane.yaml").read_text())
    assert lane == {key: value for key, value in SOUND.items() if key not in ("version", "project")}


@pytest.mark.parametrize(
    ("comparison", "status", "trend"), [("regressed", "fail", "regressed"), ("unknown", "unknown", None)]
)
def test_a_pair_that_is_not_quiet_is_shown_with_its_cause(monkeypatch, capsys, comparison, status, trend):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    compare_pair = runpy.run_path(str(ROOT / "benchmarks/quiet.py"))["compare_pair"]
    finding = CHANGE | {"status": status, "trend": trend, "reason": "the cause"}
    side = {"version": "2.1.212", "findings": [finding]}
    made_up = report() | {"comparison": comparison, "baseline": side | {"findings": []}, "candidate": side}
    monkeypatch.setitem(compare_pair.__globals__, "run", lambda *arguments: made_up)
    assert not compare_pair("2.1.214", "2.1.212", ROOT)
    assert "the cause" in capsys.readouterr().out
