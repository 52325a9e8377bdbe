"""Probes a lane on each release of a range."""

import sys
from collections.abc import Sequence
from pathlib import Path

from forkprobe.builds.cache import write_atomically
from forkprobe.builds.resolve import Busy
from forkprobe.engine.plan import Options
from forkprobe.engine.snapshot import new_snapshot
from forkprobe.errors import InputError
from forkprobe.history.budget import Budget
from forkprobe.history.matrix import matrix_json, matrix_lines
from forkprobe.history.releases import Release, probe_release
from forkprobe.lane.load import LaneFile
from forkprobe.output.store import writing_to
from forkprobe.text import printable

MATRIX_FILE = "sweep.txt"
DATA_FILE = "sweep.json"


def run_sweep(
    source: LaneFile, versions: Sequence[str], options: Options, budget: Budget, out: Path, busy: Busy
) -> list[Release]:
    """Probe each release. The files are written after each, so a sweep that is cut short keeps them."""
    if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
        raise InputError(f"--out: {out} is not a folder")
    releases = []
    with new_snapshot() as snapshot:
        for version in versions:
            releases.append(probe_release(source, version, options, busy, budget.fetch, snapshot))
            text = "".join(f"{printable(line)}\n" for line in matrix_lines(releases, sys.maxsize))
            with writing_to(out):
                write_atomically(out / MATRIX_FILE, text.encode())
                write_atomically(out / DATA_FILE, matrix_json(source.name, releases).encode())
    return releases
