"""Starts, stops and ends the interactive program."""

import asyncio
from collections.abc import Sequence

from forkprobe.errors import Inconclusive
from forkprobe.surfaces.base import Surface
from forkprobe.surfaces.interactive import (
    last_step,
    note_settings,
    note_start,
    poll,
    prepare_first_run,
    session_status,
    until_over,
)
from forkprobe.surfaces.terminal import screen
from forkprobe.surfaces.terminal.console import ENVIRONMENT, Console
from forkprobe.surfaces.terminal.person import ESCAPE, Person

_CTRL_C, _CTRL_D = "\x03", "\x04"
_KEYS = {"esc": [ESCAPE], "ctrl-c": [_CTRL_C], "double-ctrl-c": [_CTRL_C, _CTRL_C]}
_REACTION = 5
"""Seconds for the screen to show something that it may rightly never show."""
_SLOWEST_REACTION = 20
"""The same while the program is at work or waits for a core. Then the probe judges what its key did."""
_TICK = 0.1


class Terminal(Surface):
    """Runs the interactive program, with a simulated person at the keys."""

    _console: Console
    _person: Person
    _last_seen: str | None = None
    """The screen as the person left it."""

    async def start(self) -> None:
        prepared = self.prepared
        prepare_first_run(prepared)
        prepared.sandbox.install_launcher(prepared.build.path, prepared.added_flags)
        self._console = prepared.cleanup.enter_context(Console(prepared.script.notice))
        prepared.cleanup.callback(self._keep_screen)
        self.process = await prepared.supervisor.spawn(
            # The prompt comes first, because a list flag such as --allowedTools would swallow it.
            [str(prepared.sandbox.launcher), prepared.rig.prompt, *prepared.arguments],
            ENVIRONMENT | prepared.env,
            prepared.sandbox.workspace,
            [self._console.fd] * 3,
        )
        self._person = Person(prepared, self._console)
        attending = asyncio.create_task(self._person.attend())
        attending.add_done_callback(self._give_up)
        prepared.cleanup.callback(attending.cancel)

    def _give_up(self, attending: asyncio.Task[None]) -> None:
        crash = self.prepared.script.crash
        if attending.cancelled() or not (error := attending.exception()) or crash.done():
            return
        if isinstance(error, Inconclusive) and not self.prepared.lane.trusted:
            error = Inconclusive(f"{error} (a person must trust the workspace first: set `trusted: true`)")
        crash.set_result(error)

    @property
    def _has_exited(self) -> bool:
        return self.process.status is not None

    @property
    def _is_idle(self) -> bool:
        """`shell` is idle too, with a command left running in the background."""
        return session_status(self.prepared) in ("idle", "shell") and not (
            screen.is_main_busy(self._console.text) or screen.is_prompting(self._console.text)
        )

    async def finish(self) -> None:
        self._person.leave_nothing_open()
        over = asyncio.create_task(until_over(self.prepared, lambda: self._is_idle))
        self.prepared.cleanup.callback(over.cancel)
        await poll(lambda: over.done() or self._has_exited)
        self._console.drain()
        self._last_seen = self._last_seen or self._console.text
        while not self._has_exited:
            self._console.press(_CTRL_D * 2)
            await poll(lambda: self._has_exited, _REACTION)
        if self.prepared.rig.ask_settings and self.prepared.script.main.started:
            await note_settings(self.prepared)

    async def stop(self, control: str, children: Sequence[str]) -> None:
        # What a key does depends on whether main is busy, so the program must first catch up with the wire.
        await poll(self._has_caught_up, _REACTION)
        if control in _KEYS:
            for key in _KEYS[control]:
                await self._press(key)
            return
        self._last_seen = self._console.text
        if control == "hang-up":
            self._console.hang_up()
            await self.process.exited.wait()
        else:
            await super().stop(control, children)

    def _has_caught_up(self) -> bool:
        step, text = last_step(self.prepared.script.main), self._console.text
        if screen.is_prompting(text):
            return True
        return (
            screen.is_main_busy(text)
            if step == "request"
            else step == "ends" and not screen.is_main_busy(text)
        )

    async def _press(self, key: str) -> None:
        """Press a key, and wait until it has ended something: a turn, the workers or a dialog."""
        shown = self._console.text
        before = set(screen.bad_endings(shown))
        answered = len(self.prepared.recording.noted("approval-settled"))
        has_effect = key != ESCAPE or screen.is_main_busy(shown) or screen.is_prompting(shown)
        self._console.press(key)

        def is_taken() -> bool:
            text = self._console.text
            is_told = set(screen.bad_endings(text)) > before and not screen.is_main_busy(text)
            return (
                is_told or self._is_idle or len(self.prepared.recording.noted("approval-settled")) > answered
            )

        ticks_at_rest = 0
        for _ in range(round(_SLOWEST_REACTION / _TICK) if has_effect else 0):
            if await poll(lambda: self._has_exited or is_taken(), _TICK):
                return
            ticks_at_rest += not self.prepared.supervisor.is_busy()
            if ticks_at_rest * _TICK >= _REACTION:
                return

    def shown_to_person(self) -> list[str]:
        return screen.bad_endings(self._last_seen or self._console.text)

    def silence(self) -> str:
        text = self._console.text
        return f"was waiting on a prompt ({screen.gist(text)})" if screen.is_prompting(text) else "hung"

    def collect(self) -> None:
        super().collect()
        self._keep_screen()
        note_start(self.prepared)
        if not self.prepared.script.main.started:
            self.prepared.recording.stderr[:] = screen.gist(self._console.text).encode()

    def _keep_screen(self) -> None:
        self._console.drain()
        self.prepared.recording.attachments["screen.txt"] = screen.tidy(self._last_seen or self._console.text)
