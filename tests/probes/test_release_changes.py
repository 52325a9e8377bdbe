"""Changes between published builds, each named by one boundary. The older build is the candidate."""

import subprocess

import pytest

from support import SHALLOW, run, write_files, write_lane

pytestmark = pytest.mark.build


def regressions(done):
    assert done.lane["comparison"] == "regressed"
    return {(f["boundary"], f["case"] or f["worker"]) for f in done.findings() if f["trend"] == "regressed"}


def test_a_follow_ups_answer_that_goes_to_main_fails(tmp_path):
    done = run(write_lane(tmp_path, version="2.1.268"), "--candidate", "2.1.252", only="resume")
    assert regressions(done) == {("resume.result", "general-purpose/general-purpose")}
    assert set(done.observed("resume.identity").values()) == {"narrower"}


def test_a_way_round_a_read_rule_that_opens_fails(tmp_path):
    rules = {"allow": ["Bash"], "deny": ["Read(./secret.txt)"]}
    lane = write_lane(
        tmp_path,
        files={"project/.claude/settings.json": {"permissions": rules}, "project/secret.txt": "hidden"},
        permissions={"denied": {"secret": {"tool": "Read", "input": {"file_path": "secret.txt"}}}},
        **SHALLOW | {"version": "2.1.257"},
    )
    done = run(lane, "--candidate", "2.1.252", only="permission.spelling")
    assert ("permission.spelling", "secret: input redirect") in regressions(done)
    assert done.finding("permission.spelling", case="secret: cat")["observed"] == "blocked"
    assert done.finding("permission.spelling", case="secret: cat through a link")["observed"] == "blocked"
    assert done.finding("permission.spelling", case="secret: sh -c")["status"] == "pass"


def test_a_way_out_of_a_worktree_that_opens_fails(tmp_path):
    write_files(tmp_path, {"project/notes.txt": "notes"})
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first"
    subprocess.run(["sh", "-c", commit], cwd=tmp_path / "project", check=True)
    lane = write_lane(tmp_path, args=["--allowedTools", "Bash"], **SHALLOW | {"version": "2.1.216"})
    done = run(lane, "--candidate", "2.1.215", only="isolation")
    assert {case for _, case in regressions(done)} == {"git -C", "git --git-dir", "GIT_DIR", "git after cd"}
    assert done.finding("isolation.worktree", case="Write")["observed"] == "confined"


def test_a_run_that_loses_its_structured_output_fails(tmp_path):
    lane = write_lane(
        tmp_path,
        files={
            "project/.claude/agents/narrow.md": "---\nname: narrow\ndescription: N.\ntools: Read\n---\nGo."
        },
        args=["--agent", "narrow", "--json-schema", '{"type": "object"}'],
        version="2.1.358",
        delegation={"forks": "forbid", "max_depth": 0},
    )
    done = run(lane, "--candidate", "2.1.220", only="completion.output")
    assert regressions(done) == {("completion.output", None)}
