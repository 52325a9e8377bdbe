import os
import subprocess
import sys

import pytest

from forkprobe.builds.cache import fill_once
from support import forkprobe

USER = """
import sys, pathlib
from forkprobe.builds.cache import fill_once
fill_once(pathlib.Path(sys.argv[1]), print)
print(flush=True)
open(0).read()
"""


def fill(folder):
    with (folder / "claude").open("wb") as file:
        file.truncate(300_000_000)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Three entries of 300 MB, used in the order of their names and made in the other."""
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path))
    for age, name in enumerate(["builds/c", "sdks/b", "builds/a"]):
        (tmp_path / name).mkdir(parents=True)
        fill(tmp_path / name)
        (tmp_path / f"{name}.use").touch()
        os.utime(tmp_path / f"{name}.use", (0, 1_000_000 - age))
    return tmp_path


def left(cache):
    return sorted(path.name for path in cache.glob("*/*/"))


def test_the_command_lists_entries_by_last_use_and_removes_nothing(cache):
    *rows, total = forkprobe("cache", env={"FORKPROBE_CACHE_LIMIT": "1MB"}).stdout.splitlines()
    assert [row.split()[:2] for row in rows] == [["builds/a", "300"], ["sdks/b", "300"], ["builds/c", "300"]]
    assert total.startswith("900 MB")
    assert left(cache) == ["a", "b", "c"]


def test_pruning_removes_the_least_recently_used(cache):
    assert forkprobe("cache", "--prune", "--limit", "0.4GB").stdout.count("removed") == 2
    assert left(cache) == ["c"]


def test_an_entry_that_another_run_uses_stays(cache):
    command = [sys.executable, "-c", USER, cache / "builds/a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert "in use" in forkprobe("cache", "--prune", "--limit", "0").stdout
    assert left(cache) == ["a"]


def test_a_new_entry_makes_room_and_spares_what_this_run_uses(cache, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE_LIMIT", "1GB")
    fill_once(cache / "builds/a", fill)
    fill_once(cache / "builds/d", fill)
    assert left(cache) == ["a", "c", "d"]
    monkeypatch.setenv("FORKPROBE_CACHE_LIMIT", "0")
    fill_once(cache / "builds/e", fill)
    assert left(cache) == ["a", "d", "e"]


@pytest.mark.parametrize(
    "flags", [["--prune", "--limit", "lots"], ["--prune", "--limit=-1"], ["--limit", "0"]]
)
def test_a_bad_limit_is_an_error_and_removes_nothing(cache, flags):
    done = forkprobe("cache", *flags)
    assert (done.returncode, "--limit" in done.stderr) == (2, True)
    assert left(cache) == ["a", "b", "c"]
