import errno
import os
from pathlib import Path

import pytest
from stored_runs import contents, store_run

from forkprobe.errors import HarnessError, InputError
from forkprobe.output.store import open_output
from forkprobe.output.stored import load_runs
from support import write_files, write_lane


@pytest.mark.parametrize("name", ["report.md", "junit.xml", "evidence/a.txt", "previous/a.txt", "evidence"])
def test_a_name_that_the_user_has_taken_is_refused(tmp_path, name):
    write_files(tmp_path, {name: "mine"})
    with pytest.raises(InputError, match="not written there by forkprobe"), open_output(tmp_path):
        pass
    assert (tmp_path / name).read_text() == "mine"


def test_files_that_the_user_adds_stay_where_they_are(tmp_path):
    lane = write_lane(tmp_path)
    out = store_run(store_run(tmp_path / "out", lane), lane)
    names = ["notes.md", "evidence/notes.md", "evidence/lane/candidate/all/notes.md", "previous/notes.md"]
    write_files(out, dict.fromkeys(names, "mine"))
    for _ in range(3):
        store_run(out, lane)
    assert sorted(path for path, data in contents(out).items() if data == b"mine") == sorted(names)
    assert len(load_runs(out)) == 1


def test_the_last_finished_run_outlives_runs_that_were_cut_short(tmp_path):
    out = store_run(tmp_path / "out", write_lane(tmp_path, "first"))
    store_run(out, write_lane(tmp_path, "second"))
    (finished,) = load_runs(out)
    for _ in range(2):
        with open_output(out) as store:
            store.add_trial(finished.trials[0], {"output.txt": b"unfinished"})
    assert load_runs(out / "previous") == [finished]
    assert not (out / "report.json").exists()
    assert [run.name for run in load_runs(out / "previous/previous")] == ["first"]
    assert list(contents(out).values()).count(b"unfinished") == 1


def test_bad_input_loses_neither_of_the_last_two_runs(tmp_path):
    out = store_run(tmp_path / "out", write_lane(tmp_path, "first"))
    store_run(out, write_lane(tmp_path, "second"))
    before = load_runs(out), load_runs(out / "previous")
    for _ in range(3):
        with pytest.raises(InputError, match="a typo"), open_output(out):
            raise InputError("a typo")
        assert not list(out.glob("report.*"))
        assert (load_runs(out / "previous"), load_runs(out / "previous/previous")) == before
    store_run(out, write_lane(tmp_path, "third"))
    assert load_runs(out / "previous") == before[0]
    assert not (out / "previous/previous").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_output(tmp_path), pytest.raises(HarnessError, match="another run"), open_output(tmp_path):
        pass


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with open_output(tmp_path) as store:
        monkeypatch.setattr(Path, "write_bytes", full)
        with pytest.raises(HarnessError, match=f"could not write to {tmp_path}: No space left"):
            store.add_file("lane", "lane.patch", b"text")
