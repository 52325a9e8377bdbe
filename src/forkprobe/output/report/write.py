"""Writes a report's files."""

from pathlib import Path

from pydantic import TypeAdapter

from forkprobe.builds.cache import write_atomically
from forkprobe.output.report.lanes import headline, lane_views, upgrade_headline
from forkprobe.output.report.overview import overview
from forkprobe.output.report.page import LanePage
from forkprobe.output.report.tables import differences, matrix
from forkprobe.output.report.templating import render
from forkprobe.verdict.findings import Report

STEP_SUMMARY_BYTES = 1_000_000
"""GitHub drops a step summary of more than 1 MiB."""


def write_reports(report: Report, folder: Path) -> None:
    """Write every report into a folder. All are rendered first, and report.json is written last."""
    lanes = lane_views(report)
    pages = [LanePage(lane, folder, among=len(lanes), judged_on=report.judged_on) for lane in lanes]
    values = {
        "report": report,
        "lanes": lanes,
        "headline": headline(report),
        "upgrade": upgrade_headline(lanes),
    }
    markdown = render("report.md.j2", **values, detailed=True)
    if len(markdown.encode()) > STEP_SUMMARY_BYTES:
        markdown = render("report.md.j2", **values, detailed=False)
    tables = {"overview": overview(pages), "matrix": matrix(lanes), "differences": differences(lanes)}
    files = {
        "report.html": render("report.html.j2", **values, **tables, pages=pages),
        "report.md": markdown,
        "junit.xml": render("junit.xml.j2", **values),
    }
    whole = TypeAdapter(Report).dump_json(report, indent=1)
    for name, text in files.items():
        write_atomically(folder / name, text.encode())
    write_atomically(folder / "report.json", whole)
