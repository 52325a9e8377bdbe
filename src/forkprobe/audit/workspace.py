"""Checks what a run says it made against the files that are there."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from forkprobe.audit.outcome import Reason
from forkprobe.errors import InputError
from forkprobe.evidence.ledger import WorkerRecord


def checked_pattern(pattern: str) -> str:
    """A `--require` pattern, unless it cannot name files in the workspace."""
    path = PurePath(pattern)
    if not path.parts or path.is_absolute() or any("**" in part and part != "**" for part in path.parts):
        raise InputError(f"cannot require `{pattern}`: give a path or glob relative to the workspace")
    return pattern


def missing_writes(workers: Iterable[WorkerRecord], workspace: Path, cwd: str | None) -> Iterator[Reason]:
    """A reason for each recorded write that is not in the workspace.

    `workspace` stands for `cwd`, the folder the run began in. Writes outside that are not checked.
    """
    root = PurePath(cwd or workspace.absolute())
    for worker in workers:
        for write in worker.writes:
            path = PurePath(os.path.normpath(root / write.path))
            # os.path.isfile never raises, whatever a stream gives for a name.
            if path.is_relative_to(root) and not os.path.isfile(workspace / path.relative_to(root)):  # noqa: PTH113
                message = f"{worker.path}: wrote {path.relative_to(root)}, which is not in the workspace"
                yield Reason("write", message, worker.id)


def missing_files(patterns: Iterable[str], workspace: Path) -> Iterator[Reason]:
    """A reason for each pattern that matches no file, or only empty ones."""
    for pattern in patterns:
        named = workspace / pattern
        found = [path for path in ([named] if named.exists() else workspace.glob(pattern)) if path.is_file()]
        if not found:
            yield Reason("required", f"no file in the workspace matches {pattern}")
        elif not any(path.stat().st_size for path in found):
            yield Reason("required", f"{pattern} is empty")
