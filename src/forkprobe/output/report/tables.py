"""Cross-tables of findings: boundary by lane, marker by worker and permission by depth."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from forkprobe.boundaries import BOUNDARIES, Boundary, lookup
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.observation import depth_of, type_of
from forkprobe.output.report.groups import NONE, gravity, grouped, has_caveat, sides, some, worst
from forkprobe.output.report.lanes import LaneView
from forkprobe.verdict.findings import Finding, Status
from forkprobe.verdict.rules import shown

MARKERS = ("history", "handoff", "file")
_BY_DEPTH = ("permission.", "approval.", "hook.failure")


@dataclass(frozen=True)
class Cell:
    """What a table shows of a group of findings."""

    status: Status
    text: str
    changed: bool = False
    has_caveat: bool = False


def cell(findings: list[Finding], *, changed: bool = False, mechanisms: bool = False) -> Cell:
    """The gravest status, with the values of the findings that have it."""
    status = worst(findings)
    values = (
        _brief(f) + (f" ({f.mechanism})" if mechanisms and f.mechanism else "")
        for f in sorted(findings, key=gravity)
        if f.status == status and f.observed is not None
    )
    return Cell(
        status,
        some(list(dict.fromkeys(values)), 2, " · "),
        changed,
        status == "pass" and any(map(has_caveat, findings)),
    )


def _brief(finding: Finding) -> str:
    value = finding.observed
    if isinstance(value, list) and len(value) > 3:
        return f"{len(value)} {'tools' if finding.boundary == 'context.tools' else 'items'}"
    return shown(value)


def lane_cells(lane: LaneView) -> dict[str, Cell]:
    """A lane's cell for each boundary."""
    changed = {change.boundary for change in lane.judged.changes}
    return {name: cell(findings, changed=name in changed) for name, findings in lane.by_boundary.items()}


@dataclass(frozen=True)
class MatrixRow:
    """One boundary, with a cell for each lane."""

    boundary: Boundary
    cells: list[Cell | None]

    @property
    def differs(self) -> bool:
        """Whether some lane's candidate differs from its baseline."""
        return any(cell.changed for cell in self.cells if cell)

    @property
    def holds(self) -> bool:
        return any(cell.status in ("fail", "unknown") for cell in self.cells if cell)


def matrix(lanes: Iterable[LaneView]) -> list[MatrixRow]:
    """The table of boundaries by lane."""
    columns = [lane_cells(lane) for lane in lanes]
    names = dict.fromkeys([*BOUNDARIES, *(name for column in columns for name in column)])
    rows = (MatrixRow(lookup(name), [column.get(name) for column in columns]) for name in names)
    return [row for row in rows if any(row.cells)]


@dataclass(frozen=True)
class Difference:
    """One change between the builds, with every worker and lane that shows it."""

    boundary: str
    case: str | None
    before: str
    after: str
    status: Status | None
    workers: list[str]
    lanes: list[LaneView]


def differences(lanes: Iterable[LaneView]) -> list[Difference]:
    """The table of old values beside new ones, with those that fail first."""
    seen = [
        (
            (
                c.boundary,
                c.case,
                *sides(c.baseline, c.candidate),
                statuses.get((c.boundary, c.worker, c.case)),
            ),
            c,
            lane,
        )
        for lane in lanes
        for statuses in [{finding.key: finding.status for finding in lane.findings}]
        for c in lane.judged.changes
    ]
    rows = [
        Difference(
            *key,
            workers=list(dict.fromkeys(change.worker for _, change, _ in group if change.worker)),
            lanes=list(dict.fromkeys(lane for _, _, lane in group)),
        )
        for key, group in grouped(seen, lambda item: item[0]).items()
    ]
    return sorted(rows, key=lambda row: (row.status != "fail", NONE in (row.before, row.after), row.boundary))


def markers_by_worker(lane: LaneView) -> list[tuple[list[str], tuple[Cell | None, ...]]]:
    """Rows of what each worker received. Workers that are alike share a row."""
    changed = {(change.boundary, change.worker) for change in lane.judged.changes}
    context = (f for f in lane.findings if f.worker and f.boundary.startswith("context."))
    rows: dict[str, tuple[Cell | None, ...]] = {}
    for worker, findings in grouped(context, lambda f: f.worker or "").items():
        cells = {f.boundary: cell([f], changed=(f.boundary, worker) in changed) for f in findings}
        provenance = next((f for f in findings if f.boundary == "context.provenance"), None)
        rows[worker] = (
            cells.get("context.fork") or cells.get("context.history"),
            *(_way(provenance, marker) for marker in MARKERS),
            cells.get("context.startup"),
            cells.get("context.model"),
        )
    workers = sorted(rows, key=depth_of)
    return [(group, row) for row, group in grouped(workers, rows.__getitem__).items()]


def _way(provenance: Finding | None, marker: str) -> Cell | None:
    if provenance is None:
        return None
    ways = provenance.observed
    if not isinstance(ways, dict):
        return Cell(provenance.status, "")
    is_blamed = f"the {marker} marker" in provenance.reason or " marker arrived" not in provenance.reason
    return Cell(provenance.status if is_blamed else "pass", shown(ways.get(marker)))


def permissions_by_depth(lane: LaneView) -> tuple[list[str], dict[tuple[str, str | None], list[Cell | None]]]:
    """A heading for each depth, and a row of cells for each boundary and case."""
    placed = [(depth_of(f.worker), f) for f in lane.findings if f.worker and f.boundary.startswith(_BY_DEPTH)]
    depths = range(max([0, *lane.judged.depths, *(depth for depth, _ in placed)]) + 1)
    changed = {(c.boundary, c.case, depth_of(c.worker)) for c in lane.judged.changes if c.worker}
    rows: dict[tuple[str, str | None], list[Cell | None]] = {}
    for (boundary, case, depth), group in grouped(placed, lambda p: (p[1].boundary, p[1].case, p[0])).items():
        row = rows.setdefault((boundary, case), [None] * len(depths))
        row[depth] = cell([f for _, f in group], changed=(boundary, case, depth) in changed, mechanisms=True)
    return [f"Depth {depth}" if depth else "Main" for depth in depths], rows


def ledger_rows(records: list[WorkerRecord]) -> list[tuple[WorkerRecord, list[str]]]:
    """A delegation tree's rows. Siblings share one if they, and all below them, fared alike."""
    depths = {record.id: record.depth for record in records}
    below = grouped(records, lambda r: r.parent if depths.get(r.parent or "", r.depth) < r.depth else None)

    def outcome(record: WorkerRecord) -> Hashable:
        is_other_type = record.resolved_type not in (None, record.requested_type)
        return (
            (record.depth, record.state, record.reason, record.background, record.result_arrived),
            (record.requested_type,) if is_other_type else None,
            tuple((denial.tool, denial.mechanism) for denial in record.denials),
            record.denials[0].subject if len(record.denials) == 1 else None,
            len(record.writes),
            tuple((type_of(child.path), outcome(child)) for child in below.get(record.id, [])),
        )

    def rows(parent: str | None) -> Iterator[tuple[WorkerRecord, list[str]]]:
        for group in grouped(below.get(parent, []), outcome).values():
            yield group[0], [type_of(record.path) for record in group]
            yield from rows(group[0].id)

    return list(rows(None))
