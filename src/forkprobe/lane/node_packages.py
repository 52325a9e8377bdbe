"""Finds the installed packages that JavaScript imports by name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from forkprobe.lane.config.reading import parse_object, read_text

_IMPORT = re.compile(r"""(?:\brequire\(|\bimport\(?|\bfrom)\s*["']((?:@[\w.-]+/)?\w[\w.-]*)[/"']""")
NODES_OWN = {
    *("assert", "buffer", "child_process", "crypto", "events", "fs", "http", "https", "module", "net", "os"),
    *("path", "perf_hooks", "process", "readline", "stream", "timers", "url", "util", "zlib"),
}
"""Those of Node's own modules that hooks commonly load."""


def packages_in(code: str) -> set[str]:
    """The names, which include those of Node's own modules."""
    return set(_IMPORT.findall(code))


def entry_files(script: Path) -> Iterator[str]:
    """The paths at which Node may find what a script imports by name. They may lack their ending."""
    for name in sorted(packages_in(read_text(script))):
        folders = (above / "node_modules" / name for above in script.resolve().parents)
        if folder := next(filter(os.path.isdir, folders), None):
            listing = folder / "package.json"
            main = (parse_object(read_text(listing)) or {}).get("main") if listing.is_file() else None
            yield from (str(listing), str(folder / str(main or "index")))
