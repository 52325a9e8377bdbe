"""`pytest probes --lane ...`."""

import json

import pytest
from stored_runs import contents, store_run

from forkprobe.builds.cache import cache_folder
from support import ROOT, write_lane

PROBES = ROOT / "probes"


@pytest.fixture(autouse=True)
def _same_cache():
    """pytester moves HOME, and with it the cache, so each test would fetch its build again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORKPROBE_CACHE", str(cache_folder()))
        yield


def test_it_is_inert_where_no_lane_is_named(pytester):
    pytester.makepyfile("import sys\ndef test_it(): assert 'forkprobe.engine' not in sys.modules")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert not (pytester.path / "reports").exists()


def test_probes_need_a_lane(pytester):
    assert "probes need a lane" in pytester.runpytest_subprocess(PROBES, "-pno:cacheprovider").stderr.str()


def test_a_bad_lane_exits_2(pytester):
    result = pytester.runpytest_subprocess(PROBES, f"--lane={write_lane(pytester.path, surface='web')}")
    assert result.ret == 2
    assert "lane.yaml:2: surface" in result.stderr.str()


@pytest.mark.build
def test_fail_and_unknown_are_failures(pytester):
    lane = write_lane(pytester.path, env=None, owner=None)
    flags = [
        "--candidate=2.1.358",
        "--forkprobe-no-baseline",
        "--forkprobe-only=depth",
        "-pno:cacheprovider",
        "-n2",
    ]
    result = pytester.runpytest_subprocess(PROBES, f"--lane={lane}", *flags)
    result.assert_outcomes(failed=2)
    assert "fail: depth.limit: depth 3 starts" in result.stdout.str()
    assert "unknown: inventory.owner" in result.stdout.str()


@pytest.mark.build
def test_deselected_probes_hold_the_lane_although_every_test_passes(pytester):
    lane = write_lane(pytester.path, version="2.1.358")
    result = pytester.runpytest_subprocess(PROBES, f"--lane={lane}", "-k", "test_limit", "-pno:cacheprovider")
    assert (result.parseoutcomes()["passed"], result.ret) == (1, 1)
    (held,) = json.loads((pytester.path / "reports/latest/report.json").read_text())["lanes"]
    assert held["decision"] == "hold"


@pytest.mark.build
@pytest.mark.parametrize("flag", ["--collect-only", "--help"])
def test_a_pytest_that_runs_no_test_leaves_the_last_report_alone(pytester, flag):
    lane = write_lane(pytester.path, version="2.1.358")
    out = store_run(pytester.path / "reports/latest", lane)
    before = contents(out)
    result = pytester.runpytest_subprocess(PROBES, f"--lane={lane}", flag, "-pno:cacheprovider")
    assert (result.ret, contents(out)) == (0, before)
    assert ("test_limit[lane/candidate]" in result.stdout.str()) == (flag == "--collect-only")
