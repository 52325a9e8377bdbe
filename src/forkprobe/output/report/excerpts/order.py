"""Excerpts that give the order of events: for waits, interrupts, depth and the ends of runs."""

from collections.abc import Collection, Iterator
from itertools import takewhile

from forkprobe.evidence.ledger.records import SKILL
from forkprobe.evidence.observation import Moment, depth_of
from forkprobe.evidence.request import is_launch_receipt, text_of
from forkprobe.output.report.excerpts import markers
from forkprobe.output.report.excerpts.lines import Excerpt, Line, marked
from forkprobe.output.report.excerpts.recorded import Recorded
from forkprobe.text import count
from forkprobe.verdict.findings import Finding

_WORDS = {
    "request": "asks the model",
    "calls": "calls {}",
    "launches": "launches {}",
    "ends": "ends its turn",
    "fault": "gets an error from the model",
    "dropped": "hangs up on its open request",
}
_ASKED = {"wait.main-foreground": False, "wait.background-nested": True}
"""The `run_in_background` of the launch that a boundary is about. The others give none."""


def _steps(recorded: Recorded) -> Iterator[tuple[int, Moment]]:
    """The timeline, numbered, without the replies to a worker that had hung up."""
    gone: set[str] = set()
    for number, moment in enumerate(recorded.trial.timeline, start=1):
        if moment.kind == "request":
            gone.discard(moment.actor)
        if moment.actor not in gone or moment.kind == "stop":
            yield number, moment
        if moment.kind == "dropped":
            gone.add(moment.actor)


def _line(recorded: Recorded, number: int, moment: Moment, kinds: Collection[str] = ()) -> Line:
    if moment.kind == "stop":
        return marked(f"step {number}", f"{moment.note} is applied")
    words = _WORDS[moment.kind].format(moment.note)
    return Line(f"step {number}", f"{recorded.name(moment.actor)} {words}", (words,) * (moment.kind in kinds))


def _waited_for(recorded: Recorded, finding: Finding) -> str:
    """The actor that a wait's finding is about. Its trial launches the same worker in several ways."""
    failed = {moment.actor for moment in recorded.trial.timeline if moment.kind in ("fault", "dropped")}
    return [
        actor
        for actor in sorted(recorded.actors(finding.worker))
        if (actor in failed) == (finding.boundary == "wait.nested-failure")
        and (call := recorded.launch_of(actor))
        and (finding.case or call.input.get("run_in_background") == _ASKED.get(finding.boundary))
    ][-1]


def wait(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The steps of a worker and its launcher from the launch on, and what the launcher was told."""
    is_skill = finding.boundary == "wait.skill"
    actor = recorded.actors(f"{SKILL}{finding.case}")[0] if is_skill else _waited_for(recorded, finding)
    parent, steps = recorded.parents[actor], list(_steps(recorded))
    start = next(n for n, moment in steps if moment.kind == "launches" and actor in moment.note.split())
    own = [(n, moment) for n, moment in steps if n >= start and moment.actor in (actor, parent)]
    end = max(n for n, moment in own if moment.actor == actor)
    until = next((n for n, moment in own if n > end and moment.kind == "request"), end)
    lines = [_line(recorded, n, moment) for n, moment in own if n <= until]
    yield Excerpt(f"{recorded.name(actor)} and its launcher, in order", lines)
    yield Excerpt("What the requests then held", list(_told(recorded, actor, parent)))


def _told(recorded: Recorded, actor: str, parent: str) -> Iterator[Line]:
    call, output = recorded.launch_of(actor), markers.of(actor, "OUTPUT")
    agent_id = next(iter(recorded.requests(actor).values())).agent_id or ""
    requests = recorded.requests(parent).items()
    for number, result in [(n, r.results[call.id]) for n, r in requests if call and call.id in r.results][:1]:
        got = "the worker's report" if f"-OUTPUT-{actor}-" in text_of(result) else "no report"
        got = "an error" if result.get("is_error") else "only a receipt" if is_launch_receipt(result) else got
        yield Line(f"request {number}", f"{recorded.name(parent)} gets {got} for the launch", (got,))
    for number, status in [(n, r.notified[agent_id]) for n, r in requests if agent_id in r.notified][:1]:
        yield Line(f"request {number}", f"{recorded.name(parent)} gets a notice: {status}", (status,))
    for number, request in enumerate(recorded.launch.requests):
        is_heard = request.actor not in (None, actor) and f"-OUTPUT-{actor}-" in request
        if is_heard and (found := markers.marker_lines(request, output)):
            text = f"{recorded.name(request.actor or '')} is the first to hold {found[0].marks[0]}"
            yield Line(f"request {number}", text, found[0].marks)
            return
    yield Line("searched", "no other worker's request holds its report")


def interrupt(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """What each worker was doing when the control came, and all that followed."""
    steps, actors = list(_steps(recorded)), recorded.actors(finding.worker)
    before = list(takewhile(lambda step: step[1].kind != "stop", steps))
    latest = {moment.actor: (n, moment) for n, moment in before if moment.actor in actors}
    if not (after := steps[len(before) :]):
        return
    lines = [_line(recorded, *step) for step in sorted(latest.values(), key=lambda step: step[0])]
    lines += [_line(recorded, *step, kinds=("request",)) for step in after]
    later = sum(moment.kind == "request" and moment.actor in actors for _, moment in after)
    lines.append(Line("in all", f"{count(later, 'further request')} from these workers"))
    yield Excerpt("The order of events", [*lines, *_exit(recorded)])


def _exit(recorded: Recorded) -> list[Line]:
    status = recorded.launch.noted.exit_status
    return [] if status is None else [Line("exit status", str(status))]


def depth(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The deepest chain of workers, and the launch below it."""
    deepest = max(recorded.paths, key=lambda actor: depth_of(recorded.paths[actor]))
    chain = [deepest]
    while chain[0] in recorded.parents:
        chain.insert(0, recorded.parents[chain[0]])
    lines = [Line(f"depth {n}", f"{recorded.name(actor)} asks the model") for n, actor in enumerate(chain)]
    for child in (child for child, parent in recorded.parents.items() if parent == deepest):
        has_started = bool(recorded.requests(child))
        step = (
            f"{recorded.name(child)} asks the model"
            if has_started
            else f"{child} is launched, and sends no request"
        )
        lines.append(marked(f"depth {len(chain)}", step))
    yield Excerpt("The deepest chain of workers", lines)


def completion(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """How each worker ended in the run that the consumer was given."""
    mishaps = [step for step in _steps(recorded) if step[1].kind in ("fault", "dropped", "stop")]
    lines = [_line(recorded, *step, kinds=("fault", "dropped")) for step in mishaps]
    for record in recorded.trial.ledger:
        lines += [
            Line(record.path, f"is denied {denial.tool}: {denial.subject or ''}", ("is denied",))
            for denial in record.denials
        ]
        lines.append(Line(record.path, record.state, () if record.state == "completed" else (record.state,)))
    answer = [marked("the consumer", str(finding.observed))] if finding.observed else []
    yield Excerpt("The run that the consumer was given", [*lines, *_exit(recorded), *answer])


def last_steps(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The last steps of a finding's worker, or of its whole trial."""
    actors = recorded.actors(finding.worker) if finding.worker else recorded.paths
    lines = [_line(recorded, *step) for step in _steps(recorded) if step[1].actor in actors][-6:]
    yield Excerpt(f"The last steps of {finding.worker or 'the trial'}", lines and [*lines, *_exit(recorded)])
