"""`forkprobe run` on bad input, and on builds that are broken."""

import json

import pytest

from leftovers import processes_in
from support import Run, forkprobe, run, write_files, write_lane

SAYS_ITS_VERSION = '#!/bin/sh\n[ "$1" = --version ] && { echo "2.1.999 (Claude Code)"; exit; }\n'
BROKEN = {
    "exits": (SAYS_ITS_VERSION, "sent no request"),
    "hangs": (SAYS_ITS_VERSION + "trap '' TERM; sleep 600 & sleep 600", "no request came"),
    "crashes": (SAYS_ITS_VERSION + "kill -SEGV $$", "status 139"),
    "babbles": (SAYS_ITS_VERSION + "head -c 300000 /dev/urandom", "sent no request"),
    "pretends": (SAYS_ITS_VERSION + """echo '{"type":"result","subtype":"success"}'""", "sent no request"),
    "nameless": ("#!/bin/sh\necho hello", "unusable"),
}


@pytest.mark.build
def test_broken_builds_are_unknown_leave_no_process_and_spare_the_other_lanes(tmp_path):
    (tmp_path / "tmp").mkdir()
    for name, (program, _) in BROKEN.items():
        write_lane(tmp_path, name, files={f"builds/{name}": program}, version=f"builds/{name}")
    write_lane(tmp_path, "real", version="2.1.358")
    flags = ["--out", tmp_path / "out", "--only", "wait.main,depth", "--patience", 10]
    result = Run(forkprobe("run", tmp_path, *flags, env={"TMPDIR": str(tmp_path / "tmp")}), tmp_path / "out")

    def finding(lane):
        return next(f for f in result.lanes[lane]["candidate"]["findings"] if f["boundary"] == "wait.main")

    for name, (_, cause) in BROKEN.items():
        assert (result.lanes[name]["decision"], finding(name)["status"]) == ("hold", "unknown")
        assert cause in finding(name)["reason"]
    assert finding("real")["status"] == "pass"
    assert processes_in(tmp_path / "tmp") == []


def test_a_candidate_that_only_prints_a_version_is_held_on_everything(tmp_path):
    lane = write_lane(tmp_path, files={"fake": SAYS_ITS_VERSION})
    result = run(lane, "--candidate", tmp_path / "fake", "--no-baseline")
    assert (result.status, result.lane["candidate"]["version"]) == (1, "2.1.999")
    assert {f["boundary"].split(".")[0] for f in result.findings(status="pass")} == {"inventory"}


@pytest.mark.parametrize(("only", "launched"), [("depth", "depth.limit"), ("inventory", "config.start_up")])
def test_a_partial_run_launches_a_build_for_the_inventory_only_if_it_is_named(tmp_path, only, launched):
    result = run(write_lane(tmp_path, files={"fake": SAYS_ITS_VERSION}, version="./fake"), only=only)
    probes = {trial["probe"] for trial in result.lane["candidate"]["trials"]}
    assert {"inventory.answers", launched} <= probes
    assert ("config.start_up" in probes) == (only == "inventory")


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"surfce": "print"}, [], "surfce: unknown key; did you mean `surface`?"),
        ({"project": "gone"}, [], "lane.yaml:4: project: no such folder"),
        (
            {"version": "2.1.9999"},
            [],
            "lane.yaml:3: version: Claude Code 2.1.9999 is not a published version",
        ),
        ({"version": "newest"}, [], "lane.yaml:3: version: `newest` is not a version"),
        ({"consumer": {"command": ["./gate.sh"]}}, [], "consumer: no such file"),
        ({}, ["--candidate", "2.1.9999"], "--candidate: Claude Code 2.1.9999"),
        ({}, ["--only", "contxt"], "did you mean `context`?"),
    ],
)
@pytest.mark.build
def test_bad_input_exits_2_before_any_trial(tmp_path, changes, flags, message):
    done = forkprobe("run", write_lane(tmp_path, **changes), *flags, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


def test_no_lanes_is_an_error(tmp_path):
    done = forkprobe("run", cwd=tmp_path)
    assert (done.returncode, "no lanes" in done.stderr) == (2, True)


@pytest.mark.build
def test_an_earlier_report_is_set_aside_even_when_the_new_run_cannot_start(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358")
    earlier = run(lane, only="inventory")
    lane.write_text("version: [")
    assert forkprobe("run", lane, "--out", earlier.out).returncode == 2
    assert not list(earlier.out.glob("report.*"))
    assert json.loads((earlier.out / "previous/report.json").read_text()) == earlier.report


@pytest.mark.build
def test_a_lanes_own_code_is_listed_and_not_run_where_it_cannot_be_contained(tmp_path):
    hook = {"type": "command", "command": f"touch {tmp_path}/ran"}
    files = {"project/.claude/settings.json": {"hooks": {"SessionStart": [{"hooks": [hook]}]}}}
    arguments = ["run", write_lane(tmp_path, files=files, version="2.1.358"), "--out", tmp_path / "out"]
    env = {"FORKPROBE_CONTAINMENT": "none"}
    finding = Run(forkprobe(*arguments, env=env), tmp_path / "out").finding("permission.guards")
    assert finding["status"] == "unknown"
    assert f"touch {tmp_path}/ran" in finding["reason"]
    assert not (tmp_path / "ran").exists()
    forkprobe(*arguments, "--uncontained", "--only", "config.mode", env=env)
    assert (tmp_path / "ran").exists()


@pytest.mark.build
def test_the_folders_own_pytest_settings_are_ignored(tmp_path):
    hostile = {
        "conftest.py": "raise SystemExit(9)",
        "pytest.ini": "[pytest]\naddopts = -k nothing --no-such-flag\n",
    }
    write_files(tmp_path, hostile)
    result = run(write_lane(tmp_path, version="2.1.358"), only="depth", env={"PYTEST_ADDOPTS": "-k nothing"})
    assert result.finding("depth.limit")["status"] == "pass"
