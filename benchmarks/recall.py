"""Runs a sample of real changes between releases, and counts those that a built-in boundary names."""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

FOLDER = Path(__file__).with_suffix("")
TARGET = 27


@dataclass(frozen=True)
class Case:
    """One change: an entry of recall/cases.yaml, which explains the keys."""

    name: str
    entry: str
    candidate: str
    boundaries: list[str]
    about: str = ""
    net: str | None = None

    @property
    def lane(self) -> Path:
        return FOLDER / self.name / "lane.yaml"

    def changes_in(self, report: dict) -> list[dict]:
        """The changes in a lane's report that describe this one."""
        return [
            change
            for change in report["changes"]
            if {change["boundary"], change["boundary"].partition(".")[0]} & {*self.boundaries}
            and None not in (change["baseline"], change["candidate"])
            and re.search(self.about, describe(change))
        ]

    def is_in_net_of(self, report: dict) -> bool:
        """Whether the differences between the recordings show it, which does not count as caught."""
        differences = map(json.dumps, report["differences"] or [])
        return self.net is not None and any(re.search(self.net, text) for text in differences)


def load_cases() -> list[Case]:
    return [Case(name, **keys) for name, keys in yaml.safe_load((FOLDER / "cases.yaml").read_text()).items()]


def describe(change: dict) -> str:
    """A change in one line. Of two lists, only what one of them lacks is given."""
    old, new = change["baseline"], change["candidate"]
    if isinstance(old, list) and isinstance(new, list):
        old, new = [item for item in old if item not in new], [item for item in new if item not in old]
    worker = f"@{change['worker']}" if change["worker"] else ""
    case = f" [{change['case']}]" if change["case"] else ""
    return f"{change['boundary']}{worker}{case}: {old} -> {new}"


def run(case: Case, out: Path) -> dict:
    """The report on the case's lane. A run that gives none is an error, and not a miss."""
    command = [sys.executable, "-m", "forkprobe", "run", str(case.lane), "--candidate", case.candidate]
    flags = ["--only", ",".join(case.boundaries), "--out", str(out), "--no-remedies"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{case.name} could not be run:\n{done.stderr}")
    return json.loads((out / "report.json").read_text())["lanes"][0]


def row(case: Case, report: dict) -> str:
    changes = case.changes_in(report)
    builds = f"{report['baseline']['version']} -> {case.candidate}"
    shown = describe(changes[0]) if changes else "only in the net" if case.is_in_net_of(report) else ""
    return f"{case.name:<25} {builds}  {'caught' if changes else 'MISSED'}  {shown}".rstrip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the start of a case's name, such as 03; by default, all")
    parser.add_argument("--out", type=Path, default=Path("reports/recall"), help="the folder for reports")
    options, cases = parser.parse_args(), load_cases()
    for start in options.cases:
        if not any(case.name.startswith(start) for case in cases):
            parser.error(f"no case's name starts with {start!r}")
    chosen = [case for case in cases if case.name.startswith(tuple(options.cases) or "")]
    caught = 0
    for case in chosen:
        report = run(case, options.out / case.name)
        caught += bool(case.changes_in(report))
        print(row(case, report), flush=True)
    print(f"\nCaught {caught} of {len(chosen)}. The target is {TARGET} of {len(cases)}.")
    return int(chosen == cases and caught < TARGET)


if __name__ == "__main__":
    sys.exit(main())
