import json
import shutil

import pytest
from stored_runs import contents, store_run

from forkprobe.boundaries import BOUNDARIES
from support import Run, forkprobe, run, write_lane


@pytest.fixture
def lane(tmp_path):
    return write_lane(tmp_path)


def report(*folders, out):
    return Run(forkprobe("report", *folders, "--out", out), out)


@pytest.mark.build
def test_a_real_run_is_judged_the_same_again_without_pytest(tmp_path):
    first = run(write_lane(tmp_path, version="2.1.358"), "--no-baseline", only="wait.main")
    out = tmp_path / "again"
    done = forkprobe("report", first.out, "--out", out, env={"PYTHONPROFILEIMPORTTIME": "1", "PATH": ""})
    assert Run(done, out).lane == first.lane
    assert first.finding("wait.main")["status"] == "pass"
    assert not {"pytest", "aiohttp"} & set(done.stderr.split())


def test_halves_that_are_held_alone_promote_together(tmp_path, lane):
    families = sorted({boundary.family for boundary in BOUNDARIES.values()})
    one = store_run(tmp_path / "one", lane, only=tuple(families[:4]))
    other = store_run(tmp_path / "other", lane, only=tuple(families[4:]))
    assert [forkprobe("report", half).returncode for half in (one, other)] == [1, 1]
    merged = report(one, other, out=tmp_path / "merged")
    assert merged.status == 0
    paths = {path for finding in merged.findings() for path in finding["evidence"]}
    assert len({(merged.out / path).read_text() for path in paths}) == 2


def test_rendering_in_place_changes_only_the_reports(tmp_path, lane):
    out = store_run(store_run(tmp_path / "out", lane), lane)
    before = contents(out)
    (out / "report.json").unlink()
    assert forkprobe("report", out).returncode == 0
    assert contents(out) == before


def test_merging_into_one_of_the_runs_keeps_its_files_and_can_be_repeated(tmp_path, lane):
    one = store_run(tmp_path / "one", lane, write_lane(tmp_path, "second"))
    other = store_run(tmp_path / "other", lane, observed={"wait.main": "background"})
    evidence = {path: data for path, data in contents(one).items() if path.endswith("output.txt")}
    merged = report(one, other, out=one)
    assert "trials disagree" in merged.finding("wait.main")["reason"]
    assert (merged.decision, merged.lanes["second"]["decision"]) == ("hold", "accept-forks")
    assert evidence.items() <= contents(one).items()
    assert report(other, one, out=one).report == merged.report


def test_a_downloaded_run_has_no_hidden_files(tmp_path, lane):
    out = store_run(tmp_path / "out", lane)
    shutil.copytree(out, tmp_path / "artifact", ignore=shutil.ignore_patterns(".*"))
    assert forkprobe("report", tmp_path / "artifact").returncode == 0


def test_a_copy_of_damaged_evidence_stays_held(tmp_path, lane):
    out = store_run(tmp_path / "out", lane)
    (out / "evidence/lane/baseline/all/output.txt").write_text("forged")
    copy = report(out, out=tmp_path / "copy")
    assert "output.txt was altered" in copy.done.stdout
    assert (copy.status, forkprobe("report", copy.out).returncode) == (1, 1)


def test_a_deleted_lane_is_refused(tmp_path, lane):
    out = store_run(tmp_path / "out", lane, write_lane(tmp_path, "second"))
    shutil.rmtree(out / "evidence/second")
    done = forkprobe("report", out)
    assert (done.returncode, "second/run.json is missing" in done.stderr) == (1, True)


def test_a_waiver_is_judged_on_the_day_of_the_report(tmp_path):
    waiver = {"boundary": "wait.main", "observed": "foreground", "reason": "known", "owner": "o@example.com"}
    lane = write_lane(
        tmp_path, expect={"wait.main": "background"}, waivers=[waiver | {"expires": "2020-01-01"}]
    )
    out = store_run(tmp_path / "out", lane)
    (out / "report.json").write_text(json.dumps({"lanes": [{"decision": "accept-forks"}]}))
    assert "expired on 2020-01-01" in report(out, out=out).finding("wait.main")["reason"]


def test_bad_input_leaves_the_output_folder_alone(tmp_path, lane):
    out = store_run(store_run(tmp_path / "out", lane), lane)
    other = store_run(tmp_path / "other", write_lane(tmp_path, consumer="exit-code"))
    copy = shutil.copytree(out, tmp_path / "copy")
    before = contents(out)
    for folders, cause in [
        ([copy, other], "fingerprints differ"),
        ([out / "previous"], "would replace"),
        ([tmp_path / "nowhere"], "holds no finished run"),
    ]:
        done = forkprobe("report", *folders, "--out", out)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert contents(out) == before
