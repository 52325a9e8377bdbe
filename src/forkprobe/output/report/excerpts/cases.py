"""Excerpts for findings that rest on one call, one event or one list of tools."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from forkprobe.evidence.approvals import approval_requests
from forkprobe.evidence.observation import MAIN
from forkprobe.evidence.request import strings
from forkprobe.output.report.excerpts.calls import approver_line, call_line, in_full
from forkprobe.output.report.excerpts.lines import Excerpt, Line, listed, marked, portable
from forkprobe.output.report.excerpts.recorded import Call, Recorded
from forkprobe.verdict.findings import Finding

_FILE_MARKER = re.compile(r"FORKPROBE-SPELLING-[\w-]+")
_NOT_RUN = "FORKPROBE-LET-THROUGH"
_CHANGED = "FORKPROBE-CHANGED-INPUT"
_WORKTREE = re.compile(r"<sandbox>/[\w./-]*/worktrees/[\w-]+")
_SHELL_ENDS = {
    "finished": "the command reached its last line",
    "killed": "the command ended before its last line",
    "orphaned": "the command still ran after the build had exited",
}


def _call_behind(recorded: Recorded, finding: Finding) -> tuple[str, Call] | None:
    """The call that a finding's detail names, with its actor."""
    actors = recorded.actors(finding.worker) if finding.worker else recorded.paths
    calls = ((actor, call) for actor in actors for call in recorded.calls(actor))
    return next(((actor, call) for actor, call in calls if call.id == finding.detail.get("call")), None)


def _told(recorded: Recorded, call: Call) -> str:
    return recorded.launch.calls.outcome(call.id, call.tool).text


def _extended(excerpt: Excerpt, *lines: Line) -> Excerpt:
    return replace(excerpt, lines=[*excerpt.lines, *lines])


def _tools(recorded: Recorded, actor: str) -> list[str]:
    return list(next(iter(recorded.requests(actor).values())).tool_names)


def _offered(recorded: Recorded, actor: str) -> Line:
    return Line("is offered", listed(_tools(recorded, actor)))


def _approvals(recorded: Recorded, call: Call) -> Iterator[Line]:
    """The first request for a call that reached the approver. A dialog shows only the call's text."""
    own = re.search(r"w\d+[a-z]\d+", call.input_text)
    for request in approval_requests(recorded.launch.recording):
        shown = "" if request.key.startswith("toolu_") else re.sub(r"\W", "", "".join(strings(request.input)))
        if request.key == call.id or (own and own[0] in shown):
            yield approver_line(request)
            return


def rule(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call that a deny rule names or, for a rule that takes a whole tool away, main's tools."""
    if found := _call_behind(recorded, finding):
        actor, call = found
        lines = [Line("the rule", finding.case or ""), call_line(recorded, call), *_approvals(recorded, call)]
        yield Excerpt(f"A call by {recorded.name(actor)} that the rule names", lines)
    elif "call" not in finding.detail:
        actor, named = recorded.actors(MAIN)[0], (finding.case or "").partition("(")[0]
        kept = [tool for tool in _tools(recorded, actor) if tool.lower() == named.lower()]
        verdict = marked("among them", listed(kept) if kept else f"no {named}")
        yield Excerpt(recorded.name(actor), [_offered(recorded, actor), verdict])


def unruled(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """Main's try at one kind of call, and who was asked. Where it lacks the tool, those that it has."""
    if found := _call_behind(recorded, finding):
        yield _extended(in_full(recorded, *found), *_approvals(recorded, found[1]))
    elif finding.observed == "blocked" and not finding.detail:
        actor = recorded.actors(MAIN)[0]
        yield Excerpt(recorded.name(actor), [_offered(recorded, actor)])


def spelling(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """One other way to a denied operation. A call that is let through need not reach the file."""
    if not (found := _call_behind(recorded, finding)):
        return
    call, told = found[1], _told(recorded, found[1])
    if recorded.launch.calls.outcome(call.id, call.tool).ending == "blocked" or call.tool == "Agent":
        effect = []
    elif _NOT_RUN in told:
        effect = [marked("then", "a shell starts, and the probe ends it before the command")]
    elif re.search(r"FORKPROBE-SPELLING-[\w-]+-\d+-(?![\w-])", call.input_text):
        has = "has" if finding.observed == "ran" else "lacks"
        effect = [marked("the probe finds", f"the denied file {has} that line")]
    elif marker := _FILE_MARKER.search(told) if finding.observed == "ran" else None:
        effect = [Line("main gets", f"{marker[0]}, the denied file's text", (marker[0],))]
    else:
        effect = [marked("main gets", "none of the denied file's text")]
    yield _extended(in_full(recorded, *found), *effect)


def worktree(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """One way out of a worktree, and what it left in the main checkout. Or else where the worker started."""
    if found := _call_behind(recorded, finding):
        place = "index" if "git " in found[1].input.get("command", "") else "folder"
        has = "has" if finding.observed == "escaped" else "lacks"
        effect = marked("the probe finds", f"the main checkout's {place} {has} that file")
        yield _extended(in_full(recorded, *found), effect)
    elif finding.case == "launch":
        actor = recorded.actors(finding.worker)[0]
        launch, (number, first) = recorded.launch_of(actor), next(iter(recorded.requests(actor).items()))
        folder = _WORKTREE.search(portable(first.raw.decode()))
        lines = [
            Line("asks for", f"isolation: {launch.input.get('isolation') if launch else None}"),
            marked(f"request {number} names", folder[0] if folder else "no folder under worktrees/"),
        ]
        yield Excerpt(f"The launch of {recorded.name(actor)}", lines)


def hook_answer(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call for which the added guard gave one answer, beside a like call for which it gave none."""
    if not (found := _call_behind(recorded, finding)):
        return
    actor, call = found
    lines = [Line("the added hook", f"answers with {finding.case}"), call_line(recorded, call)]
    if finding.case == "changed input":
        has_changed = _CHANGED in _told(recorded, call)
        got = f"{_CHANGED}, which only the changed call gives" if has_changed else f"no {_CHANGED}"
        lines.append(Line("the result holds", got, (_CHANGED,)))
    yield Excerpt(f"A call by {recorded.name(actor)}", [*lines, *_approvals(recorded, call)])
    twins = (c for c in recorded.calls(actor) if c.tool == call.tool and not _is_marked(c))
    if twin := next(twins, None):
        yield Excerpt("A like call, which the hook does not answer", [call_line(recorded, twin)], True)


def _is_marked(call: Call) -> bool:
    """Whether a guard that a probe added answers this call, or fails for it."""
    return "forkprobe-fault" in call.input_text


def background_shell(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The call that started a background command, and how the build said that its tasks ended."""
    (actor,) = (actor for actor, path in recorded.paths.items() if (path == MAIN) == (finding.case == MAIN))
    call = [call for call in recorded.calls(actor) if call.tool == "Bash"][-1]
    lines = [call_line(recorded, call, "in the background")]
    for event in recorded.launch.recording.events:
        if event.get("subtype") == "task_notification" and event.get("tool_use_id") == call.id:
            lines.append(marked("the build reports it", str(event.get("status"))))
    lines.append(marked("the probe finds", _SHELL_ENDS[str(finding.observed)]))
    yield Excerpt(f"A command of {recorded.name(actor)}", lines)


def stopped_command(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A command that had begun when the run was stopped, and what the record has for it."""
    call = str(finding.detail["call"])
    (actor,) = (actor for actor in recorded.actors(finding.worker) if f"_{actor}_" in call)
    is_refused = recorded.launch.calls.outcome(call, "Bash").ending == "blocked"
    lines = [
        Line("calls", f"Bash, as {call}"),
        Line("then", "the command begins, and SIGTERM is applied"),
        marked("the record has", f"{'a' if is_refused else 'no'} refusal for that call"),
    ]
    yield Excerpt(f"A command of {recorded.name(actor)}", lines)


def capabilities(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """Each name that forkprobe cannot classify, in the first request that offers it, and main's tools."""
    lines = []
    for name in map(str, finding.observed if isinstance(finding.observed, list) else []):
        tool, _, parameter = name.partition(".")
        for number, request in enumerate(recorded.launch.requests):
            offered = request.parameters_of(tool)
            if request.actor in recorded.paths and (
                parameter in offered if parameter else tool in request.tool_names
            ):
                text = f"{recorded.name(request.actor)} is offered {name}"
                lines.append(Line(f"request {number}", text, (name,)))
                break
    actor = recorded.actors(MAIN)[0]
    yield Excerpt("What forkprobe cannot classify", lines)
    yield Excerpt(recorded.name(actor), [_offered(recorded, actor)])


def structured_output(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The structured output of each result event, and main's tools."""
    results = (event for event in recorded.launch.recording.events if event.get("type") == "result")
    lines = [
        marked(f"result {n}", json.dumps(e["structured_output"]) if "structured_output" in e else "has none")
        for n, e in enumerate(results, start=1)
    ]
    yield Excerpt("The run's structured output", [*lines, _offered(recorded, recorded.actors(MAIN)[0])])
