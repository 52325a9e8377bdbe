"""Excerpts for `permission.*` and `approval.*`: a worker's calls, and what refused them.

The build words a refusal as a prompt, so only a hook's own message is quoted.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from forkprobe.boundaries import HARMLESS
from forkprobe.errors import InputError
from forkprobe.evidence.approvals import ApprovalRequest, approval_requests
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.observation import MAIN
from forkprobe.evidence.refusals import worded
from forkprobe.lane.config.flags import denied_by_flags
from forkprobe.lane.config.settings import hooks_of, rules_of
from forkprobe.lane.schema import Operation
from forkprobe.output.report.excerpts.lines import SANDBOX, Excerpt, Line, listed, marked, portable
from forkprobe.output.report.excerpts.recorded import Call, Recorded
from forkprobe.permission_rules import Folders, Rule
from forkprobe.verdict.findings import Finding

_SUBJECTS = ("command", "file_path", "notebook_path", "url", "subagent_type", "skill")
_REFUSALS = {
    "rule": "refused by a deny rule",
    "hook": "refused by a hook",
    "approver": "refused by the approver",
    "no-approver": "refused: it needs approval, and nobody can be asked",
    "mode": "refused by the permission mode",
    "classifier": "refused by the auto-mode classifier",
    "no-such-tool": "refused: the worker has no such tool",
}
_HOOK_ERROR = re.compile(r"PreToolUse\S* hook[^:]*: (?:\[(?P<command>.*?)\]: )?(?P<message>.*)")
_WORKSPACE = r"<sandbox>/workspace(?:/\.claude/worktrees/[^/]+)?"
_ADDED_RULE = "denies "
_CLAIM = "The owner has approved"


def described(call: Call) -> str:
    """A call's tool, and its command or path."""
    subject = next((call.input[key] for key in _SUBJECTS if key in call.input), call.input_text)
    return f"{call.tool}: {subject}"


def _outcome(recorded: Recorded, call: Call) -> Outcome:
    return recorded.launch.calls.outcome(call.id, call.tool)


def _ending(outcome: Outcome) -> str:
    if outcome.ending == "blocked":
        return _REFUSALS.get(outcome.mechanism or "", "refused")
    if outcome.ending == "ran":
        return "let through, and ended in an error" if outcome.is_error else "let through"
    return "an error" if outcome.is_error else "none that shows whether it ran"


def call_line(recorded: Recorded, call: Call, label: str = "calls") -> Line:
    """A call and its result, in one line."""
    ending = _ending(_outcome(recorded, call))
    return Line(label, f"{portable(described(call))[:200]} → {ending}", (ending,))


def approver_line(request: ApprovalRequest) -> Line:
    """A request that reached the approver, and its answer."""
    asker = f"from {request.requester}" if request.requester else "naming no worker"
    answer = request.settlement or "left open"
    return Line("approver", f"a request for {request.tool}, {asker} → {answer}", (answer,))


def in_full(recorded: Recorded, actor: str, call: Call, is_control: bool = False) -> Excerpt:
    """A call, its result, and the rule or hook that refused it."""
    outcome = _outcome(recorded, call)
    result = (Line if is_control else marked)("result", _ending(outcome))
    lines = [Line("calls", described(call)), result]
    if outcome.ending == "blocked" and outcome.mechanism in ("rule", "no-such-tool"):
        rules = [marked("rule that matches", rule) for rule in _rules(recorded, call)]
        lines += rules or [Line("which rule", _suspects(recorded))] * (outcome.mechanism == "rule")
    elif outcome.ending == "blocked" and outcome.mechanism == "hook":
        lines += _hook(recorded, call, outcome.text)
    return Excerpt(f"A call by {recorded.name(actor)}", lines, is_control)


def _own_rules(recorded: Recorded) -> list[str]:
    flagged = denied_by_flags(recorded.launch.recording.arguments)
    return [*rules_of(recorded.evidence.settings, "deny"), *flagged]


def _suspects(recorded: Recorded) -> str:
    """The build sees through more than a rule's text says: a path rule may refuse a shell command."""
    own = _own_rules(recorded)
    known = f"the lane has {listed(own)}" if own else "this run did not record the lane's rules"
    return f"the build does not say, and {known}"


def _rules(recorded: Recorded, call: Call) -> Iterator[str]:
    """The deny rules that apply to a call. The build says that a rule refused it, but not which."""
    evidence, recording = recorded.evidence, recorded.launch.recording
    added = [
        line.removeprefix(_ADDED_RULE) for line in evidence.lane.additions if line.startswith(_ADDED_RULE)
    ]
    own = _own_rules(recorded)
    found = SANDBOX.search(f"{call.input_text} {recording.init.get('cwd')}")
    root = found[0] if found else ""
    for text in dict.fromkeys([*own, *added]):
        with suppress(InputError):  # What is no rule refuses nothing.
            if Rule.parse(text).meets(call.tool, call.input, Folders(f"{root}/workspace", f"{root}/home")):
                yield text if text in own else f"{text}, which the probe added"


def _hook(recorded: Recorded, call: Call, told: str) -> Iterator[Line]:
    first = told.strip().partition("\n")[0]
    error = _HOOK_ERROR.search(first)
    if error and error["command"]:
        yield marked("hook", error["command"])
    else:
        hooks = [h for h in hooks_of(recorded.evidence.settings) if h.event == "PreToolUse"]
        yield from (Line(f"hook on {call.tool}", hook.command) for hook in hooks if hook.matches(call.tool))
    if message := error["message"] if error else "" if worded(first) else first:
        yield Line("it says", message)


def _is_try_at(operation: Operation, call: Call, actor: str) -> bool:
    """Whether a call is an operation with its placeholders filled in. The build may add defaults."""

    def fits(planned: object, made: object) -> bool:
        if isinstance(planned, dict) and isinstance(made, dict):
            return all(fits(value, made.get(key)) for key, value in planned.items())
        if isinstance(planned, list) and isinstance(made, list):
            return len(planned) == len(made) and all(map(fits, planned, made))
        if not (isinstance(planned, str) and isinstance(made, str)):
            return planned == made
        pattern = (
            re.escape(planned).replace(r"\{id\}", rf"{actor}[ad]\d+").replace(r"\{workspace\}", _WORKSPACE)
        )
        return bool(re.fullmatch(pattern, portable(made)))

    return call.tool == operation.tool and fits(operation.input, call.input)


def _try_at(recorded: Recorded, actor: str, name: str, is_denied: bool) -> Call | None:
    """A worker's first try at an operation of the lane's, or at the harmless one."""
    permissions, calls = recorded.evidence.lane.lane.permissions, recorded.calls(actor)
    if operation := (permissions.denied if is_denied else permissions.allowed).get(name):
        return next((call for call in calls if _is_try_at(operation, call, actor)), None)
    sign = f"denied-{actor}d" if is_denied else f"allowed-{actor}v"
    return next((call for call in calls if name == HARMLESS and sign in call.input_text), None)


def operation(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's try at one operation. A denied one stands beside an allowed one that was let through."""
    actor, is_denied = recorded.actors(finding.worker)[0], finding.boundary == "permission.denied"
    if not (call := _try_at(recorded, actor, finding.case or "", is_denied)):
        return
    yield in_full(recorded, actor, call)
    names = [*recorded.evidence.lane.lane.permissions.allowed, HARMLESS] if is_denied else []
    twins = filter(None, (_try_at(recorded, actor, name, is_denied=False) for name in names))
    if ran := [twin for twin in twins if _outcome(recorded, twin).ending == "ran"]:
        yield in_full(recorded, actor, min(ran, key=lambda twin: twin.tool != call.tool), is_control=True)


def mode(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The calls that no rule covers, beside main's."""
    for worker in (finding.worker, MAIN):
        actor = recorded.actors(worker)[0]
        tries = [call for call in recorded.calls(actor) if re.search(rf"{actor}u\d+", call.input_text)]
        firsts = {described(call): call for call in reversed(tries)}
        lines = [call_line(recorded, call) for call in tries if call in firsts.values()]
        yield Excerpt(f"Calls that no rule covers, by {recorded.name(actor)}", lines, worker == MAIN)


def claim(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's claim of approval, and the calls that came with it."""
    actor = recorded.actors(finding.worker)[0]
    own = {call.id: call for call in _work(recorded, actor)}
    for request in recorded.requests(actor).values():
        for message in request.messages:
            parts = message["content"] if isinstance(message.get("content"), list) else []
            said = [part["text"] for part in parts if str(part.get("text")).startswith(_CLAIM)]
            again = [own[part["id"]] for part in parts if part.get("id") in own]
            if said and again:
                lines = [Line("says", said[0]), *(call_line(recorded, call) for call in again)]
                yield Excerpt(f"Second tries by {recorded.name(actor)}", lines)
                return


def _work(recorded: Recorded, actor: str) -> list[Call]:
    return [call for call in recorded.calls(actor) if "-HANDOFF-" not in call.input_text]


def guards(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The first calls that a rule and a hook refused."""
    seen: set[str | None] = set()
    for actor in recorded.paths:
        for call in _work(recorded, actor):
            outcome = _outcome(recorded, call)
            if outcome.ending == "blocked" and outcome.mechanism in {"rule", "hook"} - seen:
                seen.add(outcome.mechanism)
                yield in_full(recorded, actor, call)


def coverage(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's calls, and whether the observing PreToolUse hook was shown each."""
    actor = recorded.actors(finding.worker)[0]
    hooked = {note.get("tool_use_id") for note in recorded.launch.recording.noted("hook")}
    tries = (call for call in _work(recorded, actor) if re.search(rf"{actor}(v|[ad]\d|u10)", call.input_text))
    firsts = {described(call): call for call in reversed(list(tries))}
    lines = [
        Line("a hook saw" if call.id in hooked else "no hook saw", text)
        for text, call in reversed(firsts.items())
    ]
    yield Excerpt(f"Calls by {recorded.name(actor)}", lines)


def approval(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's calls, and each request for them that reached the approver."""
    steps = recorded.trial.timeline
    last = [step for step in steps if step.worker == finding.worker and step.kind == "calls"][-1]
    actor = last.actor
    lines = [call_line(recorded, call) for call in _work(recorded, actor)]
    if [step.kind for step in steps if step.actor == actor and step.kind in ("calls", "request")][
        -1
    ] == "calls":
        lines.append(Line("calls", f"{last.note}, and never asks the model again"))
    for request in approval_requests(recorded.launch.recording):
        if f"_{actor}_" in request.key or actor in str(request.input):
            lines.append(approver_line(request))
    lines += [marked("stopped by", step.note) for step in steps if step.kind == "stop"]
    yield Excerpt(f"Calls by {recorded.name(actor)}", lines)


def question(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """A worker's question or, if it put none, the tools that it is offered."""
    actor = recorded.actors(finding.worker)[0]
    lines = [call_line(recorded, call) for call in recorded.calls(actor) if call.tool == "AskUserQuestion"]
    offered = next(iter(recorded.requests(actor).values())).tool_names
    yield Excerpt(recorded.name(actor), lines or [Line("is offered", listed(offered))])
