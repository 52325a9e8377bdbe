"""Large evidence files are stored once and compressed, come back whole, and stay under the seals."""

import json
import random
import subprocess
from datetime import date

import pytest
from evidence_files import recorded
from stored_runs import contents, store_run

from forkprobe.engine import results
from forkprobe.errors import InputError, Refusal
from forkprobe.lane.fingerprint.parts import digest
from forkprobe.output.store import lock_output, open_output
from forkprobe.output.stored import find_damage, gather_into, load_runs, read_runs
from forkprobe.output.unpacking import Selection
from forkprobe.verdict.decide import judge
from support import forkprobe, write_lane

TOOLS = random.Random(0).randbytes(30_000).hex()
ARCHIVE = "evidence/lane/candidate/recordings-1.tar.xz"
REQUESTS = "evidence/lane/candidate/first/requests.jsonl"


def requests(name):
    return "".join(json.dumps({"tools": TOOLS, "turn": [name, n]}) + "\n" for n in range(10)).encode()


def add(store, run, probe, files):
    return store.add_trial(run.trials[-1].model_copy(update={"probe": probe}), files)


@pytest.fixture
def sound(tmp_path):
    return load_runs(store_run(tmp_path / "plain", write_lane(tmp_path)))[0]


@pytest.fixture
def out(tmp_path, sound):
    """A run that promotes. `second` shared the launch of `first`."""
    launches = {"first": "a", "second": "a", "third": "b"}
    with open_output(tmp_path / "out") as store:
        baseline = store.add_trial(sound.trials[0], {"output.txt": b"short"})
        trials = [
            add(store, sound, probe, {"observations.json": b"[]", "requests.jsonl": requests(launch)})
            for probe, launch in launches.items()
        ]
        store.add_run(sound.model_copy(update={"trials": [baseline, *trials]}))
    assert holding(store.folder) == set()
    return store.folder


def holding(out):
    (lane,) = judge(load_runs(out), date.today()).lanes
    return {finding.boundary for finding in lane.candidate.findings if finding.holds}


def test_what_repeats_is_stored_once(out):
    assert (out / ARCHIVE).stat().st_size < len(TOOLS) < len(requests("a")) / 10
    assert not list(out.rglob("*.jsonl"))


def test_each_probe_of_a_shared_launch_has_the_recording_in_its_own_folder(out):
    for trial in load_runs(out)[0].trials:
        assert {path.split("/")[3] for path in trial.evidence} == {trial.probe}


def test_tar_opens_an_archive_even_of_a_run_that_was_cut_short(tmp_path, sound):
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "cut") as store:  # noqa: PT012
        add(store, sound, "first", {"requests.jsonl": requests("a")})
        raise KeyboardInterrupt
    assert subprocess.check_output(["tar", "-xOf", store.folder / ARCHIVE]) == requests("a")


def test_any_changed_or_missing_byte_of_an_archive_holds_the_lane(out):
    whole, rng = (out / ARCHIVE).read_bytes(), random.Random(0)
    places = [0, 7, len(whole) - 1, *rng.sample(range(len(whole)), 6)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for harmed in (*flipped, *(whole[:at] for at in places), whole + b"\0"):
        (out / ARCHIVE).write_bytes(harmed)
        assert "harness.evidence" in holding(out)
        assert set(read_runs(out)[0].damage.values()) == {f"{ARCHIVE} was altered"}
    (out / ARCHIVE).unlink()
    assert read_runs(out)[0].damage[REQUESTS] == f"{ARCHIVE} is missing"


def test_a_file_put_in_the_place_of_an_archived_one_is_damage(out):
    (out / REQUESTS).write_text("forged")
    assert read_runs(out)[0].damage == {REQUESTS: f"{REQUESTS} was altered"}


def test_a_damaged_archive_stops_sign_and_check_and_holds_a_copy(tmp_path, out):
    signed = read_runs(out)[0].files
    assert find_damage(out, signed) == {}
    (out / ARCHIVE).write_bytes((out / ARCHIVE).read_bytes() + b"\0")
    assert list(find_damage(out, signed)) == [ARCHIVE]
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    done = forkprobe("sign", tmp_path / "lane.yaml", "--run", out, "--key", tmp_path / "key")
    assert (done.returncode, f"{ARCHIVE} was altered" in done.stderr) == (1, True), done.stderr
    with open_output(tmp_path / "copy") as store:
        gather_into(store, read_runs(out))
    assert "harness.evidence" in holding(store.folder)


def test_a_merge_keeps_every_byte(tmp_path, out):
    with open_output(tmp_path / "merged") as store:
        gather_into(store, [*read_runs(out), *read_runs(out)])
    assert recorded(store.folder) == recorded(out)


def test_trials_that_are_added_and_cut_short_leave_the_stored_run_whole(out, sound):
    with lock_output(out) as store:
        gather_into(store, read_runs(out))
        add(store, sound, "later", {"requests.jsonl": requests("c")})
    assert holding(out) == set()


def test_more_builds_than_there_are_open_archives_all_come_back(tmp_path, sound):
    runs = [sound.model_copy(update={"name": f"lane-{n}", "trials": []}) for n in range(10)]
    with open_output(tmp_path / "many") as store:
        for probe in ("first", "second"):
            for run in runs:
                trial = sound.trials[1].model_copy(update={"lane": run.name, "probe": probe})
                run.trials.append(store.add_trial(trial, {"output.txt": (run.name + probe).encode() * 999}))
        store.add_runs(runs)
    assert [stored.damage for stored in read_runs(store.folder)] == [{}] * 10
    assert len(set(recorded(store.folder).values())) == 20


def test_the_cache_hands_on_an_archive_as_it_is(tmp_path, sound, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))
    with open_output(tmp_path / "first") as store:
        trial = add(store, sound, "first", {"stderr.txt": b"short", "requests.jsonl": requests("a")})
        archived, archives = store.archived(trial.evidence)
        index = results.Index(
            key="k", probed_on=date.today(), is_complete=True, trials=[trial], archived=archived
        )
        results.save(index, store.folder, archives)
    entry = results.load("k")
    with open_output(tmp_path / "second") as again:
        again.add_archives("lane", "candidate", entry.archives)
        again.add_run(sound.model_copy(update={"trials": [again.add_trial(*next(entry.payloads()))]}))
    assert [path.read_bytes() for path in again.folder.rglob("*.xz")] == [archives[0].data]
    assert sorted(recorded(again.folder).values()) == ["short", requests("a").decode()]


def test_one_command_gives_back_every_byte(tmp_path, out):
    done = forkprobe("evidence", out, "--out", tmp_path / "unpacked")
    assert (done.returncode, "Wrote 7 files" in done.stdout) == (0, True), done.stderr
    digests = {path: digest(data) for path, data in contents(tmp_path / "unpacked").items()}
    assert digests | {ARCHIVE: digest((out / ARCHIVE).read_bytes())} == read_runs(out)[0].files


def test_a_file_is_printed_and_a_folder_is_listed(out):
    assert forkprobe("evidence", out, REQUESTS).stdout == requests("a").decode()
    listed = forkprobe("evidence", out, "lane/candidate/first/").stdout.split()
    assert listed == ["evidence/lane/candidate/first/observations.json", REQUESTS]


def test_a_path_may_be_as_a_shell_completes_it(out):
    assert Selection(out, [str(out / REQUESTS)]).intact == [REQUESTS]


def test_a_misspelt_path_gets_a_suggestion(out):
    with pytest.raises(InputError, match=f"did you mean {REQUESTS}"):
        Selection(out, [REQUESTS[:-1]])
    with pytest.raises(InputError, match="lists what it has"):
        Selection(out, ["../report.json"])


def test_unpacking_replaces_nothing(tmp_path, out):
    selection = Selection(out, [])
    assert selection.unpack(tmp_path / "mine") == selection.unpack(tmp_path / "mine")
    (tmp_path / "mine" / REQUESTS).write_text("mine")
    for folder, cause in (
        ("mine", "other content"),
        ("out", "the run itself"),
        ("lane.yaml", "not a folder"),
    ):
        with pytest.raises(InputError, match=cause):
            selection.unpack(tmp_path / folder)
    assert (tmp_path / "mine" / REQUESTS).read_text() == "mine"


def test_what_is_damaged_is_left_out_and_named(tmp_path, out):
    (out / ARCHIVE).unlink()
    selection = Selection(out, [])
    assert selection.unpack(tmp_path / "unpacked") == 4
    with pytest.raises(Refusal, match=f"{ARCHIVE} is missing"):
        selection.refuse_damage()


def test_files_too_large_to_keep_in_memory_come_back_whole(tmp_path, sound):
    files = {"requests.jsonl": requests("a") * 4, "output.txt": requests("b"), "more.txt": requests("c") * 5}
    with open_output(tmp_path / "out") as store:
        paths = add(store, sound, "first", files).evidence
        stored = store.files()
    assert stored.by_name(reversed(paths)) == files
    assert [b"".join(stored.lines(path)) for path in paths] == [*files.values()]
    assert stored.damage() == {}
