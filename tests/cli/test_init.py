import pytest
from typer.testing import CliRunner

from forkprobe.cli import app
from forkprobe.errors import InputError
from forkprobe.lane.load import load_lanes


def init(*args):
    return CliRunner().invoke(app, ["init", *map(str, args)], catch_exceptions=False).output


@pytest.fixture
def repository(tmp_path):
    (root := tmp_path / "my repo").mkdir()
    (root / "nightly.sh").write_text(f"touch {tmp_path}/ran\nclaude -p go\n")
    (root / "app.py").write_text(f"from claude_agent_sdk import query\nopen('{tmp_path}/ran', 'w')\nquery()")
    return root


def test_it_runs_nothing_and_says_what_to_do_next(repository, tmp_path):
    output = init(repository, "--version", "2.1.301")
    lanes = load_lanes([repository / "lanes"])
    assert {each.name: each.lane.version for each in lanes} == {"app": "2.1.301", "nightly": "2.1.301"}
    assert "(print, from nightly.sh:2)" in output
    assert f"forkprobe run '{repository}/lanes'" in output
    assert not (tmp_path / "ran").exists()


def test_a_version_may_be_written_as_other_commands_take_it(repository):
    init(repository, "--version", "v2.1.301")
    assert {each.lane.version for each in load_lanes([repository / "lanes"])} == {"2.1.301"}


def test_it_overwrites_nothing(repository):
    init(repository)
    (repository / "lanes" / "nightly.yaml").write_text("mine")
    (repository / "lanes" / "app.yaml").rename(repository / "lanes" / "app.yml")
    assert init(repository).count("kept") == 2
    assert sorted(path.name for path in (repository / "lanes").iterdir()) == ["app.yml", "nightly.yaml"]
    assert (repository / "lanes" / "nightly.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, b"/reports/\n"),
        (b"\xef\xbb\xbfa\r\nb", b"\xef\xbb\xbfa\r\nb\r\n/reports/\r\n"),
        (b"\xef\xbb\xbfreports\r\n", b"\xef\xbb\xbfreports\r\n"),
    ],
)
def test_git_is_told_once_to_ignore_the_reports(repository, before, after):
    (repository / ".git").mkdir()
    if before:
        (repository / ".gitignore").write_bytes(before)
    assert ("added /reports/" in init(repository)) == (before != after)
    init(repository, "--out", repository / "more")
    assert (repository / ".gitignore").read_bytes() == after


def test_the_teams_own_reports_are_not_ignored(repository):
    for name in (".git", "reports"):
        (repository / name).mkdir()
    init(repository)
    assert (repository / ".gitignore").read_text() == "/reports/latest/\n"


def test_lanes_written_elsewhere_still_find_the_project(repository, tmp_path):
    init(repository, "--out", tmp_path / "a" / "b")
    assert {each.resolve(each.lane.project) for each in load_lanes([tmp_path / "a" / "b"])} == {repository}


def test_a_file_that_cannot_be_parsed_is_named(repository):
    (repository / "package.json").write_text('{"scripts": {"a": "claude -p go",}}')
    assert "skipped package.json: not valid JSON at line 1" in init(repository)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["gone"], "no such folder"),
        (["empty"], "found no `claude` command"),
        (["--version", "latest"], "expected a version"),
        (["--out", "nightly.sh"], "cannot write lanes there"),
    ],
)
def test_bad_input_is_refused(repository, monkeypatch, args, cause):
    monkeypatch.chdir(repository)
    (repository / "empty").mkdir()
    with pytest.raises(InputError, match=cause):
        init(*args)
