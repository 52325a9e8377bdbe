"""Whatever a trial could have seen changes the key, and nothing else does."""

import os

import pytest

from forkprobe.builds.resolve import Build
from forkprobe.engine.keys import Keys
from forkprobe.engine.plan import Options
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.lane.load import load_lane
from forkprobe.probing.target import Target
from support import write_files, write_lane

HOOKED = {
    ".claude/settings.json": {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./stop.sh"}]}]}},
    "stop.sh": "#!/bin/sh\n. lib/rules.sh\n",
    "lib/rules.sh": "true\n",
}


@pytest.fixture
def key(tmp_path):
    """The key of a lane that lies within its own project."""

    def of(sha256="0", options=None, **changes):
        lane = load_lane(write_lane(tmp_path / "lanes", project="..", **changes))
        build = Build(path=tmp_path, version="2.1.302", sha256=sha256)
        with new_snapshot() as snapshot:
            target = Target(source=lane, files=snapshot.of(lane), role="baseline", build=build)
            return Keys(Options(**options or {})).of(target)

    return of


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("lib/rules.sh", True),
        ("lanes/policy.yaml", True),
        ("report.json", True),
        (".git/HEAD", True),
        (".git/index", False),
        ("lanes/signoffs/lane.json.sig", False),
        ("lib/__pycache__/rules.pyc", False),
        ("reports/latest/report.json", False),
    ],
)
def test_a_hook_may_read_any_file_of_the_project(tmp_path, key, file, counts):
    write_files(tmp_path, HOOKED | {"reports/latest/evidence/.forkprobe-output": ""})
    before = key()
    write_files(tmp_path, {file: "changed: true\n"})
    assert (key() != before) == counts


@pytest.mark.parametrize(
    ("command", "counted"),
    [
        ("git show main:policy.txt", [".git/refs/heads/main", ".git/packed-refs"]),
        ("git config guard.level", [".git/config"]),
        ("git status", []),
    ],
)
def test_gits_branches_and_settings_count_if_a_hook_reads_them(tmp_path, key, command, counted):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    write_files(tmp_path, {".claude/settings.json": {"hooks": hooks}, ".git/HEAD": ""})
    for file in (".git/refs/heads/main", ".git/packed-refs", ".git/config"):
        before = key()
        write_files(tmp_path, {file: "# changed\n"})
        assert (key() != before) == (file in counted), file


def test_another_lane_is_no_part_of_this_one(tmp_path, key):
    write_files(tmp_path, HOOKED)
    before = key()
    write_lane(tmp_path / "lanes", "other")
    assert key() == before


def test_a_hook_may_run_any_program(tmp_path, tmp_path_factory, key, monkeypatch):
    write_files(tmp_path, HOOKED)
    tools = tmp_path_factory.mktemp("tools")
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    before = key()
    write_files(tools, {"jq": "#!/bin/sh\n"})
    assert key() != before


def test_source_files_do_not_count_where_nothing_reads_them(tmp_path, key):
    before = key()
    write_files(tmp_path, {"app.py": "pass\n"})
    assert key() == before
    write_files(tmp_path, {"CLAUDE.md": "Be brief.\n"})
    assert key() != before


@pytest.mark.parametrize(
    "change",
    [{"sha256": "1"}, {"args": ["--verbose"]}, {"consumer": "exit-code"}, {"options": {"repeat": 2}}],
)
def test_the_build_the_configuration_and_the_repeats_count(key, change):
    assert key(**change) != key()


def test_what_only_judging_or_the_candidate_uses_does_not(key):
    assert key(expect={"wait.main": "background"}, version="2.1.1", upgrade={"args": ["--verbose"]}) == key()


def test_the_code_of_custom_probes_counts(tmp_path_factory, key):
    own = tmp_path_factory.mktemp("own")
    keys = {key()}
    for text in ("A = 1\n", "A = 2\n"):
        write_files(own, {"helper.py": text})
        keys.add(key(options={"probes": [own]}))
    assert len(keys) == 3
