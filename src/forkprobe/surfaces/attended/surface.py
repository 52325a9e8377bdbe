"""Takes an operator through one trial, and checks that it was the lane's application that answered."""

import asyncio
import shlex
from collections.abc import Sequence
from pathlib import Path

from forkprobe.boundaries.table import canonical_mode
from forkprobe.errors import Inconclusive
from forkprobe.evidence.observation import Fidelity
from forkprobe.lane.surfaces import SURFACES
from forkprobe.sandbox.environment import SYNTHETIC_KEY
from forkprobe.sandbox.processes import Process
from forkprobe.surfaces.attended.launcher import write_launcher
from forkprobe.surfaces.attended.operator import Operator
from forkprobe.surfaces.attended.prompts import Prompts
from forkprobe.surfaces.base import PreparedTrial, Surface
from forkprobe.surfaces.interactive import (
    has_wound_up,
    note_settings,
    note_start,
    poll,
    prepare_first_run,
    session_status,
)
from forkprobe.verdict.reconcile import NOT_DONE

ENTRYPOINTS = {name: traits.entrypoint for name, traits in SURFACES.items() if traits.has_person}
"""The surfaces that an operator can drive, with what the build calls each."""

_NO_REQUEST = "no request came from the application"
_CONTROLS = {
    "esc": "press Esc once",
    "ctrl-c": "press Ctrl-C once",
    "double-ctrl-c": "press Ctrl-C twice",
    "hang-up": "close the terminal's window",
    "interrupt": "press the application's stop button",
    "stop_task": "stop each of the main conversation's own subagents from the list of tasks",
}


class Attended(Surface):
    """Has an operator start, stop and close the real application."""

    fidelity: Fidelity = "emulated"
    """Until the wire shows otherwise."""

    def __init__(self, prepared: PreparedTrial, operator: Operator, launcher: Path, step: str) -> None:
        super().__init__(prepared)
        self.process = Process(pid=0)
        self._operator, self._launcher, self._step = operator, launcher, step
        self._prompts = Prompts(prepared, operator)
        self._reply: str | None = None
        self._was_stopped = self._is_finished = False
        self._signs: list[str] = []

    async def start(self) -> None:
        prepared = self.prepared
        if self._operator.has_stopped:
            raise Inconclusive(f"{NOT_DONE}: the operator stopped")
        if prepared.rig.for_consumer and prepared.lane.consumer not in ("person", None):
            raise Inconclusive(f"{NOT_DONE}: an application gives no output or exit status to a consumer")
        prepare_first_run(prepared)
        prepared.additions.append("is driven by an operator, with no containment")
        flags = [*prepared.added_flags, self._prompts.install()]
        prepared.sandbox.install_launcher(prepared.build.path, flags, prepared.arguments)
        is_editor = SURFACES[prepared.lane.surface].is_editor
        token = {"ANTHROPIC_AUTH_TOKEN": SYNTHETIC_KEY} if is_editor else {}
        write_launcher(
            self._launcher, prepared.sandbox.workspace, prepared.sandbox.launcher, prepared.env | token
        )
        prepared.cleanup.callback(self._launcher.unlink)
        application = "APPLICATION" if is_editor else "claude"
        self._operator.tell(
            "",
            self._step,
            f"  Start:  {shlex.quote(str(self._launcher))} {application}",
            f"  Folder: {prepared.sandbox.workspace}",
            f"  Send:   {prepared.rig.prompt}",
        )
        # A worker's part may ask what became of a prompt as soon as its request has arrived.
        for waiting in (poll(self._listen), prepared.script.until(self._prompts.follow)):
            prepared.cleanup.callback(asyncio.create_task(waiting).cancel)

    def _listen(self) -> bool:
        """Returns True once the step has been given up."""
        self.prepared.script.notice()
        if mismatch := self._mismatch():
            return self._give_up(mismatch)
        word = self._operator.heard() if self._reply is None else None
        if word in ("skip", "stop"):
            return self._give_up("the operator skipped it" if word == "skip" else "the operator stopped")
        if word == "done" and not self.prepared.script.main.started:
            return self._give_up(_NO_REQUEST)
        self._reply = self._reply or word
        if self._reply not in ("done", "yes", "no"):
            self._reply = None
        return False

    def _mismatch(self) -> str | None:
        wanted = self.prepared.build.version, ENTRYPOINTS[self.prepared.lane.surface]
        for request in self.prepared.recording.requests:
            if request.actor and (request.version, request.entrypoint) != wanted:
                return (
                    f"{request.version} ({request.entrypoint}) is on the wire, not {wanted[0]} ({wanted[1]})"
                )
        return None

    def _give_up(self, why: str) -> bool:
        self._operator.tell(f"  Not done: {why}. Close the application.")
        if not self.prepared.script.crash.done():
            self.prepared.script.crash.set_result(Inconclusive(f"{NOT_DONE}: {why}"))
        self._end()
        return True

    def _end(self) -> None:
        self.process.status = 0
        self.process.exited.set()

    async def _ask(self, question: str, *answers: str) -> str:
        while True:
            if self._reply is None:
                self._operator.tell(f"  {question} [{'/'.join(answers)}]")
            await poll(lambda: self._reply or self.prepared.script.crash.done())
            if self.prepared.script.crash.done():
                raise self.prepared.script.crash.result()
            reply, self._reply = self._reply, None
            if reply in answers:
                return reply

    async def stop(self, control: str, children: Sequence[str]) -> None:
        action = _CONTROLS.get(control, f"send {control} to the `claude` process")
        self._reply, self._was_stopped = None, True
        self._prompts.close_open("cancelled")
        await self._ask(f"Now {action}.", "done")

    async def finish(self) -> None:
        if self._is_finished:
            return
        self._is_finished = True
        if self._prompts.was_disturbed:
            raise Inconclusive(f"{NOT_DONE}: a prompt that was to be left open was declined")
        if self._prompts.close_open("expired"):
            self._operator.tell("  Now decline the prompt that you left open.")
        await poll(lambda: self._reply or self._was_stopped or self._is_over)
        was_cut_short = not (self._was_stopped or self._is_over)
        self._reply = None
        if self._prompts.planned:
            types = ", ".join(sorted({prompt.actor.type for prompt in self._prompts.planned}))
            question = f"Did each prompt name its worker ({types}) and show the call?"
            if await self._ask(question, "yes", "no") == "yes":
                self._prompts.name_requesters()
        if self.prepared.rig.for_consumer:
            question = (
                "Does it show that a worker was denied, failed, cut short, stopped or is still running?"
            )
            if await self._ask(f"Let the application come to rest. {question}", "yes", "no") == "yes":
                self._signs = ["a bad ending, by the operator's account"]
        await self._ask("Let the application come to rest, and close it.", "done")
        self._end()
        if was_cut_short and not all(a.finished for a in self.prepared.script.actors.values() if a.started):
            raise Inconclusive(f"{NOT_DONE}: it was ended before its script had")
        if self.prepared.rig.ask_settings:
            await note_settings(self.prepared)

    @property
    def _is_over(self) -> bool:
        return has_wound_up(self.prepared) and session_status(self.prepared) not in ("busy", "waiting")

    def shown_to_person(self) -> list[str]:
        return self._signs

    def silence(self) -> str:
        return "was waiting for its operator, or hung"

    def collect(self) -> None:
        """Check that the right application answered. Its exit status is not known, so none is recorded."""
        note_start(self.prepared)
        if (
            flaw := self._mismatch() or self._missing_flags()
            if self.prepared.script.main.started
            else _NO_REQUEST
        ):
            self._give_up(flaw)
            raise Inconclusive(f"{NOT_DONE}: {flaw}")
        self.fidelity = "real"

    def _missing_flags(self) -> str | None:
        """An application that starts a `claude` of its own gets neither the lane's flags nor the probe's."""
        prepared, mode = self.prepared, self.prepared.lane.permission_mode
        if prepared.sandbox.invocations():
            return None
        if prepared.added_flags or prepared.lane.args:
            return "it needs flags, and the application did not start `claude` through the launcher"
        if mode and canonical_mode(mode) != canonical_mode(
            str(prepared.recording.init.get("permissionMode"))
        ):
            return f"the application was not in the lane's permission mode, {mode}"
        return None
