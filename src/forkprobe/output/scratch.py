"""A store for trials whose evidence is copied elsewhere, or not kept."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forkprobe.output.store import Store, open_output


@contextmanager
def scratch_store() -> Iterator[Store]:
    """A store in a temporary folder, which lasts for the block."""
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as folder, open_output(Path(folder)) as store:
        yield store
