"""Hooks that misbehave, and a harness that is stopped in mid-trial."""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from evidence_files import recorded, text_of

from forkprobe.builds.cache import cache_folder
from leftovers import processes_in
from support import SOUND, Run, own_cache, run, write_lane

pytestmark = pytest.mark.build

CONTAINED = pytest.mark.needs("bubblewrap")
LEVELS = [pytest.param(level, marks=CONTAINED) for level in ("bubblewrap", "network")]


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


def lane_with_hook(folder, command, **changes):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
    return write_lane(
        folder, files={"project/.claude/settings.json": {"hooks": hooks}}, version="2.1.358", **changes
    )


def probe(lane, scratch, *flags, level=None):
    env = {"TMPDIR": str(scratch)} | ({"FORKPROBE_CONTAINMENT": level} if level else {})
    return run(lane, *flags, only="config.mode", env=env)


def output(result):
    return text_of(result.out, "config.start_up/output.txt")


@CONTAINED
def test_a_hook_cannot_write_outside_the_sandbox(tmp_path, scratch):
    """The hook can see this folder, since it is on PATH, and still cannot change it."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/seen").touch()
    lane = lane_with_hook(
        tmp_path, f"ls {tmp_path}/bin; touch {tmp_path}/bin/out {tmp_path}/out; touch in && echo wrote"
    )
    result = run(lane, only="config.mode", env={"PATH": f"{os.environ['PATH']}:{tmp_path}/bin"})
    assert "seen\\nwrote" in output(result)
    assert not [*tmp_path.glob("out"), *tmp_path.glob("bin/out"), *tmp_path.glob("project/in")]


@CONTAINED
def test_a_hook_cannot_read_the_users_credentials(tmp_path):
    home = tmp_path / "home"
    (home / ".ssh").mkdir(parents=True)
    (home / ".ssh/key").write_text("made-up-key")
    (home / "notes").write_text("ordinary-notes")
    lane = lane_with_hook(tmp_path, f"cd {home}; cat notes .ssh/*; true")
    env = {"HOME": str(home), "FORKPROBE_CACHE": str(cache_folder()), "PATH": f"{os.environ['PATH']}:{home}"}
    said = output(run(lane, only="config.mode", env=env))
    assert "ordinary-notes" in said
    assert "made-up-key" not in said


@pytest.mark.parametrize("level", LEVELS)
def test_a_hook_cannot_dial_a_loopback_server_outside_the_trial(tmp_path, scratch, level):
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial = f"import socket; print('errno', socket.socket().connect_ex({server.getsockname()}))"
        result = probe(lane_with_hook(tmp_path, f'{sys.executable} -c "{dial}"'), scratch, level=level)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "errno 111" in output(result)
    assert result.finding("config.mode")["status"] == "pass"


@pytest.mark.parametrize("level", [*LEVELS, "none"])
def test_a_daemon_ends_with_its_trial(tmp_path, scratch, level):
    daemon = "import os, time; os.fork() and os._exit(0); os.setsid(); time.sleep(600)"
    bare = "env -i " if sys.platform == "linux" else ""
    command = f"{bare}{sys.executable} -c '{daemon}' $HOME >/dev/null 2>&1 && echo daemon-started"
    assert "daemon-started\\n" in output(probe(lane_with_hook(tmp_path, command), scratch, level=level))
    assert processes_in(scratch) == []
    assert list(scratch.iterdir()) == []


def test_a_start_that_is_slow_but_at_work_has_not_hung(tmp_path, scratch):
    lane = lane_with_hook(tmp_path, "timeout 7 sh -c 'while :; do :; done'; true")
    assert probe(lane, scratch, "--patience", 5).finding("config.mode")["status"] == "pass"


@pytest.mark.parametrize("hang", ["sleep 600", "while :; do :; done"])
def test_a_hook_that_hangs_gives_unknown(tmp_path, scratch, hang):
    result = probe(lane_with_hook(tmp_path, f"trap '' TERM; {hang}"), scratch, "--patience", 3)
    assert result.finding("config.mode")["status"] == "unknown"
    assert processes_in(scratch) == []


def test_a_hook_that_floods_its_output_leaves_bounded_evidence(tmp_path, scratch):
    result = probe(lane_with_hook(tmp_path, "yes | head -c 30000000"), scratch)
    assert max(map(len, recorded(result.out).values())) <= 64_000_000
    assert processes_in(scratch) == []


@CONTAINED
def test_bypass_permissions_starts_for_whoever_runs_the_tests(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", permission_mode="bypassPermissions")
    assert run(lane, only="config.mode").finding("config.mode")["observed"] == "bypassPermissions"


@pytest.mark.parametrize("level", [*LEVELS, pytest.param("none", marks=CONTAINED)])
def test_an_ordinary_user_can_probe_a_lane_that_bypasses_permissions(tmp_path, level):
    lane = write_lane(tmp_path, version="2.1.358", permission_mode="bypassPermissions")
    ordinary = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1234", "--cap-drop", "ALL"]
    command = [
        *ordinary,
        sys.executable,
        "-m",
        "forkprobe",
        "run",
        lane,
        "--jobs",
        "1",
        "--only",
        "config.mode,wait.main",
    ]
    env = os.environ | {"FORKPROBE_CONTAINMENT": level}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    result = Run(done, tmp_path / "reports/latest")
    assert result.lane["containment"] == level
    assert result.finding("config.mode")["observed"] == "bypassPermissions"
    assert result.finding("wait.main")["status"] == "pass"


@CONTAINED
def test_managed_configuration_is_put_where_the_build_looks(tmp_path):
    definition = "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n"
    files = {
        "managed/managed-settings.json": {"permissions": {"deny": ["Agent(fork)"]}},
        "managed/.claude/agents/reviewer.md": definition,
        "project/.claude/agents/reviewer.md": definition,
    }
    delegation = SOUND["delegation"] | {"types": ["reviewer"]}
    lane = write_lane(
        tmp_path, files=files, version="2.1.358", managed_config="managed", delegation=delegation
    )
    result = run(lane, only="config,context.fork")
    assert result.finding("config.settings")["detail"] == {"sources": ["policySettings"]}
    assert result.observed("config.definition")["reviewer"] == "managed"
    assert set(result.observed("context.fork").values()) == {"unavailable"}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_harness_leaves_no_process_and_no_report(tmp_path, scratch, stop, jobs):
    lane = lane_with_hook(tmp_path, "touch waiting; sleep 600")
    (tmp_path / "out").mkdir()
    command = [sys.executable, "-m", "forkprobe", "run", lane, "--out", tmp_path / "out", "--jobs", str(jobs)]
    env = os.environ | {"TMPDIR": str(scratch)} | own_cache(tmp_path)
    with subprocess.Popen(
        [*command, "--uncontained", "--patience", "600"],
        env=env,
        stderr=subprocess.DEVNULL,
        # A test run that was started in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as harness:
        while not list(scratch.glob("*/workspace/waiting")):
            with pytest.raises(subprocess.TimeoutExpired):
                harness.wait(0.1)
        family = psutil.Process(harness.pid).children(recursive=True)
        harness.send_signal(stop)
        assert harness.wait(120) not in (0, 1)
    _, alive = psutil.wait_procs(family, timeout=30)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert not list((tmp_path / "out").glob("report.*"))
    assert not list(scratch.glob("*/workspace"))
    assert not list(tmp_path.glob("results/*"))


@CONTAINED
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("full", ["out", "tmp"])
def test_a_full_disk_never_promotes(tmp_path, scratch, full, jobs):
    (tmp_path / "out").mkdir()
    lane = write_lane(tmp_path, version="2.1.358")
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "100000", "--tmpfs", tmp_path / full]
    command = [
        *small,
        sys.executable,
        "-m",
        "forkprobe",
        "run",
        lane,
        "--out",
        tmp_path / "out",
        "--no-cache",
    ]
    env = os.environ | {"TMPDIR": str(scratch)}
    done = subprocess.run(
        [*command, "--only", "context", "--jobs", jobs], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == (3 if full == "out" else 1), done.stdout + done.stderr
    assert "No space left" in done.stderr + done.stdout
    assert full == "out" or f"in {scratch}; make room there" in done.stderr + done.stdout
    assert "Traceback" not in done.stderr
    assert processes_in(scratch) == []
