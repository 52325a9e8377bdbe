"""Runs lanes again and again under CPU load, and prints every finding that differs from the first run's."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path


def findings_of(out):
    """Everything about each finding but the paths of its evidence."""
    lanes = json.loads((out / "report.json").read_text())["lanes"]
    return {
        (lane["name"], finding["boundary"], finding["worker"], finding["case"]): finding | {"evidence": None}
        for lane in lanes
        for finding in lane["candidate"]["findings"]
    }


def run_once(options, out):
    command = [sys.executable, "-m", "forkprobe", "run", *options.lanes, "--candidate", options.candidate]
    flags = ["--out", out, "--no-baseline", "--no-cache", "--no-remedies"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return findings_of(out)


def main(options, folder):
    first, differing = None, 0
    for number in range(1, options.runs + 1):
        began = time.perf_counter()
        findings = run_once(options, folder / ("first" if first is None else "latest"))
        first = first or findings
        keys = sorted((key for key in first | findings if first.get(key) != findings.get(key)), key=str)
        unknown = sum(finding["status"] == "unknown" for finding in findings.values())
        cost = f"{time.perf_counter() - began:.0f} s, load {os.getloadavg()[0]:.1f}"
        print(f"Run {number}: {len(findings)} findings, {unknown} unknown, {len(keys)} differ ({cost})")
        for key in keys:
            print(f"  {first.get(key)}\n  {key[0]}: {findings.get(key)}")
        if keys:
            differing += 1
            print(f"  Its evidence is in {(folder / 'latest').rename(folder / f'run{number}')}")
    return int(differing > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanes", nargs="*", default=["lanes"])
    parser.add_argument("--candidate", default="2.1.358")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--load", type=int, default=os.cpu_count(), help="processes that only spin")
    arguments = parser.parse_args()
    Path("reports").mkdir(exist_ok=True)
    with ExitStack() as stack:
        for _ in range(arguments.load):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        sys.exit(main(arguments, Path(tempfile.mkdtemp(prefix="repeatability-", dir="reports"))))
