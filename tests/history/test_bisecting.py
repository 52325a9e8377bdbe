"""The search, on made-up observations, and `forkprobe bisect` on published builds."""

import pytest

from forkprobe.builds import registry
from forkprobe.errors import HarnessError, Refusal
from forkprobe.history.bisecting import find_turn
from forkprobe.history.releases import Release, releases_between
from forkprobe.verdict.findings import Finding
from support import SHALLOW, forkprobe, write_lane


def search(history):
    """One character for each release: its value, `?` for unknown, or `-` for a missing build."""
    probed, told = [], []

    def probe(version):
        probed.append(version)
        value = history[int(version)]
        if value == "-":
            return Release(version, problem="it is gone")
        known = {"status": "unknown"} if value == "?" else {"status": "pass", "observed": value}
        return Release(version, [Finding(boundary="wait.main", **known)])

    return find_turn([str(n) for n in range(len(history))], probe, told.append), probed, told


@pytest.mark.parametrize("turn_at", range(1, 17))
def test_it_checks_the_ends_and_then_halves(turn_at):
    turn, probed, _ = search("a" * turn_at + "b" * (17 - turn_at))
    assert list(turn.lines())[-1] == str(turn_at)
    assert probed[:2] == ["0", "16"]
    assert len(probed) == 6


def test_it_steps_round_missing_and_unknown_releases():
    turn, _, told = search("aaa?-abbb")
    assert turn.suspects == ["6"]
    assert "4: skipped: it is gone" in told
    assert any(line.startswith("3: skipped: wait.main is unknown") for line in told)


def test_skipped_releases_at_the_turn_leave_a_range():
    turn, _, _ = search("aa?-bb")
    assert turn.suspects == ["2", "3", "4"]
    assert list(turn.lines())[-1] == "2..4"


def test_it_finds_the_first_of_several_changes():
    turn, _, _ = search("aabbbcccc")
    assert (turn.suspects, turn.changes[0].candidate) == (["2"], "b")


@pytest.mark.parametrize(
    ("history", "error", "message"),
    [("aba", Refusal, "nothing differs"), ("?ab", Refusal, "unknown"), ("ab-", HarnessError, "it is gone")],
)
def test_ends_that_show_no_difference_stop_it(history, error, message):
    with pytest.raises(error, match=message):
        search(history)


def test_a_tag_can_be_either_end(monkeypatch):
    monkeypatch.setattr(registry, "published_versions", lambda: ["1.0.1", "1.0.2", "1.0.3", "1.0.4"])
    monkeypatch.setattr(registry, "tagged_version", {"stable": "1.0.2", "latest": "1.0.4"}.get)
    assert releases_between(("--good", "stable"), ("--bad", "latest")) == ["1.0.2", "1.0.3", "1.0.4"]
    assert releases_between(("--from", "1.0.1"), ("--to", "stable")) == ["1.0.1", "1.0.2"]


@pytest.mark.build
def test_it_finds_the_release_that_brought_forks(tmp_path):
    ends = ("--good", "2.1.294", "--bad", "2.1.305")
    done = forkprobe("bisect", write_lane(tmp_path, **SHALLOW), *ends, "--only", "context.fork", "--jobs", 1)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "2.1.302"
    assert "context.fork fork: unavailable -> inherits-history" in done.stdout


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("2.1.305", "2.1.294", "give the older one first"),
        ("2.1.302", "v2.1.302", "both 2.1.302"),
        ("2.1.302", "bundled", "--bad: `bundled` is not a published release"),
    ],
)
@pytest.mark.build
def test_bad_ends_are_bad_input(tmp_path, good, bad, message):
    done = forkprobe("bisect", write_lane(tmp_path), "--good", good, "--bad", bad)
    assert done.returncode == 2
    assert message in done.stderr
