import json
import os
import subprocess
import sys
import sysconfig

import pytest

from support import ROOT, write_files, write_lane

pytestmark = pytest.mark.build


def test_the_wheel_runs_from_a_repository_with_pytest_settings_of_its_own(tmp_path):
    """Dependencies come from this environment; forkprobe itself comes only from the wheel."""
    environment, repository = tmp_path / "environment", tmp_path / "repository"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    python = environment / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", ROOT], check=True
    )
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    write_lane(repository / "lanes", version="2.1.358")
    write_files(
        repository, {"conftest.py": "raise SystemExit(9)", "tox.ini": "[pytest]\naddopts = --no-such-flag"}
    )

    command = [environment / "bin/forkprobe", "run", "--only", "context.fork", "--jobs", "2"]
    done = subprocess.run(
        command, cwd=repository, env=os.environ, capture_output=True, text=True, check=False
    )

    assert done.returncode == 1, done.stderr
    assert (packages / "forkprobe/probes/test_context.py").is_file()
    out = repository / "reports/latest"
    assert {"report.html", "report.md", "junit.xml", "evidence"} <= {path.name for path in out.iterdir()}
    findings = json.loads((out / "report.json").read_text())["lanes"][0]["candidate"]["findings"]
    assert {f["status"] for f in findings if f["boundary"] == "context.fork"} == {"pass"}
