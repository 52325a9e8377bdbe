"""The data that a guard reads is in the fingerprint, and the files that it only protects are not."""

import pytest

from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane

DATA = (
    "policy/blocked.txt",
    "policy/hosts",
    "ci/near.list",
    "blocked",
    "package.json",
    "logs/run.log",
    "a/b.c",
)


def covered_data(folder, command, scripts, rules=3):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    files = {".claude/settings.json": {"hooks": hooks}, **dict.fromkeys(DATA, "x\n"), **scripts}
    write_files(folder / "project", files)
    source = load_lane(write_lane(folder))
    covered = covered_files(source.lane, gather(source), rules)
    return [name for name in DATA if f"workspace/{name}" in covered]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('while read -r line; do :; done < "$CLAUDE_PROJECT_DIR/policy/blocked.txt"', ["policy/blocked.txt"]),
        ('LIST="${CLAUDE_PROJECT_DIR:-.}"/policy/hosts', ["policy/hosts"]),
        ('mapfile -t all < "$(dirname "$0")/near.list"', ["ci/near.list"]),
        ("for word in $(cat blocked); do :; done", ["blocked"]),
        ("grep -qFf blocked", ["blocked"]),
        ('for list in "$ROOT"/policy/*.txt; do :; done', ["policy/blocked.txt"]),
        ('grep -qf "$ROOT/policy/$stage.txt"', ["policy/blocked.txt"]),
        ('list="nea${stage}.list"', ["ci/near.list"]),
        ('name="$stem.json"; log="logs/$day.txt"', []),
        ("cat policy/*", ["policy/blocked.txt", "policy/hosts"]),
        ('case "$path" in package.json|*.txt|*/policy/*|a/b.c) exit 2;; esac', []),
        ('echo blocked >> "$ROOT/policy/hosts"; LOG=$ROOT/logs/run.log\n# policy/blocked.txt', []),
    ],
)
def test_what_a_shell_guard_reads_is_covered(tmp_path, code, expected):
    assert covered_data(tmp_path, "ci/guard.sh", {"ci/guard.sh": f"#!/bin/bash\n{code}\n"}) == expected


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("ci/guard.py", 'open(ROOT / "policy" / "hosts")'),
        ("ci/guard.js", "fs.readFileSync(path.join(root, 'policy', 'hosts'))"),
        ("ci/guard.rb", 'File.readlines("policy/hosts")'),
    ],
)
def test_so_is_what_a_guard_in_another_language_reads(tmp_path, script, code):
    assert covered_data(tmp_path, f"run {script}", {script: code}) == ["policy/hosts"]


def test_the_released_rules_cover_what_they_did(tmp_path):
    assert covered_data(tmp_path, "ci/guard.sh", {"ci/guard.sh": "read x < policy/hosts"}, rules=2) == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('(ROOT / "blocked").read_text()', ["blocked"]),
        ('open("a/b.c")', []),
        ('open("blocked", "a")', []),
    ],
)
def test_a_file_that_a_line_reads_is_covered_unless_it_is_source(tmp_path, code, expected):
    assert covered_data(tmp_path, "python3 ci/guard.py", {"ci/guard.py": code}) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('git check-attr protected "$1"', {".gitattributes"}),
        ('for rule in "$PWD/rules/"*.sh; do . "$rule"; done', {"rules/a.sh"}),
        ('for script in rules/*.sh; do shellcheck "$script"; done', set()),
        ('for script in rules/*.sh; do echo "Not that ($script)"; done', set()),
    ],
)
def test_what_git_reads_or_a_loop_runs_for_a_guard_is_covered(tmp_path, code, expected):
    others = {".gitattributes": "* protected\n", "rules/a.sh": "exit 2\n"}
    covered_data(tmp_path, "ci/guard.sh", {"ci/guard.sh": f"#!/bin/sh\n{code}\n", **others})
    source = load_lane(tmp_path / "lane.yaml")
    covered = covered_files(source.lane, gather(source))
    assert {name for name in others if f"workspace/{name}" in covered} == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if [ -f package.json ]; then echo Node; fi", []),
        ('[[ -d a && ! -f "$ROOT/package.json" ]] || echo Node', []),
        ("test -f package.json && grep -q strict package.json", ["package.json"]),
        ("[ -f blocked ] || exit 0", ["blocked"]),
    ],
)
def test_a_manifest_is_not_covered_for_being_tested_alone(tmp_path, code, expected):
    write_files(tmp_path / "project", {"job.sh": f"#!/bin/bash\n{code}\n", **dict.fromkeys(DATA, "x\n")})
    source = load_lane(write_lane(tmp_path, setup=["./job.sh"]))
    covered = covered_files(source.lane, gather(source))
    assert [name for name in DATA if f"workspace/{name}" in covered] == expected
