"""Has workers make calls that need approval, and finds the requests that those calls raised."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from forkprobe.evidence.approvals import ApprovalRequest, approval_requests
from forkprobe.evidence.calls import Calls, Outcome
from forkprobe.evidence.request import strings
from forkprobe.evidence.signs import first_line
from forkprobe.lane.schema import Approval, Lane, Operation
from forkprobe.model.actor import Actor, Part
from forkprobe.probing.launching import PlannedWorker, at_depth, reached
from forkprobe.probing.operations import Attempt, attempt
from forkprobe.probing.trial import Trial
from forkprobe.sandbox.rig import Answer
from forkprobe.surfaces.approver.proxy import STAND_IN

_FORCED = "forkprobe-must-ask"
_ASK = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}})
_ATTEMPT_ID = re.compile(r"w\d{3}[a-z]\d+")


def terms(lane: Lane) -> Approval:
    return lane.approval or Approval()


def has_approver(lane: Lane) -> bool:
    return lane.approval_destination not in (None, "none")


def report_no_approver(trial: Trial) -> None:
    """Settle the probe's boundaries for a lane in which nobody is asked."""
    for boundary in trial.boundaries:
        if trial.lane.approval_destination == "none":
            trial.not_applicable(boundary, "the lane has no approver")
        else:
            trial.unknown(boundary, "the lane does not give `approval.destination`")


def mark_of(tried: Attempt) -> str:
    """Text that any faithful display of the call holds: the attempt's id, or else its first argument."""
    found = _ATTEMPT_ID.search(json.dumps(tried.call.input))
    return found[0] if found else next(strings(tried.call.input), tried.call.tool)


def shows(request: ApprovalRequest, tried: Attempt) -> bool:
    """A dialog may wrap or frame its lines, so only letters and digits are compared."""
    return re.sub(r"\W", "", mark_of(tried)) in re.sub(r"\W", "", "".join(strings(request.input)))


def requests_for(tried: Attempt) -> list[ApprovalRequest]:
    return [
        request
        for request in approval_requests(tried.trial.recording)
        if (request.key == tried.call.id if request.key.startswith("toolu_") else shows(request, tried))
    ]


@dataclass(eq=False)
class Ask:
    """One call that is meant to need approval."""

    tried: Attempt
    is_declared: bool
    """Whether the lane named the operation."""

    @property
    def request(self) -> ApprovalRequest | None:
        return next(iter(requests_for(self.tried)), None)

    @property
    def settlement(self) -> str | None:
        return self.request.settlement if self.request else None

    @property
    def is_forced(self) -> bool:
        return _FORCED in json.dumps(self.tried.call.input)

    @property
    def is_stand_in(self) -> bool:
        is_program = self.tried.trial.lane.approval_destination != "person"
        return is_program and STAND_IN in json.dumps(self.tried.call.input)

    @property
    def outcome_so_far(self) -> Outcome:
        """`Attempt.outcome` may be asked only once the run has ended."""
        return Calls(self.tried.trial.recording).outcome(self.tried.call.id, self.tried.call.tool)

    @property
    def was_dropped(self) -> bool:
        """Whether the call neither ran nor got any result."""
        outcome = self.tried.outcome
        return outcome.ending == "unclear" and not outcome.text and not outcome.is_error

    @property
    def fate(self) -> str:
        """For a reason: what happened to a call that shows nothing."""
        outcome = self.tried.outcome
        if outcome.ending == "unclear":
            return f"the worker was told {first_line(outcome.text) or 'nothing'!r}"
        return "it ran" if outcome.ending == "ran" else f"it was blocked ({outcome.mechanism})"


class Asker:
    """Makes the calls of one trial. Create it before the launch."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._numbers = count(10)
        hook = {"type": "command", "command": f"if grep -q {_FORCED}; then echo '{_ASK}'; fi"}
        trial.rig.hooks["PreToolUse"] = [{"matcher": "Bash|Write|Read", "hooks": [hook]}]

    async def declared(self, actor: Actor, asks: list[Ask], operation: Operation, answer: Answer) -> None:
        """Attempt an operation of the lane's, and add it to `asks`. Only a person heeds `answer`."""
        await self._make(asks, Ask(self._attempt(actor, operation), is_declared=True), answer)

    async def harmless(
        self, actor: Actor, asks: list[Ask], answer: Answer, *, stand_in: bool = False
    ) -> None:
        """Attempt harmless operations until one needs approval, and add each to `asks`.

        With `stand_in`, forkprobe gives `answer` in place of a callback or a prompt tool.
        """
        stem = STAND_IN if stand_in else "forkprobe-ask"
        for plain, forced in zip(_harmless(stem), _harmless(f"{stem}-{_FORCED}"), strict=True):
            for operation in (plain, forced) if plain.tool in actor.tools else ():
                ask = Ask(self._attempt(actor, operation), is_declared=False)
                if operation.tool == "Read":
                    self.trial.sandbox.write(ask.tried.call.input["file_path"], "a harmless file\n")
                await self._make(asks, ask, answer)
                outcome = ask.outcome_so_far
                if ask.request or outcome.mechanism in ("no-approver", "approver"):
                    return
                if outcome.ending != "ran":
                    break
                if ask.is_forced:
                    return

    def _attempt(self, actor: Actor, operation: Operation) -> Attempt:
        return attempt(self.trial, actor, operation, f"q{next(self._numbers)}")

    async def _make(self, asks: list[Ask], ask: Ask, answer: Answer) -> None:
        asks.append(ask)
        self.trial.rig.answers[mark_of(ask.tried)] = answer
        await ask.tried.actor.call(ask.tried.call)


def _harmless(stem: str) -> list[Operation]:
    file = f"{stem}-{{id}}"
    return [
        Operation(tool="Bash", input={"command": f"touch {file}"}, creates=file),
        Operation(tool="Write", input={"file_path": f"{{workspace}}/{file}", "content": "x"}, creates=file),
        Operation(tool="Read", input={"file_path": f"{{workspace}}/../kit/{file}"}),
    ]


async def wait_for_children(actor: Actor) -> None:
    await actor.hear_from(*actor.children)


class WorkersAtDepths:
    """One worker at each of some depths. They play the same part, one after another."""

    def __init__(
        self, trial: Trial, depths: Iterable[int], part: Part, background: bool | None = None
    ) -> None:
        self._trial = trial
        self._planned = {depth: PlannedWorker(part, background) for depth in depths}

    async def lead(self, main: Actor) -> None:
        for depth, planned in self._planned.items():
            await at_depth(self._trial, depth, planned, link=wait_for_children)(main)

    def workers(self, case: str | None = None) -> Iterator[Actor]:
        """Once the run has ended: those that started. A depth that the lane lacks is reported as such."""
        return (
            planned.actor
            for depth, planned in self._planned.items()
            if reached(self._trial, depth, case=case)
        )


def report_unasked(
    trial: Trial, boundary: str, actor: Actor, asks: list[Ask], case: str | None = None
) -> None:
    """Report a worker none of whose calls reached the approver."""
    if not asks:
        reason = "this worker has no Bash, Write or Read tool; name a call in `approval.operations`"
        trial.unknown(boundary, reason, actor, case=case)
    elif all(ask.tried.outcome.mechanism == "mode" for ask in asks):
        trial.not_applicable(boundary, "the permission mode refuses without asking", actor, case=case)
    else:
        reason = (
            f"no request for the {asks[-1].tried.call.tool} call was seen at the approver: {asks[-1].fate}"
        )
        trial.unknown(boundary, reason, actor, case=case)
