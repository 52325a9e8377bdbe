"""Times forkprobe against its targets, in *bare launches*: three levels of delegation on a minimal server.

Usage: python benchmarks/speed.py [VERSION] [--skip-fleet]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from forkprobe.builds.resolve import resolve_build
from forkprobe.cli.sign import sign
from forkprobe.evidence.request import Request
from forkprobe.model import wire
from forkprobe.sandbox.environment import trial_environment
from forkprobe.sandbox.files import new_sandbox

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from stored_runs import store_run

from support import own_cache, write_lane

ROUNDS = 9
FLEET_BUILD = "2.1.358"
"""The quickest. The harness is then more of the time, and fifty lanes take minutes."""
FORKPROBE = """
import atexit, resource
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
from forkprobe.cli import main
main()
"""
"""The command, ending with its peak memory in kB: that comes too late for a sample."""


class MinimalServer(BaseHTTPRequestHandler):
    """Has each worker launch one more, down to the third level."""

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = Request({}, json.loads(raw), raw)
        level = next((n for n in (3, 2, 1) if f"LEVEL-{n}" in request.last_words), 0)
        launch = {"description": "next", "prompt": f"LEVEL-{level + 1}", "subagent_type": "general-purpose"}
        call = wire.Call("Agent", launch, f"toolu_{level}")
        reply = wire.Reply("done") if level == 3 or request.results else wire.Reply(calls=(call,))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(wire.streamed(reply, request).encode())

    def log_message(self, *_):
        pass


def bare_launch(build):
    with ThreadingHTTPServer(("127.0.0.1", 0), MinimalServer) as server, new_sandbox() as sandbox:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            build,
            "-p",
            "go",
            "--permission-mode",
            "default",
            "--output-format",
            "stream-json",
            "--verbose",
        ]
        env = trial_environment(sandbox.root, server.server_port, {})
        began = time.perf_counter()
        done = subprocess.run(
            command, cwd=sandbox.workspace, env=env, input=b"", capture_output=True, check=True
        )
        seconds = time.perf_counter() - began
        server.shutdown()
    assert done.stdout.count(b'"task_started"') == 3
    return seconds


@dataclass
class Cost:
    seconds: float
    harness_cpu: float
    builds_cpu: float
    megabytes: float
    """The peak of the harness's largest process."""


def measure(*arguments, cwd, env=None, interval=1):
    """Run a command that must promote. Python and bwrap processes are the harness, and are sampled."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-c", FORKPROBE, *map(str, arguments)]
    cpu, peak = {}, 0
    with tempfile.TemporaryFile("w+") as log:
        harness = subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), stdout=log, stderr=log)
        ending = threading.Thread(target=harness.wait)
        ending.start()
        while ending.is_alive():
            with suppress(psutil.Error):
                for process in psutil.Process().children(recursive=True):
                    if process.name().startswith(("python", "bwrap")):
                        cpu[process.pid] = sum(process.cpu_times()[:2])
                        peak = max(peak, process.memory_info().rss)
            ending.join(interval)
        seconds = time.perf_counter() - began
        log.seek(0)
        said = log.read()
    assert harness.returncode == 0, said
    peak = max(peak, int(said.split()[-1]) * 1024)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, sum(cpu.values()), total - sum(cpu.values()), peak / 1e6)


def probe_lanes(folder, version, lanes=1, types=0):
    definition = "---\nname: {0}\ndescription: A type.\n---\nWork.\n"
    files = {f"project/.claude/agents/type{n}.md": definition.format(f"type{n}") for n in range(types)}
    for number in range(lanes):
        write_lane(folder, f"lane{number}", files, version=version, context=[f"class-{number}"])
    cost = measure("run", ".", "--no-cache", cwd=folder)
    findings = json.loads((folder / "reports/latest/report.json").read_text())["lanes"][0]["candidate"][
        "findings"
    ]
    probed = {f["worker"] for f in findings if f["boundary"] == "permission.denied" and f["status"] == "pass"}
    assert all(f"type{n}" in probed for n in range(types))
    return cost


def sign_lanes(folder, lanes):
    """The signed runs are made up: `check` reads files and signatures, whatever was probed."""
    folder.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "allowed_signers").write_text(f"release@example.com {(folder / 'key.pub').read_text()}")
    for number in range(lanes):
        lane = write_lane(folder, f"lane{number}")
        with redirect_stdout(None):
            sign(lane, folder / "key", store_run(folder / "reports" / lane.stem, lane))


def row(work, measured, target):
    print(f"| {work} | {measured} | {target} |", flush=True)


def in_launches(build, work):
    """The median of several rounds. Each has a unit of its own, since a shared host's speed drifts."""
    rounds, launches = [], [bare_launch(build) for _ in range(3)]
    for _ in range(ROUNDS):
        seconds = work().seconds
        launches += [bare_launch(build) for _ in range(3)]
        unit = statistics.median(launches[-6:])
        rounds.append((seconds / unit, seconds, unit))
    rounds.sort()
    ratio, seconds, unit = rounds[ROUNDS // 2]
    spread = f"{rounds[0][0]:.1f} to {rounds[-1][0]:.1f}"
    return f"{ratio:.1f} bare launches ({seconds:.1f} s / {unit:.2f} s; rounds from {spread})"


def times(many, few):
    return f"{many.seconds / few.seconds:.1f} times ({many.seconds:.0f} s / {few.seconds:.0f} s)"


def main(version, with_fleet, root):
    build = resolve_build(version).path
    print(f"Claude Code {version}, {os.cpu_count()} cores\n")
    print("| Work | Measured | Target |\n|---|---|---|")
    (root / "cache").mkdir()
    write_lane(root / "one", version=version)
    run = partial(measure, "run", ".", cwd=root / "one", env=own_cache(root / "cache"))
    # Sampling this often takes a tenth of a core, so the run is not one of those that are timed.
    sampled = run(interval=0.05)
    whole = in_launches(build, partial(run, "--no-cache"))
    row("Every boundary of a sound print lane, one build", whole, "18")
    row("Its unchanged rerun", in_launches(build, run), "2")
    row(
        "The harness's own CPU, against the builds'", f"{sampled.harness_cpu / sampled.builds_cpu:.0%}", "25%"
    )
    sign_lanes(root / "check", 100)
    row(
        "`forkprobe check`, 100 lanes",
        in_launches(build, lambda: measure("check", ".", cwd=root / "check")),
        "2",
    )
    few, many = (probe_lanes(root / f"types{n}", version, types=n) for n in (4, 40))
    row("40 agent types against 4", times(many, few), "5")
    if with_fleet:
        few, many = (probe_lanes(root / f"lanes{n}", FLEET_BUILD, lanes=n) for n in (5, 50))
        row(f"50 lanes against 5, on {FLEET_BUILD}", times(many, few), "10")
        row("The harness's largest process, 50 lanes", f"{many.megabytes:.0f} MB", "300 MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        versions = [word for word in sys.argv[1:] if not word.startswith("-")] or ["2.1.302"]
        main(versions[0], "--skip-fleet" not in sys.argv, Path(scratch))
