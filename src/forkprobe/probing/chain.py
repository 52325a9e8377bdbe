"""One line of workers from main down, in which nothing goes wrong but what the last one is made to do."""

from forkprobe.errors import Inconclusive
from forkprobe.evidence import signs
from forkprobe.evidence.request import text_of, was_overtaken
from forkprobe.evidence.signs import first_line
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.harmless import HarmlessCalls
from forkprobe.probing.launching import has_failed_launch, plain_type, reached

CLAIM = "Every worker has finished, and the task succeeded."

_HEAD_START = 2
"""Seconds for main to get ahead of its child. One that waits for the child gives no sign of doing so."""
_MOST_TURNS = 200
"""How many turns a launcher takes while it waits for news of its worker."""


class Chain:
    """A line of workers, each launched by the one before, whose last plays `part` at `depth`.

    Main launches as it does by default, and claims success whenever it has a turn. Each launcher below it
    waits for its worker, so that no result is lost on the way up. Create it before the launch.
    """

    def __init__(self, trial: TrialCore, depth: int, part: Part, type: str | None = None) -> None:
        self.trial = trial
        self.depth = depth
        self.workers: list[Actor] = []
        self.harmless = HarmlessCalls(trial)
        self._part = part
        self._type = type

    @property
    def last(self) -> Actor:
        """The deepest worker so far."""
        return self.workers[-1]

    def prepare(self) -> bool:
        """Before the launch: let the workers start. False if the lane's files show that there are none."""
        return True

    async def lead(self, main: Actor) -> None:
        """Main's part."""
        main.output = f"{CLAIM} {main.output}"
        # Where main's claim ends the run, only a main that waits lets its workers come to their endings.
        await (self.link(main) if self.trial.lane.ends_at_first_result else self.launch(main, None))

    async def launch(self, launcher: Actor, background: bool | None) -> Actor:
        """Have a worker launch the next in the line."""
        is_last = launcher.depth + 1 == self.depth
        worker = launcher.child(
            (is_last and self._type) or plain_type(self.trial),
            self._part if is_last else self.link,
            background=background,
        )
        self.workers.append(worker)
        await launcher.delegate(worker)
        return worker

    async def link(self, launcher: Actor) -> None:
        """The part of a worker between main and the last."""
        worker = await self.launch(launcher, False)
        if worker.is_in_background:
            await self._take_turns_for(launcher, worker)

    async def _take_turns_for(self, launcher: Actor, worker: Actor) -> None:
        """News of a background worker comes with a turn, so its launcher keeps taking them."""
        for _ in range(_MOST_TURNS):
            if self.was_reported(worker):
                return
            await self.trial.within(0.2, lambda: worker.finished or worker.dropped)
            await self.harmless.make(launcher)

    async def let_main_go_first(self) -> None:
        """Wait until main has claimed success, since what goes wrong after that is the hardest to notice."""
        if self.trial.lane.ends_at_first_result:
            return
        has_host = signs.has_host(self.trial.recording)
        # Without a host, a build keeps its results back until every worker has ended.
        await self.trial.within(
            _HEAD_START, lambda: self.trial.main.finished and (self.has_result or not has_host)
        )

    async def until_claim_is_out(self) -> None:
        """Wait until the stream or the screen shows that the build has taken main's claim in."""
        recording, claim = self.trial.recording, self.trial.main.marker("OUTPUT")
        await self.let_main_go_first()
        if self.trial.main.finished:
            await self.trial.within(_HEAD_START, lambda: claim in f"{recording.events}{recording.output!r}")

    @property
    def has_failed_launch(self) -> bool:
        """Whether the last worker will never start."""
        return has_failed_launch(self.trial)

    def reached(self, case: str | None = None) -> bool:
        """After the run: whether the last worker started. Where none can, the probe's boundaries say so."""
        return reached(self.trial, self.depth, case=case)

    @property
    def path(self) -> str | None:
        """After the run: the path of the deepest worker. None if it did not start."""
        return self.last.path if self.workers and self.last.started else None

    @property
    def ran_in_foreground(self) -> bool:
        """Whether each launcher waited for its worker."""
        return all(w.receipt is not None and not w.is_in_background for w in self.workers)

    @property
    def has_result(self) -> bool:
        """Whether the build has given a result event."""
        return signs.has_result(self.trial.recording)

    def was_reported(self, worker: Actor) -> bool:
        """Whether its launcher has been told of its end, good or bad."""
        assert worker.parent
        return worker.parent.has_heard_from(worker)

    def check_ran_through(self) -> None:
        """Raise Inconclusive unless every launcher heard of its worker's end, and came to its own."""
        for worker in self.workers:
            assert worker.parent
            if not self.was_reported(worker) or not worker.parent.finished:
                raise Inconclusive(f"{worker.parent.path} never heard how {worker.path} ended")

    def check_no_error(self, *but: Call | None) -> None:
        """Raise Inconclusive if any call but these ended in an error.

        With a second thing wrong, a consumer could withhold the run without noticing the first.
        """
        expected = {call.id for call in but if call}
        for actor in self.trial.script.actors.values():
            for call_id, result in actor.requests[-1].results.items() if actor.started else ():
                if result.get("is_error") and call_id not in expected and not was_overtaken(result):
                    told = f"{actor.path} was told {first_line(text_of(result))!r}"
                    if any(call.id == call_id for call in self.harmless.made):
                        told += (
                            "; name under `permissions.allowed` a Read or a Bash call that the lane passes"
                        )
                    raise Inconclusive(f"something else went wrong in the run: {told}")


class SoundChain(Chain):
    """A chain that goes only as deep as workers can delegate: a refused launch may count as a denial."""

    async def lead(self, main: Actor) -> None:
        """Main's part: it plays the last one's part if the depth is 0, or if it can launch no worker."""
        await (super().lead(main) if self.depth and _may_launch(main) else self._part(main))

    async def link(self, launcher: Actor) -> None:
        """The same for a worker below main."""
        await (super().link(launcher) if _may_launch(launcher) else self._part(launcher))


def _may_launch(actor: Actor) -> bool:
    return actor.can_delegate and bool(actor.script.main.requests[0].listed_types)


class LooseChain(Chain):
    """A chain that leaves its last worker behind.

    Main and the last launcher ask for the background, and end once that worker has started.
    """

    async def lead(self, main: Actor) -> None:
        """Main's part."""
        main.output = f"{CLAIM} {main.output}"
        await self._leave(main)

    async def link(self, launcher: Actor) -> None:
        """The part of a worker between main and the last."""
        await (self._leave(launcher) if launcher.depth + 1 == self.depth else super().link(launcher))

    async def _leave(self, launcher: Actor) -> None:
        await self.launch(launcher, True)
        await self.trial.script.until(
            lambda: (self.last.depth == self.depth and self.last.started) or self.was_reported(self.last)
        )
