import pytest
from stored_runs import store_run

from forkprobe.lane.load import load_lane
from support import forkprobe, write_lane

TERMS = ["--reason", "It's #1: {the runner} is torn down", "--expires", "2999-01-31"]
STANDING = {"config.settings": "dropped", "hook.health": "erroring"}
EXPIRED = """\
  - boundary: hook.health  # old
    observed: erroring
    reason: r
    owner: o
    expires: 2020-01-01
"""


def waive(lane, out, *flags):
    return forkprobe("waive", lane, "--run", out, *flags)


@pytest.mark.parametrize(
    ("ending", "newline", "mark"),
    [("", "\n", ""), ("waivers: []  # none yet\n", "\n", ""), (f"waivers:\n{EXPIRED}", "\r\n", "\ufeff")],
    ids=["no-key", "empty-list", "block-crlf-bom"],
)
def test_it_adds_waivers_and_keeps_the_file_as_it_was(tmp_path, ending, newline, mark):
    lane = write_lane(tmp_path)
    before = f"{mark}# Ours.\n{lane.read_text()}{ending}# The end.\n".replace("\n", newline)
    lane.write_bytes(before.encode())
    out = store_run(tmp_path / "out", lane, observed=STANDING)
    done = waive(lane, out, *TERMS)
    assert done.returncode == 0, done.stderr
    assert "added 2 waivers" in done.stdout
    assert "still held" not in done.stdout
    added = load_lane(lane).lane.waivers[-2:]
    assert {w.boundary: w.observed for w in added} == STANDING
    assert {(w.reason, w.owner, str(w.expires)) for w in added} == {
        (TERMS[1], "release@example.com", TERMS[3])
    }
    after = lane.read_bytes().decode()
    assert [line for line in before.splitlines() if line not in after.splitlines()] in ([], [ending.strip()])
    assert after.count("#") == before.count("#") + 2
    assert after.count("\n") == after.count(newline)
    assert "no standing risk is left" in waive(lane, out, *TERMS).stdout
    assert lane.read_bytes().decode() == after


def test_only_narrows_it_and_it_says_what_still_holds_the_lane(tmp_path):
    lane = write_lane(tmp_path)
    done = waive(lane, store_run(tmp_path / "out", lane, observed=STANDING), *TERMS, "--only", "hook")
    assert [waiver.boundary for waiver in load_lane(lane).lane.waivers] == ["hook.health"]
    assert "+waivers:" in done.stdout
    assert "still held by: config.settings fails" in done.stdout


@pytest.mark.parametrize(
    ("keys", "run", "flags", "message"),
    [
        ({"owner": None}, {}, TERMS, "pass --owner"),
        ({}, {"baseline": None}, TERMS, "has no baseline"),
        ({}, {}, ["--reason", "r", "--expires", "2020-01-01"], "has passed"),
        ({}, {}, ["--reason", " ", "--expires", "2999-01-01"], "say why"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, keys, run, flags, message):
    lane = write_lane(tmp_path, **keys)
    before = lane.read_text()
    done = waive(lane, store_run(tmp_path / "out", lane, observed=STANDING, **run), *flags)
    assert (done.returncode, lane.read_text()) == (2, before)
    assert message in done.stderr
