"""Excerpts for findings that rest on one call, one event or one list of tools."""

import json
import re
from collections.abc import Iterator

from forkprobe.evidence.observation import MAIN
from forkprobe.output.report.excerpts.calls import call_line, in_full
from forkprobe.output.report.excerpts.lines import Excerpt, Line, listed, marked
from forkprobe.output.report.excerpts.recorded import Call, Recorded
from forkprobe.verdict.findings import Finding


def _call_behind(recorded: Recorded, actor: str, finding: Finding) -> Call | None:
    """The call that a finding's detail names, by its own id or by its attempt's."""
    calls = recorded.calls(actor)
    if attempt := finding.detail.get("attempt"):
        return next((call for call in calls if re.search(rf"{attempt}(?!\d)", call.input_text)), None)
    return next((call for call in calls if call.id == finding.detail.get("call")), None)


def _offered(recorded: Recorded, actor: str) -> Line:
    return Line("is offered", listed(next(iter(recorded.requests(actor).values())).tool_names))


def one_call(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call behind a finding. Where none was made, the worker's launch and its tools."""
    actor = recorded.actors(finding.worker or MAIN)[0]
    if call := _call_behind(recorded, actor, finding):
        yield in_full(recorded, actor, call)
    elif launch := recorded.launch_of(actor):
        yield Excerpt(f"The launch of {recorded.name(actor)}", [Line("input", launch.input_text)])
    else:
        yield Excerpt(recorded.name(actor), [_offered(recorded, actor)])


def hook_answer(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call for which the added guard gave one answer, and what became of it."""
    for actor in recorded.actors(finding.worker):
        if call := _call_behind(recorded, actor, finding):
            lines = [Line("the added hook", f"answers with {finding.case}"), call_line(recorded, call)]
            yield Excerpt(f"A call by {recorded.name(actor)}", lines)


def background_shell(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call that started a background command, and how the build said that its tasks ended."""
    (actor,) = (actor for actor, path in recorded.paths.items() if (path == MAIN) == (finding.case == MAIN))
    call = [call for call in recorded.calls(actor) if call.tool == "Bash"][-1]
    lines = [call_line(recorded, call, "in the background")]
    for event in recorded.launch.recording.events:
        if event.get("subtype") == "task_notification" and event.get("tool_use_id") == call.id:
            lines.append(marked("the build reports it", str(event.get("status"))))
    lines.append(marked("its process", str(finding.observed)))
    yield Excerpt(f"A command of {recorded.name(actor)}", lines)


def capabilities(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The tools that main is offered, and those that forkprobe cannot classify."""
    actor = recorded.actors(MAIN)[0]
    unclassified = finding.observed if isinstance(finding.observed, list) else []
    lines = [_offered(recorded, actor), marked("unclassified", listed(map(str, unclassified)))]
    yield Excerpt(recorded.name(actor), lines)


def structured_output(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The structured output of each result event, and main's tools."""
    results = (event for event in recorded.launch.recording.events if event.get("type") == "result")
    lines = [
        marked(f"result {n}", json.dumps(e["structured_output"]) if "structured_output" in e else "has none")
        for n, e in enumerate(results, start=1)
    ]
    yield Excerpt("The run's structured output", [*lines, _offered(recorded, recorded.actors(MAIN)[0])])
