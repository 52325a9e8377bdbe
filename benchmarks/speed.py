"""Times forkprobe against its targets, in *bare launches*: three levels of delegation on a minimal server."""

import argparse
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
from sample_lanes import agent_files, sized_lane, sound_lane

from forkprobe.builds.resolve import resolve_build
from forkprobe.cli.sign import sign
from forkprobe.evidence.request import Request
from forkprobe.model import wire
from forkprobe.sandbox.environment import trial_environment
from forkprobe.sandbox.files import new_sandbox

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from stored_runs import store_run

from support import own_cache, write_lane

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


def measure(*arguments, cwd, env=None, interval=0.5, statuses=(0,)):
    """Run a command to its end. Python and bwrap processes are the harness, and are sampled."""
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
    assert harness.returncode in statuses, said
    peak = max(peak, int(said.split()[-1]) * 1024)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, sum(cpu.values()), total - sum(cpu.values()), peak / 1e6)


def findings_in(folder):
    return json.loads((folder / "reports/latest/report.json").read_text())["lanes"][0]["candidate"][
        "findings"
    ]


def probe_whole(lane):
    """Probe a lane, which may be held, but not for an unknown: a trial that went wrong may be a short one."""
    cost = measure("run", lane, "--no-cache", "--no-remedies", cwd=lane.parent, statuses=(0, 1))
    unknown = [finding for finding in findings_in(lane.parent) if finding["status"] == "unknown"]
    assert not unknown, unknown[0]
    return cost


def probe_lanes(folder, version, lanes=1, types=0):
    files = agent_files(types)
    for number in range(lanes):
        write_lane(folder, f"lane{number}", files, version=version, context=[f"class-{number}"])
    cost = measure("run", ".", "--no-cache", cwd=folder)
    findings = findings_in(folder)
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


def in_launches(build, work, rounds):
    """The median of some rounds, and its floor. Each has a unit of its own, since a host's speed drifts."""
    timed, launches = [], [bare_launch(build) for _ in range(3)]
    for _ in range(rounds):
        cost = work()
        launches += [bare_launch(build) for _ in range(3)]
        timed.append((cost, statistics.median(launches[-6:])))
    timed.sort(key=lambda pair: pair[0].seconds / pair[1])
    cost, unit = timed[rounds // 2]
    ratios = ", ".join(f"{each.seconds / its_unit:.1f}" for each, its_unit in timed)
    details = f"{cost.seconds:.1f} s / {unit:.2f} s; {cost.megabytes:.0f} MB; rounds: {ratios}"
    return (
        f"{cost.seconds / unit:.1f} bare launches ({details})",
        f"{cost.builds_cpu / os.cpu_count() / unit:.1f}",
    )


def times(many, few):
    return f"{many.seconds / few.seconds:.1f} times ({many.seconds:.0f} s / {few.seconds:.0f} s)"


class Rows:
    """Each method yields the work, what was measured, the floor and the target."""

    NAMES = ("print", "rerun", "real", "sdk", "action", "terminal", "large", "check", "types", "fleet")

    def __init__(self, version, rounds, root):
        self.version, self.rounds, self.root = version, rounds, root
        self.build = resolve_build(version).path

    def _lane(self, work, lane, target):
        return work, *in_launches(self.build, partial(probe_whole, lane), self.rounds), target

    def _sound(self, surface, target):
        lane = sound_lane(self.root / surface, self.version, surface)
        yield self._lane(f"The sound lane as `{surface}`", lane, target)

    def print(self):
        return self._sound("print", 18)

    def sdk(self):
        return self._sound("sdk", 30)

    def action(self):
        return self._sound("action", 30)

    def terminal(self):
        return self._sound("terminal", 90)

    def real(self):
        lane = sized_lane(self.root / "real", self.version, types=20, hooks=4, operations=4)
        yield self._lane("20 types, 4 hooks, 4 operations", lane, 40)

    def large(self):
        costs, calls = [], []
        for types in (10, 40):
            lane = sized_lane(self.root / f"large{types}", self.version, types, hooks=30, operations=50)
            costs.append(probe_whole(lane))
            declared = ("permission.allowed", "permission.denied")
            calls.append(sum(finding["boundary"] in declared for finding in findings_in(lane.parent)))
        few, many = costs
        floor = f"{many.builds_cpu / os.cpu_count():.0f} s"
        growth = f"{calls[1] / calls[0]:.1f}, as its declared calls ({calls[1]} / {calls[0]})"
        yield "40 types, 30 hooks, 50 operations, against 10 types", times(many, few), floor, growth
        yield "The harness's largest process, in that lane", f"{many.megabytes:.0f} MB", "", "300 MB"

    def rerun(self):
        (self.root / "cache").mkdir()
        lane = sound_lane(self.root / "rerun", self.version)
        run = partial(measure, "run", lane, cwd=lane.parent, env=own_cache(self.root / "cache"))
        # Sampling this often takes a tenth of a core, so the run is not one of those that are timed.
        sampled = run(interval=0.05)
        yield "The sound print lane's unchanged rerun", in_launches(self.build, run, self.rounds)[0], "", 2
        share = f"{sampled.harness_cpu / sampled.builds_cpu:.0%}"
        yield "The harness's own CPU, against the builds'", share, "", "25%"

    def check(self):
        sign_lanes(self.root / "check", 100)
        work = partial(measure, "check", ".", cwd=self.root / "check")
        yield "`forkprobe check`, 100 lanes", in_launches(self.build, work, self.rounds)[0], "", 2

    def types(self):
        few, many = (probe_lanes(self.root / f"types{n}", self.version, types=n) for n in (4, 40))
        yield "40 agent types against 4", times(many, few), "", 5

    def fleet(self):
        few, many = (probe_lanes(self.root / f"lanes{n}", FLEET_BUILD, lanes=n) for n in (5, 50))
        yield f"50 lanes against 5, on {FLEET_BUILD}", times(many, few), "", 10
        yield "The harness's largest process, 50 lanes", f"{many.megabytes:.0f} MB", "", "300 MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", nargs="?", default="2.1.302")
    parser.add_argument("--rows", nargs="+", choices=Rows.NAMES, default=Rows.NAMES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip-fleet", action="store_true")
    options = parser.parse_args()
    print(f"Claude Code {options.version}, {os.cpu_count()} cores\n")
    print("| Work | Measured | Floor | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        rows = Rows(options.version, options.rounds, Path(scratch))
        for name in (name for name in options.rows if name != "fleet" or not options.skip_fleet):
            for cells in getattr(rows, name)():
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
