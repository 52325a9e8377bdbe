"""Runs the action's shell steps as a runner would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from forkprobe.builds.cache import cache_folder
from support import ROOT, write_files, write_lane

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"] if "run" in step}


class Runner:
    def __init__(self, folder):
        self.folder, self.temp = folder, folder / "temp"
        self.output, self.summary = folder / "output", folder / "summary"
        self.temp.mkdir()

    def installed(self):
        (self.temp / "forkprobe").symlink_to(Path(sys.executable).parents[1])
        return self

    def step(self, name, env=None, **inputs):
        inputs = {key: spec["default"] for key, spec in ACTION["inputs"].items()} | inputs
        context = {f"inputs.{key}": value for key, value in inputs.items()}
        context |= {"runner.temp": str(self.temp), "steps.python.outputs.python-path": sys.executable}
        variables = {
            "RUNNER_TEMP": str(self.temp),
            "RUNNER_ENVIRONMENT": "self-hosted",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(self.output),
            "GITHUB_STEP_SUMMARY": str(self.summary),
        }
        for key, value in STEPS[name].get("env", {}).items():
            variables[key] = re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], value)
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
            cwd=self.folder,
            env=os.environ | variables | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.fixture
def runner(tmp_path):
    write_lane(tmp_path / "my lanes", version="2.1.358")
    return Runner(tmp_path)


def test_no_expression_reaches_a_script():
    assert not [name for name, step in STEPS.items() if "${{" in step["run"]]


@pytest.mark.slow
def test_it_installs_from_its_own_folder_and_checks(runner):
    assert runner.step("install", {"PIP_COMPILE": "0"}).returncode == 0
    assert runner.step("forkprobe", command="check", lanes="my lanes").returncode == 1
    assert "    lane: refused\n" in runner.summary.read_text()


@pytest.mark.build
def test_a_held_lane_fails_the_step_and_is_in_the_summary(runner):
    args = "--only=wait.main\r\n\n  --jobs=1\n--no-remedies\n--uncontained"
    inputs = {"lanes": "my lanes\n", "out": "my out", "args": args}
    done = runner.installed().step("forkprobe", {"FORKPROBE_CACHE": str(cache_folder())}, **inputs)
    assert (done.returncode, runner.output.read_text()) == (1, "status=1\ncomparison=unknown\n"), done.stdout
    assert runner.summary.read_text() == (runner.folder / "my out/report.md").read_text()


@pytest.mark.parametrize("name", ["command", "lanes", "candidate", "args"])
def test_an_input_stays_text_and_an_error_shows_no_stale_report(runner, name):
    write_files(runner.folder, {"reports/latest/report.md": "stale"})
    runner.summary.touch()
    inputs = {"command": "check", "lanes": "my lanes", name: '"; touch ran; $(touch ran)'}
    assert runner.installed().step("forkprobe", **inputs).returncode == 2
    assert runner.output.read_text() == "status=2\n"
    assert not (runner.folder / "ran").exists()
    assert "stale" not in runner.summary.read_text()


@pytest.mark.parametrize("status", [0, 1])
def test_a_runner_without_containment_gets_a_warning(runner, status):
    write_files(runner.folder, {"bin/bwrap": f"#!/bin/sh\nexit {status}"})
    done = runner.step("bubblewrap", {"PATH": f"{runner.folder / 'bin'}:{os.environ['PATH']}"})
    assert (done.returncode, "::warning::" in done.stdout) == (0, bool(status))


def test_only_the_builds_that_were_used_are_cached(runner):
    builds = runner.temp / "forkprobe-cache/builds"
    write_files(builds, {"old/sha256": "a" * 64, "used/sha256": "b" * 64})
    write_files(runner.folder, {"reports/latest/report.json": {"sha256": "b" * 64}})
    assert runner.step("builds").returncode == 0
    assert [path.name for path in builds.iterdir()] == ["used"]
    assert re.fullmatch(r"key=\d+-65\n", runner.output.read_text())
