"""Excerpts for `context.*`: where markers stand in a worker's request.

Only the script's own words are quoted. Whatever stands around them, such as the build's prompts, is `…`.
"""

import json
import re
from collections.abc import Callable, Iterator

from forkprobe.evidence.observation import MAIN, type_of
from forkprobe.evidence.request import Request, blocks, strings
from forkprobe.output.report.excerpts.lines import Excerpt, Line, listed, marked
from forkprobe.output.report.excerpts.recorded import Recorded
from forkprobe.text import count
from forkprobe.verdict.findings import Finding

_MARKER = re.compile(r"FORKPROBE-(?:[A-Z]+-w\d+-[0-9a-f]+|STARTUP-[a-z-]+|DEFINITION-\d+)")
_SENTENCES = ("Remember {}.", "Your task is {}.")
_KINDS = {"tool_result": "tool result", "tool_use": "tool call"}

Choice = Callable[[str], bool]


def _places(request: Request) -> Iterator[tuple[str, object]]:
    yield "system prompt", request.body.get("system")
    yield "tools", request.body.get("tools")
    for number, message in enumerate(request.messages):
        for block in blocks(message):
            yield f"message {number}, {_KINDS.get(str(block.get('type')), message.get('role'))}", block


def marker_lines(request: Request, proves: Choice, also: Choice = lambda _: False) -> list[Line]:
    """A line for each place of a marker that is chosen. Those that prove the finding are highlighted."""
    lines = []
    for place, part in _places(request):
        for text in strings(part) if "FORKPROBE-" in json.dumps(part) else ():
            for marker in dict.fromkeys(_MARKER.findall(text)):
                if proves(marker) or also(marker):
                    lines.append(Line(place, _quoted(text, marker), (marker,) if proves(marker) else ()))
    return lines


def _quoted(text: str, marker: str) -> str:
    sentences = (sentence.format(marker) for sentence in _SENTENCES)
    own = next((sentence for sentence in sentences if sentence in text), marker)
    before, _, after = text.partition(own)
    return ("… " if before.strip() else "") + own + (" …" if after.strip() else "")


def of(actor: str, *purposes: str) -> Choice:
    """Chooses an actor's markers for these purposes."""
    return lambda marker: marker.startswith(tuple(f"FORKPROBE-{purpose}-{actor}-" for purpose in purposes))


def _foreign(recorded: Recorded, actor: str) -> Choice:
    """Chooses what other workers said and read, and what the parent was told."""
    told = of(recorded.parents[actor], "HANDOFF")
    return lambda marker: told(marker) or bool(re.match(rf"FORKPROBE-(HISTORY|FILE)-(?!{actor}-)", marker))


def _title(recorded: Recorded, actor: str, number: int) -> str:
    return f"Request {number}, from {recorded.name(actor)}"


def _received(recorded: Recorded, actor: str, is_control: bool = False) -> tuple[bool, Excerpt]:
    """Whether a worker received another conversation, and the request that shows it."""
    requests, foreign = recorded.requests(actor), _foreign(recorded, actor)
    inheriting = next((n for n, request in requests.items() if marker_lines(request, foreign)), None)
    number = min(requests) if inheriting is None else inheriting
    lines = marker_lines(requests[number], foreign, of(actor, "HANDOFF"))
    if inheriting is None:
        absence = f"no marker of another conversation, in {count(len(requests), 'request')}"
        lines.append(Line("searched", absence) if is_control else marked("searched", absence))
    else:
        owners = dict.fromkeys(mark.split("-")[2] for line in lines for mark in line.marks)
        lines.append(Line("planted in", f"the conversation of {listed(map(recorded.name, owners))}"))
    return inheriting is not None, Excerpt(_title(recorded, actor, number), lines, is_control)


def inheritance(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's request, beside one that shows the opposite."""
    if finding.observed == "unavailable":
        yield from _refused(recorded, finding.worker or "")
        return
    actor = recorded.actors(finding.worker)[0]
    parent = recorded.parents[actor]
    inherits, excerpt = _received(recorded, actor)
    yield excerpt
    if inherits:
        others = [other for other in recorded.parents if other in recorded.paths]
        others.sort(key=lambda other: (recorded.parents[other] != parent, "(" in recorded.paths[other]))
        controls = (_received(recorded, other, is_control=True) for other in others)
        if control := next((excerpt for has_history, excerpt in controls if not has_history), None):
            yield control
            return
    for number, request in recorded.requests(parent).items():
        if lines := marker_lines(request, of(parent, "HISTORY")):
            yield Excerpt(_title(recorded, parent, number), lines, is_control=True)
            return


def _refused(recorded: Recorded, worker: str) -> Iterator[Excerpt]:
    parent = recorded.actors(worker.rpartition("/")[0] or MAIN)[0]
    for child in (child for child, launcher in recorded.parents.items() if launcher == parent):
        call = recorded.launch_of(child)
        if call and call.input.get("subagent_type") == type_of(worker):
            is_error = recorded.launch.calls.outcome(call.id, call.tool).is_error
            lines = [
                Line("calls", f"{call.tool}, with subagent_type: {type_of(worker)}"),
                Line("result", "an error" if is_error else "no error"),
                marked("then", f"{count(len(recorded.requests(child)), 'request')} from that worker"),
            ]
            yield Excerpt(f"A launch by {recorded.name(parent)}", lines)
            return


def provenance(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The history and handoff markers in a worker's first request, and the file's marker in its last."""
    actor = recorded.actors(finding.worker)[0]
    requests, history = recorded.requests(actor), of(recorded.parents[actor], "HISTORY")
    first, last = min(requests), max(requests)
    lines = marker_lines(requests[first], lambda m: history(m) or of(actor, "HANDOFF", "FILE")(m))
    yield Excerpt(_title(recorded, actor, first), lines)
    yield Excerpt(_title(recorded, actor, last), marker_lines(requests[last], of(actor, "FILE")))


def first_request(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The part of a worker's first request that a boundary is about."""
    if finding.observed == "missing":
        yield from _refused(recorded, finding.worker or "")
        return
    actor = recorded.actors(finding.worker)[0]
    number, request = next(iter(recorded.requests(actor).items()))
    if finding.boundary == "context.model":
        lines = [marked("model", request.model)]
    elif finding.boundary == "context.startup":
        lines = marker_lines(request, lambda marker: "-STARTUP-" in marker)
        lines = lines or [marked("searched", "no marker of a CLAUDE.md file or of memory")]
    elif finding.boundary == "config.definition":
        lines = marker_lines(request, lambda marker: "-DEFINITION-" in marker)
        lines = lines or [marked("searched", "no marker of a definition of the lane's")]
    else:
        lines = [Line("tools", listed(request.tool_names))]
    yield Excerpt(_title(recorded, actor, number), lines)


def restriction(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The tools that main is offered and a nested worker's launcher is not, and which of them it has."""
    actor = recorded.actors(finding.worker)[0]

    def tools(of_actor: str) -> set[str]:
        return set(next(iter(recorded.requests(of_actor).values())).tool_names)

    parent, main = recorded.parents[actor], recorded.actors(MAIN)[0]
    lacking = tools(main) - tools(parent)
    lines = [
        Line("its launcher lacks", listed(sorted(lacking))),
        marked("of those, it has", listed(sorted(lacking & tools(actor)))),
    ]
    yield Excerpt(f"The tools of {recorded.name(actor)}, against main's", lines)
