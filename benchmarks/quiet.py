"""Runs a sound lane on releases between which nothing relevant changed, and counts the false alarms."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import yaml
from recall import describe

from forkprobe.output.stored import load_runs
from forkprobe.verdict.differences import differences

FOLDER = Path(__file__).with_suffix("")


def run(baseline: str, out: Path, *flags: str) -> dict:
    """The report on the sound lane, whose version is `baseline`."""
    lane = out.parent / "lanes" / baseline / "sound.yaml"
    lane.parent.mkdir(parents=True, exist_ok=True)
    lane.write_text(f"{(FOLDER / 'lane.yaml').read_text()}version: {baseline}\n")
    command = [sys.executable, "-m", "forkprobe", "run", str(lane), "--out", str(out), "--no-remedies"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{out.name} could not be run:\n{done.stderr}")
    return json.loads((out / "report.json").read_text())["lanes"][0]


def alarms(report: dict) -> list[str]:
    """A line for each finding that keeps a comparison from being `no-regression`."""
    return [
        f"{report[side]['version']} {f['boundary']}@{f['worker']} [{f['case']}]: {f['reason']}"
        for side in ("candidate", "baseline")
        for f in report[side]["findings"]
        if f["status"] == "unknown" or f["trend"] == "regressed"
    ]


def compare_pair(baseline: str, candidate: str, out: Path) -> bool:
    """Print the comparison of two releases, and return whether it is `no-regression`."""
    report = run(baseline, out / candidate, "--candidate", candidate)
    changes, listed = report["changes"], report["differences"] or []
    summary = f"{report['comparison']}, {len(changes)} changes, {len(listed)} differences"
    print(f"{baseline} -> {candidate}  {summary}", *alarms(report), sep="\n    ", flush=True)
    for change in changes:
        print(f"    {describe(change)}", flush=True)
    return report["comparison"] == "no-regression"


def compare_with_itself(build: str, out: Path) -> bool:
    """Print how two runs of one build differ, and return whether they were compared and do not."""
    folders = [out / f"{build}-first", out / f"{build}-second"]
    for folder, cache in zip(folders, ("--cache", "--no-cache"), strict=True):
        run(build, folder, "--no-baseline", cache)
    found = differences(*(load_runs(folder)[0].trials for folder in folders))
    summary = "no recordings to compare" if found is None else f"{len(found)} differences"
    print(f"{build} twice  {summary}", *(found or ()), sep="\n    ", flush=True)
    return found == []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="*", help="a pair's newer release, or one that is run twice")
    parser.add_argument("--out", type=Path, default=Path("reports/quiet"), help="the folder for reports")
    options, listed = parser.parse_args(), yaml.safe_load((FOLDER / "pairs.yaml").read_text())
    known = [*(newer for _, newer in listed["pairs"]), *listed["twice"]]
    if strangers := [build for build in options.builds if build not in known]:
        parser.error(f"{strangers[0]} is not among {', '.join(dict.fromkeys(known))}")
    chosen = options.builds or known
    pairs = [compare_pair(*pair, options.out) for pair in listed["pairs"] if pair[1] in chosen]
    twice = [compare_with_itself(build, options.out) for build in listed["twice"] if build in chosen]
    print(f"\nNo regression in {sum(pairs)} of {len(pairs)} pairs.")
    print(f"No difference in {sum(twice)} of {len(twice)} builds that were run twice.")
    return int(not all(pairs + twice))


if __name__ == "__main__":
    sys.exit(main())
