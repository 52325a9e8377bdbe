"""`--tx`, with real nodes on loopback that cannot see the lane's folder."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import psutil
import pytest
from evidence_files import text_of

from leftovers import processes_in
from support import run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.needs("bubblewrap")]

SERVER = """
import os, sys
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

assert not os.listdir(sys.argv[1])
socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(os.getpid(), listener.getsockname()[1], flush=True)
os.dup2(2, 1)
socketserver.startserver(listener, loop=True)
"""

# A node named `doomed` stops in mid-trial, and the others wait for that, so that it has one to lose.
PROBES = """
import asyncio, os
from pathlib import Path
from forkprobe import probe
from house_words import CASES

@probe("custom.where", cases=lambda lane: CASES)
async def test_where(trial, case):
    name, stuck = os.environ.get("NODE", "here"), os.environ.get("STUCK")
    print("this is no message")

    async def lead(main):
        if name == "doomed":
            Path(stuck).touch()
            await asyncio.Event().wait()

    while stuck and name != "doomed" and not Path(stuck).exists():
        await asyncio.sleep(0.1)
    await trial.play(lead)
    trial.observe("custom.where", name, case=case)
"""

HOOK = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/greet.sh'}
FILES = {
    "ours/test_ours.py": PROBES,
    "ours/house_words.py": "CASES = ['a', 'b']\n",
    "project/.claude/settings.json": {"hooks": {"SessionStart": [{"hooks": [HOOK]}]}},
    "project/greet.sh": "#!/bin/sh\necho the-hook-travelled\n",
}


@pytest.fixture
def lane(tmp_path):
    return write_lane(tmp_path / "lanes", files=FILES, version="2.1.358")


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@pytest.fixture
def start_node(lane, scratch):
    def start(name, **variables):
        blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", lane.parent, "--die-with-parent"]
        env = os.environ | {"TMPDIR": str(scratch), "NODE": name, **variables}
        command = [*blind, sys.executable, "-c", SERVER, lane.parent]
        server = stack.enter_context(subprocess.Popen(command, cwd=scratch, env=env, stdout=subprocess.PIPE))
        stack.callback(server.kill)
        pid, port = map(int, server.stdout.readline().split())
        return pid, ["--tx", f"socket=127.0.0.1:{port}"]

    with ExitStack() as stack:
        yield start


def run_and_kill(lane, stuck, pid, *flags):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run, lane, "--probes", "ours", "--patience", 120, *flags, only="custom")
        while not stuck.exists():
            assert not wait([running], 0.1).done, running.result().done.stderr
        family = psutil.Process(pid).children(recursive=True)
        os.kill(pid, signal.SIGKILL)
        result = running.result()
    _, alive = psutil.wait_procs(family, timeout=30)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    return result


def test_two_nodes_give_the_findings_and_evidence_of_one_machine(lane, start_node):
    (_, one), (_, two) = start_node("there"), start_node("there")
    remote = run(lane, "--probes", "ours", *one, *two, only="config.mode,custom")
    assert [f["observed"] for f in remote.findings("custom.where")] == ["there", "there"]
    assert "the-hook-travelled" in text_of(remote.out, "config.start_up/output.txt")
    local = run(lane, only="config.mode")
    assert remote.finding("config.mode")["status"] == "pass"
    assert [f for f in remote.findings() if f["boundary"] != "custom.where"] == local.findings()


def test_the_trial_of_a_killed_node_is_rerun_by_the_other(lane, start_node, scratch, tmp_path):
    stuck = tmp_path / "stuck"
    (pid, doomed), (_, spare) = (start_node(name, STUCK=str(stuck)) for name in ("doomed", "spare"))
    result = run_and_kill(lane, stuck, pid, *doomed, *spare)
    assert {f["case"]: f["observed"] for f in result.findings("custom.where")} == {"a": "spare", "b": "spare"}
    assert f"Lost worker {doomed[1]}" in result.done.stderr
    assert processes_in(scratch) == []


def test_with_no_node_left_the_findings_are_unknown(lane, start_node, scratch, tmp_path):
    pid, doomed = start_node("doomed", STUCK=str(tmp_path / "stuck"))
    result = run_and_kill(lane, tmp_path / "stuck", pid, *doomed)
    found = result.finding("custom.where")
    assert (result.decision, found["status"]) == ("hold", "unknown")
    assert f"no worker was left to run it ({doomed[1]}" in found["reason"]
    assert list(scratch.iterdir()) == []


def test_a_machine_that_cannot_be_reached_and_one_that_freezes_are_left_behind(lane, start_node, tmp_path):
    stuck = tmp_path / "stuck"
    (pid, frozen), (_, spare) = (start_node(name, STUCK=str(stuck)) for name in ("doomed", "spare"))
    with socket.socket() as closed, ThreadPoolExecutor() as threads:
        closed.bind(("127.0.0.1", 0))
        unreachable = f"socket=127.0.0.1:{closed.getsockname()[1]}"
        flags = ["--probes", "ours", "--patience", 10, "--tx", unreachable, *frozen, *spare]
        running = threads.submit(run, lane, *flags, only="custom")
        while not stuck.exists():
            assert not wait([running], 0.1).done, running.result().done.stderr
        os.kill(pid, signal.SIGSTOP)
        result = running.result()
    assert [f["observed"] for f in result.findings("custom.where")] == ["spare", "spare"]
    assert f"Lost worker {frozen[1]}: it was silent for 20 seconds" in result.done.stderr
    assert result.done.stderr.count(f"Lost worker {unreachable}: could not connect") == 1
