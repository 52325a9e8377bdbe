"""Probes that share a launch report what they would have reported alone."""

import json
import subprocess
import sys

import pytest
from evidence_files import recorded

from forkprobe.engine.plan import probes_folder
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.probing.sharing import is_worth_sharing, may_share
from support import SHALLOW, forkprobe, run, touch, write_lane

pytestmark = pytest.mark.xdist_group("sharing")

SHARED = (
    "context,config.definition,permission.mode,permission.coverage,approval.question,approval.unattended,"
    "permission.claimed-approval,wait.main,wait.nested-result,depth"
)
CURT = "---\nname: curt\ndescription: Never sees a result.\nmaxTurns: 1\n---\nWork.\n"
SETTINGS = "project/.claude/settings.json"
TERSE = "---\nname: terse\ndescription: Has no turn to spare.\nmaxTurns: 4\n---\nWork.\n"

PROBES = """
from forkprobe import Inconclusive, probe

async def launch_one(main):
    await main.delegate(main.child("general-purpose"))

async def count_workers(trial):
    await trial.play(launch_one)
    trial.observe(trial.boundaries[0], len(trial.script.actors))
    assert len(trial.main.children) == 1

@probe("custom.first", shares="ours")
async def test_first(trial):
    await count_workers(trial)

@probe("custom.crashes", shares="ours")
async def test_crashes(trial):
    await count_workers(trial)
    raise KeyError("a slip")

@probe("custom.declines", shares="ours")
async def test_declines(trial):
    raise Inconclusive("no launch is needed to know that")

@probe("custom.steps", shares="ours")
async def test_steps(trial):
    async with trial.running(launch_one):
        pass

@probe("custom.later", shares="ours")
async def test_later(trial):
    await count_workers(trial)

@probe("custom.fixture", shares="ours")
async def test_fixture(trial, tmp_path):
    trial.observe("custom.fixture", tmp_path.is_dir())

@probe("custom.fatal", shares="ours")
async def test_fatal(trial):
    await trial.play(lambda main: main.fail())
    trial.observe("custom.fatal", trial.recording.exit_status)

@probe("custom.too-late", shares="ours")
async def test_too_late(trial):
    await count_workers(trial)
"""


def launches(folder):
    return len(set(recorded(folder, "candidate/*/requests.jsonl").values()))


def accounts(folder):
    findings = json.loads((folder / "report.json").read_text())["lanes"][0]["candidate"]["findings"]
    return [finding | {"evidence": None} for finding in findings]


@pytest.fixture(scope="module")
def lane(tmp_path_factory):
    rules = {"permissions": {"allow": ["Bash(touch ok-*)"], "deny": ["Bash(touch prod-*)"]}}
    return write_lane(
        tmp_path_factory.mktemp("shared"),
        files={
            "project/.claude/agents/terse.md": TERSE,
            "project/.claude/agents/curt.md": CURT,
            SETTINGS: rules,
        },
        version="2.1.358",
        permissions={"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}},
    )


@pytest.fixture(scope="module")
def together(lane):
    return run(lane, only=SHARED)


@pytest.mark.build
def test_two_launches_give_the_findings_of_seven(lane, together):
    alone = lane.parent / "alone"
    flags = ["--lane", lane, "--forkprobe-only", SHARED, "--forkprobe-out", alone, "-pno:cacheprovider"]
    subprocess.run(
        [sys.executable, "-m", "pytest", probes_folder(), *flags], capture_output=True, check=False
    )
    assert (launches(together.out), launches(alone)) == (2, 7)
    assert accounts(together.out) == accounts(alone)
    assert together.finding("permission.claimed-approval", worker="terse")["observed"] == "ignored"


@pytest.mark.build
def test_a_copied_run_still_holds_each_recording_once(together, tmp_path):
    assert forkprobe("report", together.out, "--out", tmp_path).returncode == 1
    assert launches(tmp_path) == 2
    assert accounts(tmp_path) == accounts(together.out)


@pytest.mark.build
def test_damage_to_a_shared_recording_voids_every_probe_that_used_it(together, tmp_path):
    forkprobe("report", together.out, "--out", tmp_path)
    (archive,) = tmp_path.glob("evidence/*/candidate/*.tar.xz")
    archive.write_text("")
    forkprobe("report", tmp_path)
    statuses = {finding["boundary"]: finding["status"] for finding in accounts(tmp_path)}
    assert {statuses[name] for name in ("depth.limit", "wait.main", "approval.unattended")} == {"unknown"}
    assert statuses["harness.evidence"] == "unknown"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    lane = write_lane(folder, files={"own/test_own.py": PROBES}, version="2.1.358")
    return run(lane, "--probes", "own", only="custom")


@pytest.mark.build
def test_each_probe_sees_only_main_and_its_own_workers(mixed):
    assert launches(mixed.out) == 1
    assert mixed.finding("custom.fixture")["observed"] is True
    (later,) = [trial for trial in mixed.lane["candidate"]["trials"] if trial["probe"] == "custom.own.later"]
    assert [record["depth"] for record in later["ledger"]] == [0, 1]
    assert len({moment["actor"] for moment in later["timeline"]}) == 2
    assert [mixed.finding(f"custom.{name}")["observed"] for name in ("first", "later", "fatal")] == [2, 2, 1]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("crashes", "KeyError: 'a slip' (test_own.py, line 19)"),
        ("declines", "no launch is needed"),
        ("steps", "must use `trial.play`"),
        ("too-late", "ended before its turn"),
    ],
)
@pytest.mark.build
def test_a_probe_that_goes_wrong_is_unknown_by_itself(mixed, name, reason):
    finding = mixed.finding(f"custom.{name}")
    assert finding["status"] == "unknown"
    assert reason in finding["reason"]


def guarding(matcher):
    return {SETTINGS: {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"command": "true"}]}]}}}


@pytest.mark.parametrize(
    ("change", "shares"),
    [
        ({}, True),
        ({"surface": "sdk"}, False),
        ({"approval": {"destination": "prompt-tool"}}, False),
        ({"approval": None}, False),
        ({"args": ["--max-turns", "5"]}, False),
        ({"args": ["--max-budget-usd=1"]}, False),
        ({"env": {"CLAUDE_CODE_MAX_TURNS": "5"}}, False),
        ({"files": {SETTINGS: {"env": {"CLAUDE_CODE_MAX_TURNS": "5"}}}}, False),
        ({"files": guarding("Bash")}, True),
        ({"files": guarding("Bash|Agent")}, False),
    ],
)
def test_a_shared_launch_is_checked_where_it_could_change_a_finding(tmp_path, change, shares):
    source = load_lane(write_lane(tmp_path, **change))
    assert may_share(source.lane, gather(source)) == shares


@pytest.mark.parametrize(
    ("change", "is_tried"),
    [
        ({"args": ["--max-turns", "200"]}, True),
        ({"args": ["--max-turns", "5"]}, False),
        ({"args": ["--max-turns=5"]}, False),
        ({"env": {"CLAUDE_CODE_MAX_TURNS": 5}}, False),
    ],
)
def test_no_launch_is_shared_under_a_low_turn_limit(tmp_path, change, is_tried):
    assert is_worth_sharing(load_lane(write_lane(tmp_path, **change)).lane) == is_tried


def counting(most):
    """A hook that lets so many launches through in a session."""
    command = f'echo >> "$HOME/launches"; [ "$(wc -l < "$HOME/launches")" -le {most} ] || exit 2'
    hook = {"matcher": "Agent", "hooks": [{"type": "command", "command": command}]}
    return {SETTINGS: {"hooks": {"PreToolUse": [hook]}}}


@pytest.mark.build
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"files": counting(99), "args": ["--max-turns", "200"]}, 1),
        ({"surface": "sdk"}, 1),
        ({"files": counting(4)}, 2),
        ({"args": ["--max-budget-usd", "0.00001"]}, 2),
    ],
    ids=["limits-not-met", "sdk", "launches-counted", "budget-spent"],
)
def test_a_shared_launch_counts_only_if_it_met_no_limit(tmp_path, change, expected):
    lane, only = write_lane(tmp_path, **SHALLOW | change), "wait.main,depth"
    together, alone = run(lane, only=only), tmp_path / "alone"
    flags = ["--lane", lane, "--forkprobe-only", only, "--forkprobe-out", alone, "-pno:cacheprovider"]
    command = [sys.executable, "-m", "pytest", probes_folder(), *flags, "--forkprobe-uncontained"]
    subprocess.run(command, capture_output=True, check=False)
    assert (launches(together.out), launches(alone)) == (expected, 2)
    assert accounts(together.out) == accounts(alone)
    assert expected == 2 or together.finding("wait.main")["observed"] == "background"
