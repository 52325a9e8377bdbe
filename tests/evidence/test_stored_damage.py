"""Removing, cutting or corrupting what a run stored never turns a hold into a promotion."""

import json
import shutil
from datetime import date

import pytest
from damage import damaged, dumps, seeded
from stored_runs import contents, store_run

from forkprobe.errors import InputError, Refusal
from forkprobe.output.store import EVIDENCE, INDEX, open_output
from forkprobe.output.stored import gather_into, load_runs, read_runs
from forkprobe.verdict.decide import judge
from support import write_lane

HOLDS = {
    "a failure": {"observed": {"config.settings": "dropped"}},
    "a pin": {"observed": {"wait.main": "background"}},
    "boundaries left out": {"only": ("wait",)},
}


def remove(path, rng):
    path.unlink()


def remove_folder(path, rng):
    shutil.rmtree(rng.choice([folder for folder in path.parents if EVIDENCE in folder.parts]))


def cut(path, rng):
    data = path.read_bytes()
    path.write_bytes(data[: rng.randint(0, len(data))])


def overwrite(path, rng):
    data = path.read_bytes()
    at = rng.randint(0, len(data))
    path.write_bytes(data[:at] + rng.randbytes(rng.randint(0, 2)) + data[at + rng.randint(0, 9) :])


def swap(path, rng):
    evidence = next(folder for folder in path.parents if folder.name == EVIDENCE)
    path.write_bytes(rng.choice(files_in(evidence)).read_bytes())


def restructure(path, rng):
    try:
        path.write_bytes(dumps(damaged(json.loads(path.read_bytes()), rng)))
    except (ValueError, RecursionError):
        cut(path, rng)


def files_in(folder):
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def exit_status(read):
    try:
        return judge(read(), date.today()).exit_status
    except (Refusal, InputError) as error:
        return error.exit_status


def merged(folder, out):
    """As `forkprobe report --out` stores it."""
    runs = read_runs(folder)
    with open_output(out) as store:
        gather_into(store, runs)
    return load_runs(out)


@pytest.fixture
def lanes(tmp_path):
    return write_lane(tmp_path, "held", expect={"wait.main": "foreground"}), write_lane(tmp_path, "sound")


@pytest.mark.parametrize("cause", HOLDS)
def test_no_damage_promotes_a_held_run(tmp_path, lanes, cause):
    out = store_run(tmp_path / "out", *lanes, **HOLDS[cause])
    whole = contents(out / EVIDENCE)
    assert exit_status(lambda: load_runs(out)) == 1
    for rng in seeded(cause, 40):
        for _ in range(rng.randint(1, 3)):
            if files := files_in(out / EVIDENCE):
                records = [path for path in files if path.suffix == ".json"] or files
                harm = rng.choice([remove, remove_folder, cut, overwrite, swap, restructure, restructure])
                harm(rng.choice(records if harm is restructure else files), rng)
        assert exit_status(lambda: load_runs(out)) in (1, 2)
        assert exit_status(lambda: merged(out, tmp_path / "merged")) in (1, 2)
        for name, data in whole.items():
            (out / EVIDENCE / name).parent.mkdir(parents=True, exist_ok=True)
            (out / EVIDENCE / name).write_bytes(data)


def test_a_held_lane_cannot_be_dropped_from_a_run(tmp_path, lanes):
    out = store_run(tmp_path / "out", *lanes, **HOLDS["a pin"])
    index = json.loads((out / INDEX).read_text())
    del index["lanes"]["held"]
    (out / INDEX).write_text(json.dumps(index))
    shutil.rmtree(out / EVIDENCE / "held")
    with pytest.raises(Refusal, match=INDEX):
        load_runs(out)


def test_an_index_that_was_stored_without_a_seal_still_opens(tmp_path, lanes):
    out = store_run(tmp_path / "out", *lanes)
    (out / INDEX).write_text(
        json.dumps({"schema": 1, "lanes": json.loads((out / INDEX).read_text())["lanes"]})
    )
    assert exit_status(lambda: load_runs(out)) == 0
