"""Names trials, and follows a run's progress, without loading anything that runs them."""

import re
from typing import Protocol, runtime_checkable

from forkprobe.evidence.observation import Record, Role, TrialResult


class TrialSpec(Record):
    """A trial that a plan calls for, in terms that are the same on every machine."""

    lane: str
    role: Role
    probe: str
    repeat: int
    boundaries: list[str]


class Progress(Protocol):
    """Shows how far a run has got."""

    def expect(self, trials: int) -> None:
        """This many more are to run."""

    def advance(self, result: TrialResult) -> None:
        """One has ended."""


@runtime_checkable
class TypesProgress(Protocol):
    """Also shows how far a trial that starts every agent type has got."""

    def partway(self, trial: str, done: int, types: int, seconds_left: float) -> None:
        """So many of its types have been probed. This may be called from any thread."""


def probe_name(test_id: str) -> str:
    """`wait.main_waits` for `probes/test_wait.py::test_main_waits[...]`."""
    module, _, function = test_id.partition("[")[0].rpartition("::")
    return ".".join(
        re.sub(r"^test_|\.py$", "", part) for part in (module.rpartition("/")[2], function)
    ).lstrip(".")
