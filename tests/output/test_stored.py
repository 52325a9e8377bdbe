import json
import shutil
from datetime import date

import pytest
from stored_runs import BASELINE, CANDIDATE, store_run

from forkprobe.errors import InputError, Refusal
from forkprobe.output.store import INDEX, open_output
from forkprobe.output.stored import gather_into, load_runs, merge_runs, read_runs
from forkprobe.verdict.decide import judge
from forkprobe.verdict.runs import RemedyRun
from support import write_lane

RUN = "evidence/lane/run.json"
DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_text(""),
    "cut": lambda path: path.write_text(path.read_text()[:20]),
    "altered": lambda path: path.write_text(path.read_text().replace("foreground", "background")),
}


@pytest.fixture
def lane(tmp_path):
    return write_lane(tmp_path)


@pytest.fixture
def out(tmp_path, lane):
    folder = store_run(tmp_path / "out", lane, write_lane(tmp_path, "second"))
    assert judge(load_runs(folder), date.today()).exit_status == 0
    return folder


@pytest.mark.parametrize("role", ["baseline", "candidate"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_evidence_holds_its_lane_alone(out, role, damage):
    path = f"evidence/lane/{role}/all/output.txt"
    DAMAGE[damage](out / path)
    damaged, other = judge(load_runs(out), date.today()).lanes
    assert (damaged.decision, other.decision) == ("hold", "accept-forks")
    assert path in damaged.reasons[0]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_refused(out, damage):
    DAMAGE[damage](out / RUN)
    with pytest.raises(Refusal, match=RUN):
        load_runs(out)


@pytest.mark.parametrize("damage", ["deleted", "emptied", "cut"])
def test_a_damaged_index_is_refused(out, damage):
    DAMAGE[damage](out / INDEX)
    with pytest.raises(Refusal, match=INDEX):
        load_runs(out)


def test_a_record_from_another_run_is_refused(tmp_path, out, lane):
    other = store_run(tmp_path / "other", lane, observed={"wait.main": "background"})
    shutil.copytree(other / "evidence/lane", out / "evidence/lane", dirs_exist_ok=True)
    with pytest.raises(Refusal, match="seal is broken"):
        load_runs(out)


def test_runs_unpacked_over_one_another_are_refused(tmp_path, out, lane):
    shutil.copytree(store_run(tmp_path / "other", lane), out, dirs_exist_ok=True)
    with pytest.raises(Refusal, match="its own folder"):
        load_runs(out)


def test_a_run_that_ended_between_two_lanes_is_refused(tmp_path, out):
    first, second = load_runs(out)
    with open_output(tmp_path / "cut") as store:
        store.add_trial(second.trials[0], {})
        store.add_run(first.model_copy(update={"trials": []}))
    with pytest.raises(Refusal, match="incomplete"):
        load_runs(store.folder)


@pytest.mark.parametrize("name", [RUN, INDEX])
def test_a_newer_schema_asks_for_an_upgrade(out, name):
    (out / name).write_text(json.dumps({"schema": 2}))
    with pytest.raises(InputError, match=r"schema 2.*upgrade"):
        load_runs(out)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"candidate": BASELINE}, "candidate builds differ"),
        ({"candidate": CANDIDATE.model_copy(update={"sdk_version": "0.2.1"})}, "with SDK 0.2.1"),
        ({"baseline": None}, "baseline builds differ"),
        ({"fingerprint": "sha256:0"}, "fingerprints differ"),
    ],
)
def test_runs_of_different_things_do_not_merge(out, change, cause):
    run = load_runs(out)[0]
    with pytest.raises(InputError, match=cause):
        merge_runs([run, run.model_copy(update=change)])


def test_a_merge_covers_what_either_did_with_the_weaker_containment(out):
    whole = load_runs(out)[0]
    waits = whole.model_copy(update={"only": ("wait",)})
    depths = whole.model_copy(update={"only": ("depth",), "containment": "none"})
    (both,) = merge_runs([waits, depths])
    assert (both.only, both.containment) == (("wait", "depth"), "none")
    assert merge_runs([waits, whole]) == [whole]


def test_remedies_travel_with_their_evidence(tmp_path, out):
    run = load_runs(out)[0]
    with open_output(tmp_path / "tried") as store:
        trial = store.add_trial(run.trials[1], {"output.txt": b"patched"})
        remedy = RemedyRun(
            name="x",
            description="",
            patch={},
            diff="",
            patch_file=store.add_file("lane", "x.patch", b"diff"),
            run=run.model_copy(update={"trials": [trial]}),
        )
        store.add_run(run.model_copy(update={"trials": [], "remedies": [remedy]}))
    with open_output(tmp_path / "merged") as merged:
        gather_into(merged, [*read_runs(out), *read_runs(store.folder), *read_runs(store.folder)])
    (copy,) = load_runs(merged.folder)[0].remedies
    assert [(merged.folder / path).read_bytes() for path in copy.evidence] == [b"patched", b"diff"]
    (merged.folder / copy.patch_file).write_text("another")
    assert judge(load_runs(merged.folder), date.today()).lanes[0].decision == "hold"
