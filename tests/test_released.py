"""What was written against a release, or stored by it, still works. Never edit what is under released/."""

import inspect
import json
import pkgutil
import shutil
import subprocess
from importlib import import_module

import pytest
from stored_runs import store_run
from typer.main import get_command

from forkprobe.cli import app
from forkprobe.output.stored import load_runs
from forkprobe.plugin import pytest_addoption
from forkprobe.verdict.findings import Report
from support import ROOT, Run, forkprobe

RELEASE = ROOT / "tests/released/0.1.0"
SECOND = ROOT / "tests/released/6cba3f1"
"""The last commit whose fingerprints follow rules 2."""
SURFACE = json.loads((RELEASE / "surface.json").read_text())


def parameters(function):
    """`name` is required and `name=` optional. Each `*` or `/` stands as in a signature."""
    plain = (
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    )
    return str(inspect.Signature(plain))[1:-1].replace("Ellipsis", "").split(", ")


def still_takes(old, new):
    """Old parameters keep their order, and a new one is optional and comes after those given by position."""
    old, new = ([word for word in words if word] for words in (old, new))
    by_position = old[: next((n for n, word in enumerate(old) if word.startswith("*")), None)]
    return (
        all(now in (then, f"{then}=") for then, now in zip(by_position, new, strict=False))
        and all(word in new or f"{word}=" in new for word in old)
        and all(word in old or word.endswith("=") or word.startswith("*") for word in new)
    )


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        ("a b= c= * k=", True),
        ("a= b= * j= k=", True),
        ("b= a * k=", False),
        ("a c= b= * k=", False),
        ("a b * k=", False),
        ("a * b= k=", False),
        ("a b= * k= j", False),
        ("a b=", False),
    ],
)
def test_a_signature_that_breaks_callers_is_noticed(new, holds):
    assert still_takes(["a", "b=", "*", "k="], new.split()) == holds


@pytest.mark.parametrize("package", SURFACE["exports"])
def test_each_name_is_still_exported(package):
    assert set(SURFACE["exports"][package]) <= set(import_module(package).__all__)


def test_each_function_still_takes_its_arguments():
    found = {name: pkgutil.resolve_name(name) for name in SURFACE["signatures"]}
    broken = [
        name
        for name, old in SURFACE["signatures"].items()
        if old is not None and not still_takes(old.split(), parameters(found[name]))
    ]
    assert broken == []


def usage(command):
    """Its flags, with `=` if one takes a value and `!` if it is required, then its arguments likewise."""
    return [
        (word if param.param_type_name == "option" else "ARGUMENT")
        + ("" if getattr(param, "is_flag", False) else "=")
        + ("..." if param.multiple or param.nargs < 0 else "")
        + ("!" if param.required else "")
        for param in command.params
        for word in (*param.opts, *param.secondary_opts)
    ]


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_each_command_keeps_its_flags_and_requires_no_new_one(name):
    old, new = set(SURFACE["commands"][name].split()), set(usage(get_command(app).commands[name]))
    assert old <= new
    assert not [word for word in new - old if word.endswith("!")]


def test_the_plugin_keeps_its_options():
    parser = pytest.Parser(_ispytest=True)
    pytest_addoption(parser)
    names = {name for option in parser.getgroup("forkprobe").options for name in option.names()}
    assert set(SURFACE["pytest"]) <= names


@pytest.fixture
def repository(tmp_path):
    """A signed lane that was promotable, and a held one with a tested remedy."""
    return shutil.copytree(RELEASE / "repository", tmp_path / "repository")


@pytest.fixture
def second(tmp_path):
    """Two signed lanes. One excludes configuration, and has keys that its run never used."""
    return shutil.copytree(SECOND / "repository", tmp_path / "second")


def is_within(old, new):
    """Whether all of `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize(
    ("sample", "names"), [("repository", ["signed", "held"]), ("second", ["narrowed", "job"])]
)
def test_a_stored_run_opens_whole(request, sample, names):
    out = request.getfixturevalue(sample) / "reports/latest"
    runs = load_runs(out)
    assert [run.name for run in runs] == names
    for run in runs:
        stored = json.loads((out / f"evidence/{run.name}/run.json").read_text())["run"]
        assert is_within(stored, run.model_dump(mode="json"))


@pytest.mark.parametrize("release", [RELEASE, SECOND])
def test_a_stored_report_opens_whole(release):
    text = (release / "repository/reports/latest/report.json").read_text()
    assert is_within(json.loads(text), Report.model_validate_json(text).model_dump(mode="json"))


@pytest.mark.parametrize(("sample", "remedies"), [("repository", ["deny-fork"]), ("second", [])])
def test_a_stored_run_gives_the_findings_that_it_gave(request, sample, remedies):
    repository = request.getfixturevalue(sample)
    out = repository / "reports/latest"
    stored = json.loads((out / "report.json").read_text())
    again = Run(forkprobe("report", "reports/latest", cwd=repository), out)

    def gist(lane):
        keys = ("boundary", "worker", "case", "status", "observed")
        return {json.dumps([finding[key] for key in keys]) for finding in lane["candidate"]["findings"]}

    for lane in stored["lanes"]:
        assert gist(lane) <= gist(again.lanes[lane["name"]])
    assert [remedy["name"] for lane in again.lanes.values() for remedy in lane["remedies"]] == remedies


def test_a_sign_off_holds_until_its_files_change(repository):
    check = ["check", "lanes/signed.yaml", "--require-evidence", "--candidate", "2.1.358"]
    done = forkprobe(*check, cwd=repository)
    assert (done.returncode, "evidence verified" in done.stdout) == (0, True), done.stdout + done.stderr

    (repository / "project/ci/guard.sh").write_text("#!/bin/sh\n")
    assert "hook scripts: ci/guard.sh changed" in forkprobe(*check, cwd=repository).stdout


def test_a_sign_off_is_checked_by_the_rules_that_it_was_made_with(tmp_path):
    folder = shutil.copytree(RELEASE / "script", tmp_path / "script")
    done = forkprobe("check", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "not covered until the lane is run and signed again: ci/mcp.json" in done.stdout

    (folder / "project/.mcp.json").write_text("{}")
    assert ".mcp.json was added" in forkprobe("check", cwd=folder).stdout


def test_signing_again_covers_what_the_old_rules_missed(tmp_path):
    folder, key = shutil.copytree(RELEASE / "script", tmp_path / "script"), tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "lanes/allowed_signers").write_text(
        f"release@example.com {key.with_suffix('.pub').read_text()}"
    )
    store_run(folder / "reports/latest", folder / "lanes/job.yaml")
    assert forkprobe("sign", "lanes/job.yaml", "--key", key, cwd=folder).returncode == 0

    (folder / "project/ci/mcp.json").write_text('{"mcpServers": {"db": {"command": "db"}}}')
    assert "ci/mcp.json changed" in forkprobe("check", cwd=folder).stdout


def test_a_sign_off_under_rules_2_holds_until_its_files_change(second):
    (second / ".gitignore").write_text("settings.local.json\n")
    subprocess.run(["git", "init", "-q"], cwd=second, check=True)
    done = forkprobe("check", "--require-evidence", "--candidate", "2.1.358", cwd=second)
    assert (done.returncode, done.stdout.count("evidence verified")) == (0, 2), done.stdout + done.stderr
    assert "signed again: .claude/agents/reviewer.md" in done.stdout

    (second / "project/.claude/settings.local.json").write_text("{}")
    assert forkprobe("check", cwd=second).stdout.count(".claude/settings.local.json changed") == 2


def test_a_run_that_left_configuration_out_is_not_signed_anew(second):
    done = forkprobe("sign", "lanes/narrowed.yaml", "--key", "lanes/allowed_signers", cwd=second)
    assert (done.returncode, "an earlier release made the run" in done.stderr) == (1, True), done.stderr
