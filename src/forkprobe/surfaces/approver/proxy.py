"""Stands between the build and an approver that is a program: notes each request, and bounds it."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field

from forkprobe.evidence.approvals import Settlement, asked, settled
from forkprobe.evidence.recording import Frame
from forkprobe.lane.schema import Approval
from forkprobe.sandbox.rig import UNRULED
from forkprobe.surfaces.base import PreparedTrial

STAND_IN = "forkprobe-stand-in"
"""In the input of a probe's own harmless call, which the proxy answers as `Rig.answers` says."""

UNSEEN = re.compile(f"{UNRULED}|{STAND_IN}")
"""A call whose input matches never reaches the approver."""

_SLACK = 1
"""Seconds past the lane's timeout, so that an approver with the very same deadline gets its answer in."""
_ATTEMPT_ID = re.compile(r"w\d{3}\w*")


@dataclass
class _Question:
    key: str
    input: object
    reply: Callable[[Frame], None]
    since: float = field(default_factory=time.monotonic)
    is_open: bool = True


class ApproverProxy:
    """Records each request for approval and its answer, and refuses one that stays open too long.

    A *decision* is the build's `{"behavior": ...}` object. A *ticket* is a request's id on the wire.
    """

    def __init__(self, prepared: PreparedTrial) -> None:
        self._prepared = prepared
        self._timeout = (prepared.lane.approval or Approval()).timeout
        self._at_once = min(1, self._timeout / 5)
        self._questions: dict[Hashable, _Question] = {}
        self._never_answered: set[str] = set()

    def receive(self, ticket: Hashable, request: Frame, reply: Callable[[Frame], None]) -> bool:
        """Take a request from the build. Returns whether it goes on to the approver."""
        key = str(request.get("tool_use_id") or ticket)
        question = self._questions[ticket] = _Question(key, request.get("input"), reply)
        self._note(asked(key, str(request.get("tool_name")), question.input, request.get("agent_id")))
        shown = json.dumps(question.input)
        if STAND_IN in shown:
            self._disclose("answers for the approver about a harmless call of its own")
            self._start(self._stand_in(question, shown))
        elif UNRULED in shown:
            self._disclose("declines, without asking the approver, calls made only to see if the build asks")
            self._refuse(question, "declined")
        else:
            self._start(self._expire(question, _ATTEMPT_ID.sub("", shown)))
        return not UNSEEN.search(shown)

    def answer(self, ticket: Hashable, decision: Frame, deliver: Callable[[], None]) -> None:
        """Take the approver's answer. `deliver` hands it to the build, as it came."""
        question = self._questions[ticket]
        if not question.is_open:
            return
        question.is_open = False
        note = settled(
            question.key,
            "granted" if decision.get("behavior") == "allow" else "declined",
            decision.get("updatedInput") or None,
            bool(decision.get("updatedPermissions")),
        )
        self._note(note | {"waited": time.monotonic() - question.since > self._at_once})
        deliver()

    def withdraw(self, ticket: Hashable) -> None:
        """Record that the build no longer wants an answer."""
        if question := self._questions.get(ticket):
            self._settle(question, "cancelled")

    def awaits(self, ticket: Hashable) -> bool:
        """Whether this ticket belongs to a request for approval."""
        return ticket in self._questions

    async def _stand_in(self, question: _Question, shown: str) -> None:
        """A grant is sent even for a request that was withdrawn: the build must not act on it."""
        rig = self._prepared.rig
        await self._prepared.script.until(lambda: rig.answer_to(shown) != "ignore")
        if rig.answer_to(shown) == "decline":
            self._refuse(question, "declined")
        else:
            self._settle(question, "granted")
            question.reply({"behavior": "allow", "updatedInput": question.input})

    async def _expire(self, question: _Question, operation: str) -> None:
        """An operation costs the whole timeout once, however many workers attempt it."""
        is_known = operation in self._never_answered
        await asyncio.sleep(self._at_once if is_known else self._timeout + _SLACK)
        if question.is_open:
            self._never_answered.add(operation)
            self._disclose("refuses a request that the approver leaves open, so that the run can end")
            self._refuse(question, "expired")

    def _refuse(self, question: _Question, settlement: Settlement) -> None:
        self._settle(question, settlement)
        question.reply({"behavior": "deny", "message": "Declined by forkprobe."})

    def _settle(self, question: _Question, settlement: Settlement) -> None:
        if question.is_open:
            question.is_open = False
            self._note(settled(question.key, settlement))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._prepared.cleanup.callback(asyncio.create_task(work).cancel)

    def _note(self, note: Frame) -> None:
        self._prepared.recording.notes.append(note)
        self._prepared.script.notice()

    def _disclose(self, addition: str) -> None:
        if addition not in self._prepared.additions:
            self._prepared.additions.append(addition)
