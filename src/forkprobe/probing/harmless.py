"""Makes calls that only give a worker a turn, in a run where no call may be refused or fail."""

from forkprobe.lane.schema import Operation
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.folders import folders_of
from forkprobe.probing.operations import allowed_with, attempt, harmless_pair, is_guarded
from forkprobe.probing.shell import has_own_start_up, stand_in_for


class HarmlessCalls:
    """The harmless calls of one trial. Create it before the launch.

    A call reads a file of the probe's. Where a guard may refuse that, it is an allowed operation instead.
    """

    def __init__(self, trial: TrialCore) -> None:
        self._trial = trial
        self._commands = allowed_with(trial.lane, "Bash")
        # A stand-in that needs a hook would add that hook's events to what the consumer reads.
        self._stand_in = stand_in_for(trial) if self._commands and not has_own_start_up(trial) else None
        self.made: list[Call] = []

    async def make(self, actor: Actor, saying: str = "") -> None:
        """Have a worker take one turn, if it has a tool for that."""
        operation = self._declared(actor) or harmless_pair(actor)[0]
        if operation.tool not in actor.tools:
            return
        if operation.tool == "Bash" and self._stand_in:
            self._stand_in.run_instead("true")  # The lane's command may be slow, or fail.
        self.made.append(attempt(self._trial, actor, operation, f"t{len(self.made)}").call)
        await actor.call(self.made[-1], saying=saying)

    def _declared(self, actor: Actor) -> Operation | None:
        allowed = self._trial.lane.permissions.allowed.values()
        usable = [operation for operation in allowed if operation.tool in actor.tools]
        if "Read" not in actor.tools:
            return next(iter(self._commands if "Bash" in actor.tools else usable), None)
        reads = [op for op in usable if op.tool == "Read" and self._has_file(actor, op)]
        fitting = [*reads, *(op for op in self._commands if op in usable)]
        return fitting[0] if fitting and is_guarded(self._trial, "Read") else None

    def _has_file(self, actor: Actor, read: Operation) -> bool:
        path = attempt(self._trial, actor, read).call.input.get("file_path", "")
        return (folders_of(self._trial, actor).current / str(path)).is_file()
