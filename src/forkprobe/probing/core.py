"""The core of a trial: it plays a script on a build, and takes the probe's observations."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from forkprobe.boundaries import Absence
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.observation import Observation, WorkerStart
from forkprobe.model.actor import Actor, Part, just_finish
from forkprobe.model.script import Script
from forkprobe.model.wire import Call
from forkprobe.probing.session import MakeSurface, Session
from forkprobe.probing.target import Target, TargetFiles
from forkprobe.sandbox.files import Sandbox
from forkprobe.surfaces.base import Surface


class TrialCore:
    """One run of a probe: its script, the session that plays it, and what the probe observed.

    The modules that `Trial` is made of take this class, so that none of them has to import `Trial`.
    """

    script: Script

    def __init__(
        self,
        target: Target,
        materials: TargetFiles,
        sandbox: Sandbox,
        boundaries: Sequence[str],
        patience: float,
        session: Session | None = None,
    ) -> None:
        self.session = session or Session(target, materials, sandbox, patience)
        self.target = target
        self.lane = target.source.lane
        self.files = materials
        self.sandbox = sandbox
        self.boundaries = tuple(boundaries)
        self.patience = self.session.patience
        self.rig = self.session.rig
        self.recording = self.session.recording
        self.additions = self.session.additions
        self.observations: list[Observation] = []
        self.worker_starts: list[WorkerStart] = []
        self.not_probed: list[str] = []
        """Configuration that this trial cannot reach: one sentence for each part, with the reason."""
        self.used_files: dict[str, str | None] = {}
        """What the lane's own code used of the project beyond the fingerprint, for the sign-off."""
        self.wants_relaunch = False
        """Whether the probe lost a race with the build, and is to be played once more in a fresh sandbox."""
        self.is_relaunch = False
        self.has_further = False
        """Whether main's part goes on to start the further workers."""
        self.is_in_state = False
        """Whether an operation's `when` commands have changed the workspace."""
        self.make_surface: MakeSurface | None = None
        """Stands in for the lane's own surface, as when an operator drives the application."""
        self.play_shared: Callable[[Part], Awaitable[None]] | None = None
        """Plays the script, where the session is shared with other trials."""

    @property
    def main(self) -> Actor:
        """Main's actor."""
        return self.script.main

    @property
    def surface(self) -> Surface:
        """What drives the build, once it has been launched."""
        return self.session.surface

    @property
    def has_exited(self) -> bool:
        """Whether the build's process has ended."""
        return self.session.has_exited

    @property
    def exit_status(self) -> int | None:
        """How the build's process ended. None while it runs."""
        return self.surface.process.status

    async def play(self, lead: Part = just_finish) -> None:
        """Launch the build with `lead` as main's part, and let the run end."""
        if self.play_shared:
            await self.play_shared(lead)
        else:
            async with self.running(lead):
                await self.end()

    @asynccontextmanager
    async def running(self, lead: Part) -> AsyncIterator[None]:
        """Launch the build, for a probe that acts during the run. No process outlives the block."""
        if self.play_shared:
            raise TypeError("a probe that shares its launch must use `trial.play`")
        self.script = self.session.add_script(lead)
        async with self.session.running(self.make_surface):
            yield

    async def until(self, condition: Callable[[], object], what: str) -> None:
        """Wait, in the probe itself, for `condition`. If the run ends first, the trial is inconclusive."""
        await self.session.until(condition, what)

    async def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Wait for something that may rightly never happen, and say whether it did."""
        return await self.session.within(seconds, condition)

    async def stop(self, control: str) -> None:
        """Apply one of the lane's stop controls."""
        await self.session.stop(control)

    async def resume(self) -> None:
        """Start the build again on main's session, once `surface.finish` has let it end."""
        self.surface.prepared.added_flags.append(f"--resume={self.main.requests[0].session_id}")
        self.additions.append("resumes the session")
        await self.surface.start()

    async def end(self) -> None:
        """Wait for the run's end, after which the recording is complete."""
        await self.session.end()

    def outcome(self, call: Call) -> Outcome:
        """What became of a call. Ask once the run has ended."""
        return self.session.calls.outcome(call.id, call.tool)

    @property
    def ledger(self) -> list[WorkerRecord]:
        """The run's workers, but for those of other trials. Ask once the run has ended."""
        others = [script for script in self.session.scripts if script is not self.script]
        theirs = {actor.agent_id for script in others for actor in script.actors.values() if actor.parent}
        return [record for record in self.session.ledger if record.id not in theirs]

    def observe(self, boundary: str, observed: Any, worker: Actor | str | None = None, **more: Any) -> None:
        """Report a value. `more` takes `case`, `reason`, `mechanism`, `fault` and `detail`."""
        if boundary not in self.boundaries:
            raise ValueError(f"`{boundary}` is not among this probe's boundaries")
        path = worker.path if isinstance(worker, Actor) else worker
        self.observations.append(Observation(boundary=boundary, observed=observed, worker=path, **more))

    def unknown(self, boundary: str, reason: str, worker: Actor | str | None = None, **more: Any) -> None:
        """Report that no value could be established."""
        self.observe(boundary, None, worker, state="unknown", reason=reason, **more)

    def not_applicable(
        self, boundary: str, reason: str, worker: Actor | str | None = None, **more: Any
    ) -> None:
        """Report that a path does not exist. With no worker and no case, this settles the whole boundary.

        For a built-in boundary, `reason` must start with an `Absence` that its row allows.
        """
        absence = Absence.named_in(reason)
        more |= {"state": "not-applicable", "reason": str(reason), "absence": absence and absence.name}
        self.observe(boundary, None, worker, **more)
