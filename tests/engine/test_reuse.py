"""A rerun probes what changed or was unknown, and nothing else."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from evidence_files import recorded

from support import SHALLOW, own_cache, run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("reuse")]

HOOK = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/start.sh'}


def write_hooked_lane(folder, name):
    files = {
        f"{name}/.claude/settings.json": {"hooks": {"SessionStart": [{"hooks": [HOOK]}]}},
        f"{name}/start.sh": f"#!/bin/sh\n# {name}\n",
    }
    return write_lane(folder, name, files, project=name, **SHALLOW)


def shares(done):
    """The share of each lane's trials that was reused."""
    return {name: sum(r["trials"] / r["of"] for r in lane["reused"]) for name, lane in done.lanes.items()}


def evidence(done):
    paths = (path for trial in done.lane["candidate"]["trials"] for path in trial["evidence"])
    files = recorded(done.out)
    return {path: files[path] for path in paths}


@pytest.fixture(scope="module")
def own_results(tmp_path_factory):
    return own_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def lanes(tmp_path_factory, own_results):
    folder = tmp_path_factory.mktemp("lanes")
    paths = [write_hooked_lane(folder, name) for name in ("one", "two")]

    def run_both(*flags, **env):
        return run(*paths, "--cache", *flags, env=own_results | env)

    first = run_both()
    assert (first.status, shares(first)) == (0, {"one": 0, "two": 0}), first.done.stdout
    return folder, run_both, first.lane, evidence(first)


def test_an_unchanged_rerun_gives_the_same_findings_without_pytest(lanes):
    _, run_both, first, first_evidence = lanes
    again = run_both(PYTHONPROFILEIMPORTTIME="1")
    assert (again.status, shares(again)) == (0, {"one": 1, "two": 1})
    assert again.lane["candidate"] == first["candidate"]
    assert evidence(again) == first_evidence
    assert "Reused for one: " in again.done.stdout
    imported = {line.rpartition("|")[2].strip() for line in again.done.stderr.splitlines()}
    assert imported & {"pydantic", "pytest", "aiohttp"} == {"pydantic"}


def test_reused_observations_are_judged_afresh(lanes):
    folder, run_both, *_ = lanes
    text = (folder / "one.yaml").read_text()
    (folder / "one.yaml").write_text(text + "expect: {wait.main: foreground}\n")
    pinned = run_both()
    (folder / "one.yaml").write_text(text)
    assert (pinned.holding, shares(pinned)) == ({"wait.main"}, {"one": 1, "two": 1})


def test_a_partial_run_neither_reads_nor_spoils_the_cache(lanes):
    _, run_both, *_ = lanes
    assert shares(run_both("--only", "depth")) == {"one": 0, "two": 0}
    whole = run_both()
    assert (whole.status, shares(whole)) == (0, {"one": 1, "two": 1})


def test_an_edited_hook_script_has_its_lane_alone_probed(lanes):
    folder, run_both, *_ = lanes
    text = (folder / "one/start.sh").read_text()
    (folder / "one/start.sh").write_text(text + "exit 1\n")
    edited = run_both()
    (folder / "one/start.sh").write_text(text)
    assert shares(edited) == {"one": 0, "two": 1}
    assert "hook.health" in edited.holding


def test_two_runs_that_fill_one_entry_at_once_leave_it_whole(tmp_path):
    env = own_cache(tmp_path)
    lanes = [write_lane(tmp_path / name, **SHALLOW) for name in ("left", "right")]
    with ThreadPoolExecutor() as runners:
        both = list(runners.map(lambda lane: run(lane, "--cache", env=env), lanes))
    assert [(done.status, shares(done)) for done in both] == [(0, {"lane": 0})] * 2
    assert [done.decision for done in both] == ["accept-forks"] * 2
    assert len(list((tmp_path / "results").iterdir())) == 1
    written = [evidence(done) for done in both]
    later = run(lanes[0], "--cache", env=env)
    assert (later.status, shares(later)) == (0, {"lane": 1})
    assert evidence(later) in written


MOODY = """
from pathlib import Path
from forkprobe import probe

@probe("custom.mood")
async def test_mood(trial):
    if Path({flag!r}).exists():
        trial.observe("custom.mood", Path({flag!r}).read_text())
    else:
        trial.unknown("custom.mood", "not now")
"""


def test_only_the_trial_that_was_unknown_runs_again(tmp_path, own_results):
    flag = tmp_path / "mood"
    lane = write_lane(tmp_path, files={"own/test_own.py": MOODY.format(flag=str(flag))}, **SHALLOW)
    flags = ("--cache", "--probes", "own")
    assert run(lane, *flags, env=own_results).holding == {"custom.mood"}

    flag.write_text("fine")
    settled = run(lane, *flags, env=own_results)
    (reuse,) = settled.lane["reused"]
    assert (settled.status, reuse["trials"]) == (0, reuse["of"] - 1)
    assert settled.finding("custom.mood")["observed"] == "fine"
