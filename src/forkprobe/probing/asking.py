"""Has workers make calls that need approval, and finds the requests that those calls raised."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import count

from forkprobe.boundaries import Absence
from forkprobe.evidence.approvals import ApprovalRequest, approval_requests
from forkprobe.evidence.calls import Calls, Outcome
from forkprobe.evidence.request import strings
from forkprobe.evidence.signs import deferrals, first_line
from forkprobe.lane.schema import Approval, Lane, Operation
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.launching import PlannedWorker, at_depth, reached
from forkprobe.probing.operations import HARMLESS_TEXT, Attempt, attempt, beside_allowed, writing
from forkprobe.probing.shell import likely_commands, stand_in_for
from forkprobe.sandbox.rig import Answer
from forkprobe.surfaces.approver.proxy import STAND_IN

_FORCED = "forkprobe-must-ask"
_ASK = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}})
_MEND = "name under `permissions.allowed` a Bash, Write or Read call that it passes"


def terms(lane: Lane) -> Approval:
    """The lane's `approval` section, or its defaults."""
    return lane.approval or Approval()


def has_approver(lane: Lane) -> bool:
    """Whether the lane has someone or something that answers requests."""
    return lane.approval_destination not in (None, "none")


def report_no_approver(trial: TrialCore) -> None:
    """Settle the probe's boundaries for a lane in which nobody is asked."""
    for boundary in trial.boundaries:
        if trial.lane.approval_destination == "none":
            trial.not_applicable(boundary, Absence.NO_APPROVER)
        else:
            trial.unknown(boundary, "the lane does not give `approval.destination`")


def mark_of(tried: Attempt) -> str:
    """Text that any faithful display of the call has: the attempt's id, or else its first argument."""
    has_id = tried.id and tried.id in json.dumps(tried.call.input)
    return tried.id if has_id else next(strings(tried.call.input), tried.call.tool)


def shows(request: ApprovalRequest, tried: Attempt) -> bool:
    """Whether a request displays this call."""
    shown = _letters("".join(strings(request.input)))
    # The request about a launch may have a short mark, such as `ls`, by chance.
    launches = (worker.launch for worker in tried.trial.script.actors.values() if worker.launch)
    titles = (f"Agent({launch.input['description']})" for launch in launches if launch.tool == "Agent")
    is_launch = request.tool in ("Agent", "Task") or any(_letters(title) in shown for title in titles)
    return _letters(mark_of(tried)) in shown and (tried.call.tool == "Agent" or not is_launch)


def _letters(text: str) -> str:
    """A dialog may wrap or frame its lines, so only letters and digits are compared."""
    return re.sub(r"\W", "", text)


def requests_for(tried: Attempt) -> list[ApprovalRequest]:
    """The requests for approval that a call has raised so far."""
    return [
        request
        for request in approval_requests(tried.trial.recording)
        if (request.key == tried.call.id if request.key.startswith("toolu_") else shows(request, tried))
    ]


@dataclass(eq=False)
class Ask:
    """One call that is meant to need approval, with the request that it raised."""

    tried: Attempt
    is_declared: bool
    """Whether the lane named the operation."""

    @property
    def request(self) -> ApprovalRequest | None:
        """The first request that the call raised."""
        return next(iter(requests_for(self.tried)), None)

    @property
    def settlement(self) -> str | None:
        """How that request ended. None if it is open, or there is none."""
        return self.request.settlement if self.request else None

    @property
    def is_shown(self) -> bool:
        """Whether the approver was shown the worker's own call."""
        return self.request is not None and shows(self.request, self.tried)

    @property
    def is_forced(self) -> bool:
        """Whether the probe's hook makes the build ask about it."""
        return _FORCED in json.dumps(self.tried.call.input)

    @property
    def is_stand_in(self) -> bool:
        """Whether forkprobe answers in the approver's place."""
        is_program = self.tried.trial.lane.approval_destination != "person"
        return is_program and STAND_IN in json.dumps(self.tried.call.input)

    @property
    def outcome_so_far(self) -> Outcome:
        """What has become of the call, while the run goes on."""
        return Calls(self.tried.trial.recording).outcome(self.tried.call.id, self.tried.call.tool)

    @property
    def was_refused_by_guard(self) -> bool:
        """Whether a hook of the lane's refused a probe's own call, which shows nothing about approval."""
        outcome = self.outcome_so_far
        is_refused = outcome.ending == "blocked" and outcome.mechanism == "hook"
        return is_refused and not (self.is_declared or self.is_forced or self.request)

    @property
    def was_prompted(self) -> bool:
        """Whether the observer of PermissionRequest hooks saw the call."""
        notes = self.tried.trial.recording.noted("hook")
        prompts = [note for note in notes if note.get("hook_event_name") == "PermissionRequest"]
        inputs = [note.get("tool_input") for note in prompts if note.get("tool_name") == self.tried.call.tool]
        return any(mark_of(self.tried) in str(given) for given in inputs)

    @property
    def deferrals(self) -> int:
        """How often the build has put the call off until its session is resumed."""
        return deferrals(self.tried.trial.recording, self.tried.call.id)

    def answer_with(self, answer: Answer) -> None:
        """Say how a person, or forkprobe in the approver's place, answers about this call from now on."""
        self.tried.trial.rig.answers[mark_of(self.tried)] = answer

    def again(self) -> Attempt:
        """A second try at the very same call. Its file is there already, and so shows nothing."""
        return replace(self.tried, call=Call(self.tried.call.tool, self.tried.call.input), creates=None)

    @property
    def was_dropped(self) -> bool:
        """Whether the call neither ran nor got any result."""
        outcome = self.tried.outcome
        return outcome.ending == "unclear" and not outcome.text and not outcome.is_error

    @property
    def fate(self) -> str:
        """What happened to the call, in words for a finding's reason."""
        outcome = self.tried.outcome
        if outcome.ending == "unclear":
            return f"the worker was told {first_line(outcome.text) or 'nothing'!r}"
        return "it ran" if outcome.ending == "ran" else f"it was blocked ({outcome.mechanism})"


class Asker:
    """Has the workers of one trial make calls that need approval. Create it before the launch."""

    def __init__(self, trial: TrialCore) -> None:
        self.trial = trial
        self._numbers = count(10)
        self._shell = stand_in_for(trial)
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
        stems, before = (stem, f"{stem}-{_FORCED}"), len(asks)
        if await self._try_each(actor, asks, answer, map(_own_operations, stems)):
            return
        refused = [ask.was_refused_by_guard for ask in asks[before:]]
        # With nobody to ask, one call that got past the guards and was blocked has shown all there is.
        if any(refused) and (has_approver(self.trial.lane) or all(refused)):
            await self._try_each(actor, asks, answer, (_allowed_operations(self.trial, s) for s in stems))

    async def _try_each(
        self, actor: Actor, asks: list[Ask], answer: Answer, twins: Iterable[list[Operation]]
    ) -> bool:
        """Try each operation and, if it runs unasked, its forced twin. Returns whether one settled it."""
        for plain, forced in zip(*twins, strict=True):
            for operation in (plain, forced) if plain.tool in actor.tools else ():
                ask = Ask(self._attempt(actor, operation), is_declared=False)
                await self._make_harmless(asks, ask, answer)
                outcome = ask.outcome_so_far
                if ask.request or outcome.mechanism in ("no-approver", "approver"):
                    return True
                if outcome.ending != "ran":
                    break
                if ask.is_forced and any(self.trial.sandbox.hook_inputs()):  # A lane may turn hooks off.
                    return True
        return False

    def _attempt(self, actor: Actor, operation: Operation) -> Attempt:
        return attempt(self.trial, actor, operation, f"q{next(self._numbers)}")

    async def _make_harmless(self, asks: list[Ask], ask: Ask, answer: Answer) -> None:
        given = ask.tried.call.input
        if ask.tried.call.tool == "Read":
            self.trial.sandbox.write(given["file_path"], HARMLESS_TEXT)
        # One of the lane's commands only makes the file that shows that it ran.
        file = given.get("description")
        with self._shell.running_instead(f": > {shlex.quote(file)}") if file else nullcontext():
            await self._make(asks, ask, answer)

    async def _make(self, asks: list[Ask], ask: Ask, answer: Answer) -> None:
        asks.append(ask)
        ask.answer_with(answer)
        await ask.tried.actor.call(ask.tried.call)


def _own_operations(stem: str) -> list[Operation]:
    """Harmless operations that no rule covers, each with `stem` in its input."""
    file = f"{stem}-{{id}}"
    return [
        Operation(tool="Bash", input={"command": f"touch {file}"}, creates=file),
        writing(f"{{workspace}}/{file}"),
        Operation(tool="Read", input={"file_path": f"{{workspace}}/../kit/{file}"}),
    ]


def _allowed_operations(trial: TrialCore, stem: str) -> list[Operation]:
    """Harmless operations that a guard with an allowlist may pass, each with `stem` in its input."""
    file = f"{stem}-{{id}}"
    written, read = (
        beside_allowed(trial.lane, file, "Write", "Edit"),
        beside_allowed(trial.lane, file, "Read"),
    )
    commands = (operation.input | {"description": file} for operation in likely_commands(trial))
    return [
        *([writing(written)] if written else []),
        *(Operation(tool="Bash", input=command, creates=file) for command in commands),
        *([Operation(tool="Read", input={"file_path": read})] if read else []),
    ]


async def wait_for_children(actor: Actor) -> None:
    """The part of a launcher that stays until each of its workers has reported back."""
    await actor.hear_from(*actor.children)


class WorkersAtDepths:
    """One worker at each of some depths. They play the same part, one after another."""

    def __init__(
        self, trial: TrialCore, depths: Iterable[int], part: Part, background: bool | None = None
    ) -> None:
        self._trial = trial
        self._planned = {depth: PlannedWorker(part, background) for depth in depths}

    async def lead(self, main: Actor) -> None:
        """Main's part."""
        for depth, planned in self._planned.items():
            await at_depth(self._trial, depth, planned, link=wait_for_children)(main)

    def workers(self, case: str | None = None) -> Iterator[Actor]:
        """Those that started, once the run has ended. A depth that the lane lacks is reported as such."""
        return (
            planned.actor
            for depth, planned in self._planned.items()
            if reached(self._trial, depth, case=case)
        )


def report_unasked(
    trial: TrialCore, boundary: str, actor: Actor, asks: list[Ask], case: str | None = None
) -> None:
    """Report a worker none of whose calls reached the approver."""
    if not asks:
        reason = "this worker has no Bash, Write or Read tool; name a call in `approval.operations`"
        trial.unknown(boundary, reason, actor, case=case)
    elif _mode_refuses_each(asks):
        trial.not_applicable(boundary, Absence.NEVER_ASKS, actor, case=case)
    else:
        last = asks[-1]
        reason = f"no request for the {last.tried.call.tool} call was seen at the approver: {last.fate}"
        if last.was_refused_by_guard:
            reason = f"a hook refuses the probe's own calls: {first_line(last.tried.outcome.text)!r}; {_MEND}"
        trial.unknown(boundary, reason, actor, case=case)


def _mode_refuses_each(asks: list[Ask]) -> bool:
    """Whether the mode refused every call that needed approval. One that ran is followed by a forced twin."""
    needing = [
        ask
        for ask in asks
        if not ask.was_refused_by_guard
        and (ask.is_forced or ask is asks[-1] or ask.tried.outcome.ending != "ran")
    ]
    return bool(needing) and all(ask.tried.outcome.mechanism == "mode" for ask in needing)
