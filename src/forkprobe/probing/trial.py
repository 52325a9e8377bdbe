"""The object that a probe is handed: it plays a script on a build, and takes the probe's observations."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from itertools import count
from typing import Any

from forkprobe.boundaries import Absence
from forkprobe.errors import Inconclusive
from forkprobe.evidence.calls import Calls, Outcome
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.observation import Observation, WorkerStart
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.request import Request
from forkprobe.model.actor import Actor, Part
from forkprobe.model.script import Script
from forkprobe.model.wire import Call
from forkprobe.probing.declared_launches import declared_launches
from forkprobe.probing.preparing import prepare_trial
from forkprobe.probing.target import Target, TargetFiles
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.rig import Rig
from forkprobe.surfaces import surface_named
from forkprobe.surfaces.base import PreparedTrial, Surface

_LONGEST = 10
"""However lively a build is, a trial or a wait ends after this many times its allowance."""
_TICK = 0.1


class NoContact(Inconclusive):
    """The build never reached the scripted model, so the lane's other trials need not be tried."""


class Stalled(Inconclusive):
    """The build went quiet before its script had ended."""


class Trial:
    """One launch of a build in a fresh sandbox."""

    script: Script
    surface: Surface

    def __init__(
        self,
        target: Target,
        materials: TargetFiles,
        sandbox: Sandbox,
        boundaries: Sequence[str],
        patience: float,
    ) -> None:
        self.target = target
        self.lane = target.source.lane
        self.materials = materials
        self.sandbox = sandbox
        self.boundaries = tuple(boundaries)
        self.rig = Rig()
        self.recording = Recording()
        self.observations: list[Observation] = []
        self.roster: list[WorkerStart] = []
        self.additions: list[str] = []
        self.not_probed: list[str] = []
        """Configuration that this trial cannot reach: one sentence for each part, with the reason."""
        approval = self.lane.approval
        self.patience = patience + (approval.timeout if approval and approval.destination != "none" else 0)
        """Seconds without a request after which the build counts as hung."""
        self.make_surface: Callable[[PreparedTrial], Surface] | None = None
        """Stands in for the lane's own surface, as when an operator drives the application."""
        self._was_stopped = False
        self._on_progress: Callable[[], None] = lambda: None

    @property
    def main(self) -> Actor:
        return self.script.main

    async def play(self, lead: Part) -> None:
        """Launch the build with `lead` as main's part, and let the run end."""
        async with self.running(lead):
            await self.end()

    @asynccontextmanager
    async def running(self, lead: Part) -> AsyncIterator[None]:
        """Launch the build, for a probe that acts during the run. No process outlives the block."""
        if self.target.obstacle:
            raise Inconclusive(self.target.obstacle)
        self.script = Script(lead, self._record, declared_launches(self.lane, self.rig, self.additions))
        async with AsyncExitStack() as stack:
            stack.callback(self._read_sandbox)
            stack.push_async_callback(self.script.close)
            parts = (self.sandbox, self.rig, self.script, self.recording, self.additions)
            prepared = await prepare_trial(stack, self.target, self.materials, *parts)
            self.surface = (self.make_surface or surface_named(self.lane.surface))(prepared)
            try:
                async with self._watchdog():
                    await self.surface.start()
                    stack.callback(asyncio.create_task(self._notice_exit()).cancel)
                    yield
            except TimeoutError:
                self.surface.collect()
                raise self._silence() from None

    async def until(self, condition: Callable[[], object], what: str) -> None:
        """A barrier for the probe itself. If the run ends first, the trial is inconclusive."""
        await self._unless_crashed(self.script.until(lambda: condition() or self.has_exited))
        if not condition():
            await self.end()
            raise Inconclusive(f"the run ended before {what}{self._last_words()}")

    async def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Wait for something that may rightly never happen. Returns as soon as it does.

        Only time in which the sandbox is at rest counts, so a loaded machine gives the same answer.
        """
        left = ticks = max(1, round(seconds / _TICK))
        for _ in range(_LONGEST * ticks):
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self.script.until(condition)
                return True
            self._on_progress()
            left -= not self.surface.prepared.supervisor.is_busy()
            if not left:
                break
        return bool(condition())

    async def stop(self, control: str) -> None:
        """Apply one of the lane's stop controls."""
        self._was_stopped = True
        self.script.log(self.main, "stop", control)
        children = [child.agent_id for child in self.main.children if child.agent_id]
        await self._unless_crashed(self.surface.stop(control, children))

    async def end(self) -> None:
        """Wait for the run's end, complete the recording, and check that it is the right build's."""
        await self._unless_crashed(self.surface.finish())
        self.surface.collect()
        self._read_sandbox()
        status = self.recording.exit_status
        if not self.main.started:
            raise NoContact(f"the run ended with status {status} and sent no request{self._last_words()}")
        if others := {str(r.version) for r in self.recording.requests} - {self.target.build.version}:
            raise NoContact(f"version {min(others)} is on the wire, not {self.target.build.version}")
        if status is not None and status > 128 and not self._was_stopped:
            raise Inconclusive(f"the run crashed with status {status}{self._last_words()}")

    @property
    def has_exited(self) -> bool:
        return self.surface.process.status is not None

    def outcome(self, call: Call) -> Outcome:
        """What became of a call. Ask once the run has ended."""
        return self._calls.outcome(call.id, call.tool)

    def observe(self, boundary: str, observed: Any, worker: Actor | str | None = None, **more: Any) -> None:
        """Report a value. `more` takes `case`, `reason`, `mechanism`, `fault` and `detail`."""
        if boundary not in self.boundaries:
            raise ValueError(f"`{boundary}` is not among this probe's boundaries")
        path = worker.path if isinstance(worker, Actor) else worker
        self.observations.append(Observation(boundary=boundary, observed=observed, worker=path, **more))

    def unknown(self, boundary: str, reason: str, worker: Actor | str | None = None, **more: Any) -> None:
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

    @cached_property
    def ledger(self) -> list[WorkerRecord]:
        """Ask once the run has ended."""
        return self.recording.ledger()

    @cached_property
    def _calls(self) -> Calls:
        return Calls(self.recording)

    def _record(self, request: Request) -> None:
        self.recording.requests.append(request)
        self._on_progress()

    def _read_sandbox(self) -> None:
        if not self.recording.transcripts:
            self.recording.transcripts = self.sandbox.transcripts()
        if not self.recording.noted("hook"):
            self.recording.notes += [{**given, "kind": "hook"} for given in self.sandbox.hook_inputs()]
        self.recording.invocations = self.sandbox.invocations()

    async def _notice_exit(self) -> None:
        await self.surface.process.exited.wait()
        self.script.notice()

    async def _unless_crashed(self, awaited: Awaitable[None]) -> None:
        """An exception in a worker's part, or in what the surface does meanwhile, is raised here."""
        waiting: asyncio.Future[Any] = asyncio.ensure_future(awaited)
        try:
            await asyncio.wait([waiting, self.script.crash], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()
        if self.script.crash.done():
            raise self.script.crash.result()
        waiting.result()

    @asynccontextmanager
    async def _watchdog(self) -> AsyncIterator[None]:
        now = asyncio.get_running_loop().time
        latest = now() + _LONGEST * self.patience
        async with asyncio.timeout(self.patience) as deadline:

            def extend() -> None:
                if not deadline.expired():
                    deadline.reschedule(min(now() + self.patience, latest))

            self._on_progress = extend
            watchers = (self._count_answers_as_progress(), self._allow_for_load(deadline))
            tasks = [asyncio.create_task(watcher) for watcher in watchers]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                self._on_progress = lambda: None

    async def _allow_for_load(self, deadline: asyncio.Timeout) -> None:
        """A build that is at work, or queues for a core, has not hung. One that only spins must still end."""
        spare = 2 * self.patience
        while spare > 0:
            await asyncio.sleep(1)
            if (
                self.surface.prepared.supervisor.is_busy()
                and not deadline.expired()
                and (when := deadline.when())
            ):
                spare -= 1
                deadline.reschedule(when + 1)

    async def _count_answers_as_progress(self) -> None:
        """Workers send no request while dozens of their prompts wait in one queue."""

        def has_more_answers_than(number: int) -> bool:
            return len(self.recording.noted("approval-settled")) > number

        for number in count():
            await self.script.until(partial(has_more_answers_than, number))
            self._on_progress()

    def _silence(self) -> Inconclusive:
        state, waited = f"the run {self.surface.silence()}", f"{self.patience:g} s{self._last_words()}"
        if not self.main.started:
            return NoContact(f"{state}: no request came within {waited}")
        return Stalled(f"{state}: nothing came for {waited}")

    def _last_words(self) -> str:
        said = self.recording.stderr or (b"" if self.recording.events else self.recording.output)
        text = said[-400:].decode(errors="replace").strip()
        return f"; it said: {text}" if text else ""
