"""One run of a build in a sandbox, from its launch to its complete recording."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from itertools import count
from typing import Any

from forkprobe.errors import Inconclusive
from forkprobe.evidence.calls import Calls
from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.request import Request
from forkprobe.model.actor import Part
from forkprobe.model.script import Script
from forkprobe.probing.declared_launches import declared_launches
from forkprobe.probing.hooks.blocked_prompt import why_blocked
from forkprobe.probing.preparing import prepare_trial
from forkprobe.probing.target import Target, TargetFiles
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.rig import Rig
from forkprobe.surfaces import surface_named
from forkprobe.surfaces.base import PreparedTrial, Surface

MakeSurface = Callable[[PreparedTrial], Surface]

_LONGEST = 10
"""However lively a build is, a trial or a wait ends after this many times its allowance."""
_PER_CALL = 1
"""The seconds that each scripted call adds to that, since a large lane has thousands."""
_TICK = 0.1
_BETWEEN_LOOKS = 0.3


class NoContact(Inconclusive):
    """The build never reached the scripted model, so the lane's other trials need not be tried."""


class Stalled(Inconclusive):
    """The build went quiet before its script had ended."""


class Session:
    """One launch of a build. It plays the scripts of one trial, or of several in turn."""

    surface: Surface

    def __init__(self, target: Target, files: TargetFiles, sandbox: Sandbox, patience: float) -> None:
        self.target = target
        self.files = files
        self.sandbox = sandbox
        self.rig = Rig()
        self.recording = Recording()
        self.additions: list[str] = []
        self.scripts: list[Script] = []
        self.allowance = patience
        """The run's `--patience`."""
        approval = target.source.lane.approval
        self.patience = patience + (approval.timeout if approval and approval.destination != "none" else 0)
        """Seconds without a request after which the build counts as hung."""
        self.on_types_done: Callable[[int, int, float], None] = lambda *_: None
        """Is told how many agent types have been probed, of how many, and the seconds left."""
        self._was_stopped = False
        self._on_progress: Callable[[], None] = lambda: None

    def add_script(self, lead: Part) -> Script:
        """A script with `lead` as main's part. Main plays it once the earlier ones have ended."""
        if self.target.obstacle:
            raise Inconclusive(self.target.obstacle)
        if self.scripts:
            script = self.scripts[-1].followed_by(lead)
        else:
            launches = declared_launches(self.target.source.lane, self.rig, self.additions)
            script = Script(lead, self._record, launches)
        self.scripts.append(script)
        return script

    @property
    def _script(self) -> Script:
        """The first script. The build's requests, the barriers and any crash all go through it."""
        return self.scripts[0]

    @asynccontextmanager
    async def running(self, make_surface: MakeSurface | None = None) -> AsyncIterator[None]:
        """Launch the build. No process outlives the block."""
        async with AsyncExitStack() as stack:
            stack.callback(self._read_sandbox)
            stack.push_async_callback(self._script.close)
            parts = (self.sandbox, self.rig, self._script, self.recording, self.additions)
            prepared = await prepare_trial(stack, self.target, self.files, *parts)
            self.surface = (make_surface or surface_named(self.target.source.lane.surface))(prepared)
            try:
                async with self._watchdog():
                    await self.surface.start()
                    stack.callback(asyncio.create_task(self._notice_exit()).cancel)
                    yield
            except TimeoutError:
                self.surface.collect()
                raise self._silence() from None
            except Inconclusive:
                # A blocked prompt explains more than however the surface or the probe came to notice it.
                if not self._script.main.started and (why := self._why_blocked()):
                    raise NoContact(why) from None
                raise

    async def until(self, condition: Callable[[], object], what: str) -> None:
        """A barrier for the probe itself. If the run ends first, the trial is inconclusive."""
        await self._unless_crashed(self._script.until(lambda: condition() or self.has_exited))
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
                    await self._script.until(condition)
                return True
            self._on_progress()
            left -= not self.surface.prepared.supervisor.is_busy()
            if not left:
                break
        return bool(condition())

    async def stop(self, control: str) -> None:
        """Apply one of the lane's stop controls."""
        self._was_stopped = True
        self._script.log(self._script.main, "stop", control)
        children = [child.agent_id for child in self._script.main.children if child.agent_id]
        await self._unless_crashed(self.surface.stop(control, children))

    async def end(self) -> None:
        """Wait for the run's end, complete the recording, and check that it is the right build's."""
        await self._unless_crashed(self.surface.finish())
        self.surface.collect()
        self._read_sandbox()
        status = self.recording.exit_status
        if not self._script.main.started:
            raise NoContact(f"the run ended with status {status} and sent no request{self._last_words()}")
        if others := {str(r.version) for r in self.recording.requests} - {self.target.build.version}:
            raise NoContact(f"version {min(others)} is on the wire, not {self.target.build.version}")
        if status is not None and status > 128 and not self._was_stopped:
            raise Inconclusive(f"the run crashed with status {status}{self._last_words()}")

    @property
    def has_exited(self) -> bool:
        """Whether the build's process has ended."""
        return self.surface.process.status is not None

    @cached_property
    def ledger(self) -> list[WorkerRecord]:
        """Every worker of the run. Ask once it has ended."""
        return self.recording.ledger()

    @cached_property
    def calls(self) -> Calls:
        """What became of each call. Ask once the run has ended."""
        return Calls(self.recording)

    def note_progress(self) -> None:
        """Put off the deadline, as a request does."""
        self._on_progress()

    def _record(self, request: Request) -> None:
        self.recording.add_request(request)
        self._on_progress()

    def _read_sandbox(self) -> None:
        if not self.recording.transcripts:
            self.recording.transcripts = self.sandbox.transcripts()
        if not self.recording.noted("hook"):
            self.recording.notes += [{**given, "kind": "hook"} for given in self.sandbox.hook_inputs()]
        self.recording.invocations = self.sandbox.invocations()

    async def _notice_exit(self) -> None:
        await self.surface.process.exited.wait()
        self._script.notice()

    async def _end_if_prompt_is_blocked(self, deadline: asyncio.Timeout) -> None:
        """An interactive session does not end when its prompt is blocked: it waits for the next."""
        while not (self.target.source.lane.is_headless or self._script.main.started or deadline.expired()):
            if self._why_blocked():
                deadline.reschedule(0)
            await asyncio.sleep(_BETWEEN_LOOKS)

    def _why_blocked(self) -> str | None:
        return why_blocked(self.target.source.lane, self.files.inputs, self.sandbox, self.recording)

    async def _unless_crashed(self, awaited: Awaitable[None]) -> None:
        """An exception in a worker's part, or in what the surface does meanwhile, is raised here."""
        waiting: asyncio.Future[Any] = asyncio.ensure_future(awaited)
        try:
            await asyncio.wait([waiting, self._script.crash], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()
        if self._script.crash.done():
            raise self._script.crash.result()
        waiting.result()

    @asynccontextmanager
    async def _watchdog(self) -> AsyncIterator[None]:
        now = asyncio.get_running_loop().time
        latest = now() + _LONGEST * self.patience
        async with asyncio.timeout(self.patience) as deadline:

            def extend() -> None:
                if not deadline.expired():
                    deadline.reschedule(min(now() + self.patience, latest + self._time_for_calls))

            self._on_progress = extend
            watchers = (
                self._count_answers_as_progress(),
                self._allow_for_load(deadline),
                self._end_if_prompt_is_blocked(deadline),
            )
            tasks = [asyncio.create_task(watcher) for watcher in watchers]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                self._on_progress = lambda: None

    @property
    def _time_for_calls(self) -> float:
        return _PER_CALL * self._script.calls_made

    async def _allow_for_load(self, deadline: asyncio.Timeout) -> None:
        """A build that is at work, or queues for a core, has not hung. One that only spins must still end."""
        spare = 2 * self.patience
        while True:
            await asyncio.sleep(1)
            if (
                spare + self._time_for_calls > 0
                and self.surface.prepared.supervisor.is_busy()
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
            await self._script.until(partial(has_more_answers_than, number))
            self._on_progress()

    def _silence(self) -> Inconclusive:
        state, waited = f"the run {self.surface.silence()}", f"{self.patience:g} s{self._last_words()}"
        if not self._script.main.started:
            return NoContact(self._why_blocked() or f"{state}: no request came within {waited}")
        return Stalled(f"{state}: nothing came for {waited}")

    def _last_words(self) -> str:
        said = self.recording.stderr or (b"" if self.recording.events else self.recording.output)
        text = said[-400:].decode(errors="replace").strip()
        return f"; it said: {text}" if text else ""
