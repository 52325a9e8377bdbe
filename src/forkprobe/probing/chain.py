"""One line of workers from main down, in which nothing goes wrong but what the last one is made to do."""

from forkprobe.errors import Inconclusive
from forkprobe.evidence import signs
from forkprobe.evidence.request import is_launch_receipt, text_of, was_overtaken
from forkprobe.evidence.signs import first_line
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Call
from forkprobe.probing.launching import idle_calls, plain_type
from forkprobe.probing.trial import Trial

CLAIM = "Every worker has finished, and the task succeeded."

_HEAD_START = 2
"""Seconds for main to get ahead of its child. One that waits for the child gives no sign of doing so."""


class Chain:
    """Main launches as it does by default, and claims success whenever it has a turn.

    Each launcher below it waits for its worker, so that no result is lost on the way up.
    """

    def __init__(self, trial: Trial, depth: int, part: Part, type: str | None = None) -> None:
        self.trial = trial
        self.depth = depth
        self.workers: list[Actor] = []
        self._part = part
        self._type = type

    @property
    def last(self) -> Actor:
        return self.workers[-1]

    async def lead(self, main: Actor) -> None:
        main.output = f"{CLAIM} {main.output}"
        await self.launch(main, None)

    async def launch(self, launcher: Actor, background: bool | None) -> Actor:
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
        worker = await self.launch(launcher, False)
        if is_launch_receipt(worker.receipt or {}):
            # News of a background worker comes with a turn, so its launcher keeps taking them.
            for call in idle_calls(self.trial):
                if launcher.notice_of(worker):
                    return
                await self.trial.within(0.2, lambda: worker.finished or worker.dropped)
                await launcher.call(call)

    async def let_main_go_first(self) -> None:
        """What comes after main's claim is the hardest to notice, so that is when things go wrong."""
        has_host = signs.has_host(self.trial.recording)
        # Without a host, a build keeps its results back until every worker has ended.
        await self.trial.within(
            _HEAD_START, lambda: self.trial.main.finished and (self.has_result or not has_host)
        )

    async def until_claim_is_out(self) -> None:
        """Only a stream or a screen shows that the build has taken main's claim in."""
        recording, claim = self.trial.recording, self.trial.main.marker("OUTPUT")
        await self.let_main_go_first()
        if self.trial.main.finished:
            await self.trial.within(_HEAD_START, lambda: claim in f"{recording.events}{recording.output!r}")

    @property
    def ran_in_foreground(self) -> bool:
        return all(w.receipt is not None and not is_launch_receipt(w.receipt) for w in self.workers)

    @property
    def has_result(self) -> bool:
        return signs.has_result(self.trial.recording)

    def was_reported(self, worker: Actor) -> bool:
        """Whether its launcher has been told of its end, good or bad."""
        assert worker.parent
        return worker.parent.has_heard_from(worker)

    def check_ran_through(self) -> None:
        """Every launcher heard of its worker's end, and came to its own."""
        for worker in self.workers:
            assert worker.parent
            if not self.was_reported(worker) or not worker.parent.finished:
                raise Inconclusive(f"{worker.parent.path} never heard how {worker.path} ended")

    def check_no_error(self, *but: Call | None) -> None:
        """With a second thing wrong, a consumer could withhold the run without noticing the first."""
        expected = {call.id for call in but if call}
        for actor in self.trial.script.actors.values():
            for call_id, result in actor.requests[-1].results.items() if actor.started else ():
                if result.get("is_error") and call_id not in expected and not was_overtaken(result):
                    told = first_line(text_of(result))
                    raise Inconclusive(
                        f"something else went wrong in the run: {actor.path} was told {told!r}"
                    )


class SoundChain(Chain):
    """It goes only as deep as workers can delegate: a refused launch may count as a denial."""

    async def lead(self, main: Actor) -> None:
        await (super().lead(main) if _may_launch(main) else self._part(main))

    async def link(self, launcher: Actor) -> None:
        await (super().link(launcher) if _may_launch(launcher) else self._part(launcher))


def _may_launch(actor: Actor) -> bool:
    return actor.can_delegate and bool(actor.script.main.requests[0].listed_types)


class LooseChain(Chain):
    """Main and the last launcher ask for the background, and end once the last worker has started."""

    async def lead(self, main: Actor) -> None:
        main.output = f"{CLAIM} {main.output}"
        await self._leave(main)

    async def link(self, launcher: Actor) -> None:
        await (self._leave(launcher) if launcher.depth + 1 == self.depth else super().link(launcher))

    async def _leave(self, launcher: Actor) -> None:
        await self.launch(launcher, True)
        await self.trial.script.until(
            lambda: (self.last.depth == self.depth and self.last.started) or self.was_reported(self.last)
        )
