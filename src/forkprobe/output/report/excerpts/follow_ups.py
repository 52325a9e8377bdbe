"""Excerpts for a worker that goes on after its report: sent a follow-up, or sent back by a gate."""

import json
from collections.abc import Iterator

from forkprobe.evidence.observation import MAIN
from forkprobe.evidence.request import Request
from forkprobe.output.report.excerpts import markers
from forkprobe.output.report.excerpts.calls import described
from forkprobe.output.report.excerpts.lines import Excerpt, Line, listed, marked
from forkprobe.output.report.excerpts.recorded import Recorded
from forkprobe.verdict.findings import Finding


def _first_with(recorded: Recorded, actor: str, purpose: str, *, is_own: bool) -> tuple[int, Request] | None:
    """The first request with a marker of this actor's: one of its own, or else one of another worker's."""
    for number, request in enumerate(recorded.launch.requests):
        if request.actor and (request.actor == actor) == is_own and f"-{purpose}-{actor}-" in request:
            return number, request
    return None


def _asked(recorded: Recorded, finding: Finding) -> tuple[str, int, Request]:
    """The actor that was sent a follow-up, and its first request with the question."""
    actors = recorded.actors(finding.worker)
    return next((a, *found) for a in actors if (found := _first_with(recorded, a, "QUESTION", is_own=True)))


def _arrival(recorded: Recorded, actor: str, purpose: str, what: str) -> Line:
    if not (found := _first_with(recorded, actor, purpose, is_own=False)):
        return marked("searched", f"no other worker's request holds {what}")
    name = recorded.name(found[1].actor or "")
    return Line(f"request {found[0]}", f"{name} is the first to hold {what}", (name,))


def identity(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's request after the follow-up, beside its first."""
    actor, number, resumed = _asked(recorded, finding)
    first_number, first = next(iter(recorded.requests(actor).items()))
    before, after = set(first.tool_names), set(resumed.tool_names)
    moves = (("gains", after - before), ("loses", before - after))
    changes = {
        "model": resumed.model if resumed.model != first.model else "",
        "effort": _effort(resumed) if _effort(resumed) != _effort(first) else "",
        "tools": "; ".join(f"{verb} {listed(sorted(names))}" for verb, names in moves if names),
        "system prompt": "another" if first.system_prompt != resumed.system_prompt else "",
    }
    lines = [marked(label, text) if text else Line(label, "the same") for label, text in changes.items()]
    yield Excerpt(f"Request {number}, from {recorded.name(actor)} once resumed", lines)
    lines = [Line("model", first.model), Line("effort", _effort(first))]
    lines.append(Line("tools", listed(first.tool_names)))
    yield Excerpt(f"Request {first_number}, its first", lines, is_control=True)


def _effort(request: Request) -> str:
    """A request's `output_config`, which holds its effort."""
    return json.dumps(config, sort_keys=True) if (config := request.body.get("output_config")) else "not set"


def result(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The question in a worker's request, and who first held the answer. Or else one that never arrived."""
    if "call" in finding.detail:
        (call,) = (c for c in recorded.calls(recorded.actors(MAIN)[0]) if c.id == finding.detail["call"])
        told = "that it was sent" if finding.observed == "lost" else "that it failed"
        lines = [
            Line("calls", described(call)),
            Line("searched", "no request of the teammate holds it"),
            marked("main is told", told),
        ]
        yield Excerpt("A message to a teammate whose inbox cannot be written", lines)
        return
    actor, _, resumed = _asked(recorded, finding)
    lines = [
        Line("asked by", recorded.name(recorded.parents[actor])),
        *markers.marker_lines(resumed, markers.of(actor, "QUESTION")),
        _arrival(recorded, actor, "ANSWER", "its answer"),
    ]
    yield Excerpt(f"The follow-up to {recorded.name(actor)}", lines)


def gate_report(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """Who holds a worker's first report, and who its last words."""
    for actor in recorded.actors(finding.worker):
        if _first_with(recorded, actor, "REPORT", is_own=True):
            lines = [
                _arrival(recorded, actor, "REPORT", "its first report"),
                _arrival(recorded, actor, "OUTPUT", "what it said last"),
            ]
            yield Excerpt(f"{recorded.name(actor)}, which a gate sent back", lines)
            return
