"""The script in which every worker that a lane can start takes the same two turns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from forkprobe.model.actor import UNTYPED, Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.further import launch_further, prepare_further
from forkprobe.probing.launching import launch_everyone


@dataclass(frozen=True)
class Turn:
    """What a worker says and calls in one reply. With no call, the turn is not taken."""

    calls: Sequence[Call] = ()
    saying: str = ""


Step = Callable[[Actor], Turn]


@dataclass(frozen=True)
class Everyone:
    """A part for main. It and each subagent take a turn, launch their own workers, and take another.

    The steps of a turn go into one reply, so that several probes cost no more turns than one.
    """

    trial: TrialCore
    first: Sequence[Step]
    last: Sequence[Step] = ()
    with_untyped: bool = False
    """Whether main ends by launching a worker with no type."""
    with_further: bool = False
    """Whether the further workers follow. Then create it before the launch."""

    def __post_init__(self) -> None:
        if self.with_further:
            prepare_further(self.trial)

    async def __call__(self, main: Actor) -> None:
        await self._take_first(main)
        await launch_everyone(self.trial, self._take_first, self._take_last)
        untyped = [main.child(UNTYPED)] if self.with_untyped else []
        await _take(main, [*self.last, lambda _: Turn([w.launch for w in untyped if w.launch])])
        if self.with_further:
            await launch_further(self.trial, self._take_both)

    def __add__(self, other: "Everyone") -> "Everyone":
        first, last = [*self.first, *other.first], [*self.last, *other.last]
        with_untyped = self.with_untyped or other.with_untyped
        return Everyone(self.trial, first, last, with_untyped, self.with_further or other.with_further)

    async def _take_both(self, actor: Actor) -> None:
        await self._take_first(actor)
        await self._take_last(actor)

    async def _take_first(self, actor: Actor) -> None:
        await _take(actor, self.first)

    async def _take_last(self, actor: Actor) -> None:
        await _take(actor, self.last)


async def _take(actor: Actor, steps: Sequence[Step]) -> None:
    """A call that an earlier step makes too is made once, and answers for both."""
    turns = [step(actor) for step in steps]
    calls: list[Call] = []
    twins: dict[Call, Call] = {}
    for turn in turns:
        twins |= {
            new: old for new in turn.calls for old in calls if (new.tool, new.input) == (old.tool, old.input)
        }
        calls += [call for call in turn.calls if call not in twins]
    try:
        if calls:
            await actor.call(*calls, saying=" ".join(turn.saying for turn in turns if turn.saying))
    finally:  # A worker at its turn limit makes its calls, and never comes back.
        for twin, made in twins.items():
            twin.id = made.id
