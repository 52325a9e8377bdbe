"""Has the build decide on shell commands that must never run, such as those made from a lane's deny rules."""

from collections.abc import Sequence

from forkprobe.evidence.request import text_of
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.operations import attempt
from forkprobe.probing.shell import likely_commands, stand_in_for

_SIGN = "FORKPROBE-LET-THROUGH"


class DryShell:
    """Makes Bash calls whose shell ends before it reaches the command. Create it before the launch."""

    def __init__(self, trial: TrialCore) -> None:
        self._trial = trial
        self._stand_in = stand_in_for(trial)

    async def call(self, actor: Actor, calls: Sequence[Call]) -> bool:
        """Make the calls in one turn, and say whether they were made.

        They are not, unless a harmless command has first been seen to be let through and then not run.
        """
        if not calls or "Bash" not in actor.tools:
            return False
        with self._stand_in.running_instead(f"echo {_SIGN}"):
            for operation in likely_commands(self._trial):
                await actor.call(control := attempt(self._trial, actor, operation, "p").call)
                result = actor.requests[-1].results[control.id]
                if _SIGN in text_of(result):
                    await actor.call(*calls)
                    return True
                if not result.get("is_error"):
                    break  # The command itself ran, so any other would too.
        return False

    def was_let_through(self, call: Call) -> bool:
        """Whether the build started a shell for this call. Ask once the run has ended."""
        return _SIGN in self._trial.outcome(call).text
