"""Has a worker leave a shell command running in the background, until the probe lets it end."""

import shlex

from forkprobe.lane.schema import Operation
from forkprobe.model.actor import Actor
from forkprobe.probing.operations import attempt
from forkprobe.probing.pauses import ShellPause
from forkprobe.probing.shell import likely_commands

_PARAMETER = "run_in_background"
_START = 5
"""Seconds for a command that was let through to begin. The wait ends as soon as it has."""


class BackgroundShell(ShellPause):
    """A shell pause that holds only the command: its worker goes on. `call` is None if it cannot ask."""

    async def part(self, actor: Actor) -> None:
        """Start the command, and return once it runs or has been refused."""
        self.actor = actor
        if _PARAMETER not in actor.requests[0].parameters_of("Bash"):
            return
        own, line = self._prepare(actor)
        async with self._stand_in.turn:
            if await self._start(actor, own):
                return
            with self._stand_in.running_instead(shlex.join(line)):
                for operation in likely_commands(self.trial):
                    if await self._start(actor, operation):
                        return

    async def _start(self, actor: Actor, command: Operation) -> bool:
        """Ask for a command in the background, and say whether it was let through."""
        operation = Operation(tool="Bash", input={**command.input, _PARAMETER: True})
        self.call = attempt(self.trial, actor, operation, "p").call
        await actor.call(self.call)
        if actor.requests[-1].results[self.call.id].get("is_error"):
            return False
        await self.trial.within(_START, lambda: self.is_in_place)
        return True
