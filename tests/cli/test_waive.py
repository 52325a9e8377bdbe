import pytest
from stored_runs import store_run

from forkprobe.lane.load import load_lane
from support import forkprobe, run, write_lane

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
    ("keys", "changes", "flags", "message"),
    [
        ({"owner": None}, {}, TERMS, "pass --owner"),
        ({}, {"baseline": None}, TERMS, "has no baseline"),
        ({}, {}, ["--reason", "r", "--expires", "2020-01-01"], "has passed"),
        ({}, {}, ["--reason", " ", "--expires", "2999-01-01"], "say why"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, keys, changes, flags, message):
    lane = write_lane(tmp_path, **keys)
    before = lane.read_text()
    done = waive(lane, store_run(tmp_path / "out", lane, observed=STANDING, **changes), *flags)
    assert (done.returncode, lane.read_text()) == (2, before)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("changes", "status"), [({}, 0), ({"baseline": None}, 1), ({"only": ("config",)}, 1)]
)
def test_a_standing_risk_holds_the_lane_and_is_no_regression(tmp_path, changes, status):
    out = store_run(tmp_path / "out", write_lane(tmp_path), observed=STANDING, **changes)
    done = forkprobe("report", out, "--fail-on", "regression")
    assert (done.returncode, "lane: hold" in done.stdout) == (status, True)
    for text in (done.stdout, (out / "report.md").read_text(), (out / "report.html").read_text()):
        assert ("The upgrade breaks nothing." in text) == (status == 0)


@pytest.mark.build
def test_a_regression_leads_the_summary_and_is_not_waived(tmp_path):
    delegation = {"forks": "forbid", "types": ["general-purpose"], "max_depth": 1}
    lane = write_lane(tmp_path, version="2.1.301", env=None, delegation=delegation)
    result = run(lane, "--candidate", "2.1.358", "--fail-on", "regression", only="context.fork,depth")
    assert (result.status, result.lane["comparison"]) == (1, "regressed")
    lines = [line.split(" fails")[0].strip() for line in result.done.stdout.splitlines()[1:5]]
    assert lines == [
        "The upgrade breaks this lane.",
        "context.fork",
        "Standing risks, as on the baseline:",
        "depth.limit",
    ]
    assert "still held by: context.fork fails" in waive(lane, result.out, *TERMS).stdout
    assert [(w.boundary, w.observed) for w in load_lane(lane).lane.waivers] == [("depth.limit", 3)]
