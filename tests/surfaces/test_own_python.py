"""An application that needs its own virtual environment: `sdk.python`, and `surface: command`."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from forkprobe.builds.interpreters import application_sdk
from forkprobe.builds.sdks import installed_sdk
from forkprobe.errors import InputError
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import SHALLOW, forkprobe, own_cache, run, write_lane

OPTIONS = "import only_here\nfrom claude_agent_sdk import ClaudeAgentOptions as options\n"
SCRIPT = "import only_here, os\nos.execvp('claude', ['claude', '-p', 'Work'])\n"
FILES = {"project/app.py": OPTIONS, "project/job.py": SCRIPT}


def environment(folder, with_sdk=True):
    """A virtual environment with a package that forkprobe's lacks. It borrows the SDK from that one."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "only_here.py").write_text("")
    if with_sdk:
        (packages / "sdk.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python"


def sdk_lane(folder, keys=None, **sdk):
    changes = SHALLOW | {"surface": "sdk", "sdk": {"options": "app.py:options", **sdk}} | (keys or {})
    return write_lane(folder, files=FILES, **changes)


def found_sdk(lane):
    source = load_lane(lane)
    return application_sdk(source, gather(source))


@pytest.mark.build
def test_an_import_error_names_the_key(tmp_path):
    clean = run(sdk_lane(tmp_path), only="completion.clean").finding("completion.clean")
    assert clean["status"] == "unknown"
    assert "only_here" in clean["reason"]
    assert "`sdk.python`" in clean["reason"]


@pytest.mark.build
def test_the_application_runs_in_its_own_interpreter(tmp_path):
    environment(tmp_path / "env")
    found = run(sdk_lane(tmp_path, python="env/bin/python"), only="completion.clean")
    assert found.finding("completion.clean")["status"] == "pass"
    assert any("`sdk.python`" in line for line in found.lane["additions"])


def test_an_environment_that_prepare_made_comes_before_the_projects_own(tmp_path, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))
    environment(tmp_path / "project/.venv")
    record = ".venv/lib/python3/site-packages/claude_agent_sdk-0.1.2.dist-info"
    install = f"mkdir -p .venv/bin {record}; touch .venv/bin/python; echo Version: 0.1.2 > {record}/METADATA"
    lane = sdk_lane(tmp_path, {"prepare": install, "exclude": ".venv"}, python="project/.venv/bin/python")
    assert forkprobe("prepare", lane, "--uncontained").returncode == 0
    assert (found_sdk(lane).version, found_sdk(lane).python) == ("0.1.2", Path("workspace/.venv/bin/python"))


def test_it_may_be_in_the_project_or_on_the_path_and_match_a_pin(tmp_path, monkeypatch):
    python = environment(tmp_path / "project/.venv")
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    for given in (".venv/bin/python", "python", str(python)):
        lane = sdk_lane(tmp_path, {"exclude": ".venv"}, python=given, version=installed_sdk().version)
        assert found_sdk(lane).python == python


@pytest.mark.parametrize(
    ("sdk", "keys", "said"),
    [
        ({"python": "bare/bin/python"}, {}, "sdk.python: bare/bin/python has no claude-agent-sdk"),
        ({"python": "none/bin/python"}, {}, "sdk.python: no such program beside the lane or in its project"),
        ({"python": "true"}, {}, "sdk.python: true does not run as Python"),
        ({"python": "env/bin/python", "version": "0.0.1"}, {}, "sdk.version: is 0.0.1, but `sdk.python` has"),
        ({"python": "env/bin/python"}, {"version": "bundled"}, "add `sdk.version: 0"),
        ({"python": "env/bin/python", "options": None}, {"surface": "print"}, "sdk.python: has no effect"),
    ],
)
def test_one_that_cannot_host_the_lane_is_bad_input(tmp_path, sdk, keys, said):
    environment(tmp_path / "env")
    environment(tmp_path / "bare", with_sdk=False)
    with pytest.raises(InputError, match=said):
        found_sdk(sdk_lane(tmp_path, keys, **sdk))


@pytest.mark.build
def test_a_command_lane_uses_an_environment_that_is_named_activated_or_prepared(tmp_path):
    python = environment(tmp_path / "env")
    made = "python -m venv --without-pip .venv; cd .venv/lib/*/site-packages; touch only_here.py"
    lanes = {
        "named": {"command": [str(python), "job.py"]},
        "activated": {"command": ["python", "job.py"]},
        "prepared": {"command": [".venv/bin/python", "job.py"], "prepare": made},
    }
    lacking = {"command": [sys.executable, "job.py"]}
    for name, keys in (lanes | {"lacking": lacking}).items():
        write_lane(tmp_path / "lanes", name, FILES, **SHALLOW, surface="command", **keys)
    (tmp_path / "cache").mkdir()
    env = own_cache(tmp_path / "cache") | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    assert forkprobe("prepare", tmp_path / "lanes", "--uncontained", env=env).returncode == 0
    found = run(tmp_path / "lanes", only="completion.clean", env=env)
    for name in lanes:
        found.lane = found.lanes[name]
        assert found.finding("completion.clean")["status"] == "pass", name
    found.lane = found.lanes["lacking"]
    assert "install its packages with `prepare`" in found.finding("completion.clean")["reason"]
