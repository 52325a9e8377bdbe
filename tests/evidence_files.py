"""Reads a run's evidence, whether it is stored as plain files or in archives."""

from pathlib import PurePosixPath

from forkprobe.output.archives import is_archive
from forkprobe.output.stored import evidence_files


def recorded(out, pattern="*"):
    """The text of each evidence file whose path ends as `pattern` does, by its path."""
    files = evidence_files(out)
    paths = sorted(p for p in files.digests if PurePosixPath(p).match(pattern) and not is_archive(p))
    return {path: files.read(path).decode() for path in paths}


def text_of(out, pattern):
    """The text of the first evidence file whose path ends as `pattern` does."""
    return next(iter(recorded(out, pattern).values()))


def everything_in(out):
    """All the text of an output folder, for a search for what must be nowhere in it."""
    plain = (path for path in out.rglob("*") if path.is_file() and path.suffix != ".xz")
    return "".join([*(path.read_text() for path in plain), *recorded(out).values()])
