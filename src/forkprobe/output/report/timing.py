"""Lays a trial's timeline out as a diagram: one row for each worker, one column for each step."""

from collections.abc import Iterator
from dataclasses import dataclass

from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.observation import Moment, depth_of, type_of
from forkprobe.output.report.escaping import clip
from forkprobe.output.report.groups import grouped
from forkprobe.verdict.findings import TrialSummary

_LETTER, _NOTES, _STEP, _ROW, _INDENT = 7.3, 200, 12, 20, 10

SHAPES = {
    "request": "h0",
    "calls": "m0-3l3 3-3 3-3-3z",
    "ends": "m0-5v10",
    "fault": "m-4-4l8 8m0-8l-8 8",
    "dropped": "m-3 5l6-10",
    "stop": "m-4-4h8v8h-8z",
}
"""SVG path data for each kind of step, relative to its place. A launch is a line to the worker's row."""

_LINES = {"launches": "m-5-6v9h12", "runs": "m-9 0h18", "waits": "m-9 0h18"}
_MEANINGS = {
    "launches": "starts a worker",
    "runs": "at work",
    "waits": "waits for its worker",
    "request": "asks the model",
    "calls": "calls a tool",
    "ends": "ends its turn",
    "fault": "gets an error",
    "dropped": "hangs up",
    "stop": "is told to stop",
}
_ARRIVALS = {"launcher": "result to launcher", "main": "result to main", "lost": "result lost"}


@dataclass(frozen=True)
class Row:
    """One worker's line in a timing diagram."""

    label: str
    x: int
    y: int
    note: str


@dataclass(frozen=True)
class Diagram:
    """The positions of everything in a timing diagram."""

    width: int
    height: int
    notes_x: int
    rows: list[Row]
    paths: dict[str, str]
    """Path data by what it draws: `runs`, `waits`, `launches`, and each of `SHAPES`."""

    @property
    def names_width(self) -> int:
        """The room that the workers' names take, to the left of the steps."""
        return round(max((row.x + (len(row.label) + 1) * _LETTER for row in self.rows), default=0))

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """The kind, a sample's path data and the meaning of each sign that the diagram uses."""
        return [(kind, (_LINES | SHAPES)[kind], _MEANINGS[kind]) for kind in self.paths]


def diagram(trial: TrialSummary) -> Diagram:
    """Lay out a trial's timeline."""
    timeline = trial.timeline
    steps = grouped(range(len(timeline)), lambda step: timeline[step].actor)
    order = list(_tree_order(timeline, list(steps)))
    records = {actor: _record_of(actor, trial.ledger) for actor in order}
    y = {actor: _ROW * row + _ROW // 2 for row, actor in enumerate(order)}
    paths = dict.fromkeys(("launches", "runs", "waits", *SHAPES), "")

    for actor, own in steps.items():
        since = own[0]
        for step, following in zip(own, [*own[1:], None], strict=True):
            moment, place = timeline[step], f"M{_x(step)} {y[actor]}"
            children = [child for child in _launched(moment) if child in y]
            paths["launches"] += "".join(f"{place}V{y[child]}H{_x(steps[child][0])}" for child in children)
            if moment.kind in SHAPES:
                paths[moment.kind] += place + SHAPES[moment.kind]
            until = len(timeline) if following is None else following
            waits = any(_is_awaited(records[child], steps[child][-1], until) for child in children)
            if waits:
                paths["waits"] += f"{place}H{_x(until)}"
            if waits or following is None or moment.kind == "ends":
                paths["runs"] += f"M{_x(since)} {y[actor]}H{_x(step)}" if step > since else ""
                since = until

    workers = {actor: timeline[steps[actor][0]].worker for actor in order}
    rows = [
        Row(clip(type_of(worker), 20), depth_of(worker) * _INDENT, y[actor] + 4, _note(records[actor]))
        for actor, worker in workers.items()
    ]
    notes_x = _x(len(timeline)) + _STEP // 2
    return Diagram(notes_x + _NOTES, _ROW * len(rows), notes_x, rows, {k: d for k, d in paths.items() if d})


def _x(step: int) -> int:
    return _STEP // 2 + step * _STEP


def _launched(moment: Moment) -> list[str]:
    return moment.note.split() if moment.kind == "launches" else []


def _tree_order(timeline: list[Moment], actors: list[str]) -> Iterator[str]:
    """Each worker, then those that it launched."""
    left, stack = set(actors), actors[::-1]
    while stack:
        if (actor := stack.pop()) in left:
            left.remove(actor)
            yield actor
            stack += [child for m in timeline if m.actor == actor for child in _launched(m)][::-1]


def _record_of(actor: str, ledger: list[WorkerRecord]) -> WorkerRecord | None:
    """A scripted worker signs its output with its id."""
    return next((record for record in ledger if f"-{actor}-" in (record.output or "")), None)


def _is_awaited(record: WorkerRecord | None, last_step: int, launcher_resumes: int) -> bool:
    """Order alone does not show a wait: a background worker may just have been quick."""
    return record is not None and record.background is False and last_step < launcher_resumes


def _note(record: WorkerRecord | None) -> str:
    if record is None or record.depth == 0:
        return ""
    scheduling = {True: "background", False: "foreground", None: None}[record.background]
    return ", ".join(filter(None, (scheduling, _ARRIVALS.get(record.result_arrived or ""))))
