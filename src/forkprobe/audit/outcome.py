"""What an audit concludes, and how it is shown."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from forkprobe.evidence.ledger import Denial, WorkerRecord
from forkprobe.text import count, printable

Kind = Literal[
    "denial",
    "failed",
    "partial",
    "stopped",
    "unaccounted",
    "undelivered",
    "stream",
    "transcript",
    "write",
    "required",
]


@dataclass(frozen=True, slots=True)
class Reason:
    """One ground for refusing a run."""

    kind: Kind
    message: str
    worker: str | None = None
    """The worker's id, where one worker is at fault."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """The verdict on a run, with its workers. It is true if the run is accepted."""

    workers: list[WorkerRecord]
    reasons: list[Reason]
    allowed_denials: list[Denial]
    notes: list[str]
    """What the audit could not see."""

    @property
    def accepted(self) -> bool:
        """Whether there is no reason to refuse the run."""
        return not self.reasons

    def __bool__(self) -> bool:
        return self.accepted

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"schema": 1, "accepted": self.accepted, **asdict(self)}

    def __str__(self) -> str:
        lines = [*_tree(self.workers), ""]
        lines += [f"Allowed denial: {describe(denial)}" for denial in self.allowed_denials]
        lines += [f"Note: {note}" for note in self.notes]
        if self.accepted:
            lines.append(f"Accepted: {count(len(self.workers), 'worker')} completed.")
        else:
            lines.append(f"Refused for {count(len(self.reasons), 'reason')}:")
            lines += [f"  {reason.kind}: {reason.message}" for reason in self.reasons]
        return "\n".join(map(printable, lines))


def describe(denial: Denial) -> str:
    """A denied call, written as `Tool(subject)`."""
    return f"{denial.tool}({denial.subject})" if denial.subject else denial.tool


def _tree(workers: list[WorkerRecord]) -> Iterator[str]:
    youngest = {worker.parent: worker for worker in workers}
    indents: dict[str | None, str] = defaultdict(str)
    for worker in workers:
        branch = ""
        if worker.parent is not None:
            last = youngest[worker.parent] is worker
            branch = indents[worker.parent] + ("└─ " if last else "├─ ")
            indents[worker.id] = indents[worker.parent] + ("   " if last else "│  ")
        name = f"{worker.path.rpartition('/')[2]} [{worker.id}]" if worker.depth else worker.path
        yield f"{branch}{name}: {', '.join(_facts(worker))}"


def _facts(worker: WorkerRecord) -> Iterator[str]:
    yield worker.state
    if worker.background:
        yield "background"
    if worker.denials:
        yield count(len(worker.denials), "denial")
    if worker.writes:
        yield f"wrote {count(len(worker.writes), 'file')}"
