"""Writes a report's files."""

from pathlib import Path

from forkprobe.trial.cache import write_atomically
from forkprobe.verdict.findings import Report


def write_reports(report: Report, folder: Path) -> None:
    write_atomically(folder / "report.json", report.model_dump_json(indent=1).encode())
