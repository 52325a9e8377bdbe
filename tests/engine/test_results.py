"""The result cache keeps only what is whole, recent and settled."""

import os
import random
from datetime import date, timedelta

import pytest

from forkprobe.engine import results
from forkprobe.engine.keys import Keys
from forkprobe.engine.plan import LOST, Options, make_plan
from forkprobe.engine.run import run_plan
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.evidence.observation import Observation, TrialResult
from forkprobe.lane.load import load_lane
from forkprobe.output.scratch import scratch_store
from support import own_cache, write_files, write_lane


@pytest.fixture(scope="module")
def own_results(tmp_path_factory):
    return own_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _own_cache(own_results, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", own_results["FORKPROBE_CACHE"])
    for entry in results.entry_path("").parent.glob("*"):
        entry.unlink()


def trial(probe="wait", boundary="wait.main", problem=None, **seen):
    observation = Observation(
        boundary=boundary, worker="general-purpose", **seen or {"observed": "background"}
    )
    return TrialResult(
        lane="lane",
        role="candidate",
        probe=probe,
        boundaries=[boundary],
        observations=[observation],
        problem=problem,
    )


def save(folder, key, probed_on=None):
    (folder / "output.txt").write_bytes(random.Random(0).randbytes(1000))
    trials = [trial().model_copy(update={"evidence": ["output.txt"]})]
    index = results.Index(key=key, probed_on=probed_on or date.today(), is_complete=True, trials=trials)
    results.save(index, folder)
    return results.entry_path(key)


def test_a_damaged_entry_is_a_miss(tmp_path):
    path = save(tmp_path, "a")
    whole, entry = path.read_bytes(), results.load("a")
    assert entry.files == {"output.txt": (tmp_path / "output.txt").read_bytes()}
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        assert results.load("a") is None
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert results.load("a") in (None, entry)


def test_an_old_or_misplaced_entry_is_a_miss(tmp_path):
    save(tmp_path, "old", date.today() - results.MAX_AGE - timedelta(days=1))
    save(tmp_path, "a").rename(results.entry_path("b"))
    assert (results.load("old"), results.load("b")) == (None, None)


def test_the_least_recently_used_entry_makes_room(tmp_path, monkeypatch):
    for key in "ab":
        stat = save(tmp_path, key).stat()
        os.utime(results.entry_path(key), (0, stat.st_mtime - 60))
    monkeypatch.setattr(results, "MAX_BYTES", 2.5 * stat.st_size)
    results.load("a")
    save(tmp_path, "c")
    assert [key for key in "abc" if results.load(key)] == ["a", "c"]


@pytest.fixture
def obtain(tmp_path, monkeypatch):
    """Runs a plan whose probing gives these trials. Returns the trials that were cached."""

    def cached(trials, meanwhile=lambda: None, **options):
        def execute(*_):
            meanwhile()
            return trials

        monkeypatch.setattr("forkprobe.engine.execution.execute", execute)
        source = load_lane(write_lane(tmp_path, version="2.1.358"))
        with new_snapshot() as snapshot, scratch_store() as store:
            plan = make_plan([source], Options(**options), snapshot=snapshot)
            key = Keys(plan.options).of(plan.targets[0])
            run_plan(plan, store)
        entry = results.load(key)
        return entry.index.trials if entry else []

    return cached


@pytest.mark.parametrize(
    "unsettled",
    [
        [trial(problem="it hung")],
        [trial(state="unknown")],
        [trial(observed="background"), trial(observed="foreground")],
        [trial().model_copy(update={"observations": []})],
    ],
    ids=["problem", "unknown", "disagreement", "silence"],
)
@pytest.mark.build
def test_an_unsettled_trial_is_not_cached(obtain, unsettled):
    settled = [
        trial("depth", "depth.limit", observed=2),
        trial("inventory", "inventory.owner", state="unknown"),
    ]
    assert obtain([*settled, *unsettled]) == settled


@pytest.mark.build
def test_nothing_is_cached_beside_a_lost_trial(obtain):
    assert obtain([trial(), trial("lost", LOST, problem="it never reported")]) == []


@pytest.mark.build
def test_results_serve_the_files_that_were_probed_and_not_an_edit_made_meanwhile(obtain, tmp_path):
    assert obtain([trial()], meanwhile=(tmp_path / "project/CLAUDE.md").touch) == [trial()]
    assert obtain([trial(observed="foreground")]) == [trial(observed="foreground")]


@pytest.mark.build
def test_nothing_is_cached_if_a_probe_changed_during_the_run(obtain, tmp_path):
    write_files(tmp_path, {"own/test_own.py": ""})
    assert obtain([trial()], meanwhile=(tmp_path / "own/more.py").touch, probes=[tmp_path / "own"]) == []


@pytest.mark.build
def test_no_cache_makes_no_entry_but_corrects_one(obtain):
    assert obtain([trial()], cache=False) == []
    assert obtain([trial()]) == [trial()]
    assert obtain([trial(observed="foreground")], cache=False) == [trial(observed="foreground")]
