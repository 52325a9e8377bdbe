"""`forkprobe sweep`: its matrix, and its disk budget."""

import json
import subprocess
import sys

import pytest

from forkprobe.builds.resolve import cache_entry, quietly
from forkprobe.errors import HarnessError
from forkprobe.history import budget
from forkprobe.history.matrix import matrix_lines, rows
from forkprobe.history.releases import Release
from forkprobe.verdict.findings import Finding
from support import forkprobe, write_lane


@pytest.mark.build
def test_a_sweep_shows_where_forks_came_and_stays_in_its_budget(tmp_path):
    lane = write_lane(tmp_path, delegation={"forks": "forbid", "max_depth": 1})
    flags = ("--from", "2.1.301", "--to", "2.1.302", "--only", "context.fork", "--disk-budget", "600MB")
    cache = tmp_path / "cache"
    done = forkprobe("sweep", lane, *flags, "--jobs", 1, cwd=tmp_path, env={"FORKPROBE_CACHE": str(cache)})

    assert done.returncode == 0, done.stdout + done.stderr
    for text in (done.stdout, (tmp_path / "reports/sweep/sweep.txt").read_text()):
        header, row, *_ = (line.split() for line in text.splitlines())
        assert (header, row) == (["2.1.301", "2.1.302"], ["context.fork", "A", "B*"])
        assert "context.fork A: unavailable" in text
    stored = json.loads((tmp_path / "reports/sweep/sweep.json").read_text())
    assert stored["releases"][1]["findings"][0]["observed"] == "inherits-history"
    (left,) = cache.glob("builds/*/claude")
    assert left.parent.name.endswith("2.1.302")
    left.unlink()


@pytest.mark.parametrize("size", ["100MB", "2", "plenty", "-1GB"])
def test_a_budget_that_holds_no_build_is_bad_input(tmp_path, size):
    ends = ("--from", "2.1.301", "--to", "2.1.302")
    done = forkprobe("sweep", write_lane(tmp_path), *ends, f"--disk-budget={size}")
    assert done.returncode == 2
    assert "at least 600MB" in done.stderr


def test_unknown_and_missing_releases_never_look_like_values():
    def release(version, **finding):
        return Release(version, [Finding(boundary="wait.main", **finding)])

    same = {"status": "pass", "observed": "background"}
    releases = [
        release("1", **same),
        release("2", status="unknown", reason="it hung"),
        Release("3", problem="it is gone"),
        release("4", **same),
    ]
    assert rows(releases)[0].cells == ["A", "?", "-", "A"]
    lines = list(matrix_lines(releases, width=15))
    assert {"3 was not probed: it is gone", "2: wait.main unknown: it hung"} <= set(lines)
    assert [line.split() for line in lines[3:5]] == [["3", "4"], ["wait.main", "-", "A"]]


@pytest.fixture
def room_for_one(tmp_path, monkeypatch):
    """A budget whose downloads are sparse files."""

    def download(version, busy):
        with busy("Fetching"):
            cache_entry(version).mkdir()
            with (cache_entry(version) / "claude").open("wb") as file:
                file.truncate(300_000_000)

    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path))
    monkeypatch.setattr(budget, "resolve_build", download)
    return budget.Budget(budget.parse_budget("600MB"), quietly)


def test_a_build_that_was_there_before_stays(room_for_one):
    cache_entry("1.0.1").mkdir(parents=True)
    versions = ["1.0.1", "1.0.2", "1.0.3"]
    for version in versions:
        room_for_one.fetch(version)
    assert [cache_entry(version).is_dir() for version in versions] == [True, False, True]


def test_a_build_stays_while_another_run_uses_it(room_for_one):
    room_for_one.fetch("1.0.1")
    script = "from forkprobe.builds.leases import lease; lease('1.0.1'); print(flush=True); open(0).read()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(HarnessError, match=r"another run uses 1\.0\.1"):
            room_for_one.fetch("1.0.2")
        assert cache_entry("1.0.1").is_dir()
    room_for_one.fetch("1.0.2")
    assert not cache_entry("1.0.1").exists()
