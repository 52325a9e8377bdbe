"""A run says why it probes a lane that the cache might have had."""

from datetime import date, timedelta

import pytest

from forkprobe.engine import results
from forkprobe.engine.plan import Options, make_plan
from forkprobe.engine.reuse import ResultCache
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.evidence.observation import TrialResult
from forkprobe.lane.load import load_lane
from forkprobe.output.scratch import scratch_store
from support import write_lane

FILES = {"claude": '#!/bin/sh\necho "2.1.358 (Claude Code)"\n', "project/.claude/settings.json": {}}


@pytest.fixture
def misses(tmp_path, monkeypatch):
    """Writes the lane, and gives the reason for its miss. Then it fills the cache, as a run would."""
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))

    def probe(files=None, options=None, **changes):
        lane = write_lane(tmp_path / "lane", files=FILES | (files or {}), version="./claude", **changes)
        with new_snapshot() as snapshot, scratch_store() as store:
            plan = make_plan([load_lane(lane)], Options(baseline=False, **options or {}), snapshot=snapshot)
            cache = ResultCache(plan, store)
            lines = cache.miss_lines()
            cache.save([TrialResult(lane="lane", role="candidate", probe="p", boundaries=[])])
        return "\n".join(lines).removeprefix("Not cached for lane (candidate): ")

    return probe


def test_a_first_run_has_no_results_and_a_second_misses_nothing(misses):
    assert misses().endswith("has no results of it")
    assert misses() == ""


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"trusted": False}, "the lane's `trusted`"),
        ({"files": {"project/.claude/settings.json": {"model": "x"}}}, ".claude/settings.json"),
        ({"files": {"claude": '#!/bin/sh\necho "2.1.359 (Claude Code)"\n'}}, "the build"),
        ({"options": {"repeat": 2}}, "forkprobe, its probes, the containment, `--repeat` or `--patience`"),
    ],
)
def test_what_changed_is_named(misses, changes, named):
    misses()
    assert misses(**changes) == f"changed since its last run: {named}"


def test_an_entry_that_is_gone_old_or_unread_is_told_apart(misses):
    misses()
    assert misses(options={"only": ("wait",)}) == "Not cached: a run with --only reuses nothing"
    (entry,) = results.entry_path("").parent.iterdir()
    entry.unlink()
    assert misses() == "its results were removed from the cache"
    index = results.load(entry.stem).index
    results.save(index.model_copy(update={"probed_on": date.today() - timedelta(days=99)}), entry.parent)
    assert "more than 14 days old" in misses()
