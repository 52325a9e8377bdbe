"""Answers dialogs as a careful person would: the screen is read before each key that decides."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import count, cycle

from forkprobe.errors import Inconclusive
from forkprobe.evidence.approvals import Settlement, asked, settled
from forkprobe.sandbox.rig import Answer
from forkprobe.surfaces.base import PreparedTrial
from forkprobe.surfaces.terminal.console import Console
from forkprobe.surfaces.terminal.screen import (
    QUESTION,
    Dialog,
    Notice,
    gist,
    is_prompting,
    read_dialog,
    read_notice,
)

ESCAPE, ENTER, TAB, HOME, END, UP, DOWN = "\x1b", "\r", "\t", "\x1b[H", "\x1b[F", "\x1b[A", "\x1b[B"

_REASON = "Declined by forkprobe"
_UNREAD = 3
"""Seconds for which a dialog may be unreadable because it is only half drawn."""
_UNHEARD = 0.5
"""Seconds after which a key that only moves the focus is pressed again."""
_READING = 0.2
"""Seconds to read a dialog in. The program drops, with no sign, a key that decides too early.

2.1.302 dropped one key in 72 after 0.11 s, and none in 101 after 0.14 s.
"""


class Person:
    """Answers the terminal's dialogs as the rig says, and notes each answer."""

    def __init__(self, prepared: PreparedTrial, console: Console) -> None:
        self._prepared = prepared
        self._console = console
        self._is_leaving = False
        self._steps_first = False
        """Whether the last dialog's focus moved only by one step: older builds ignore Home and End."""

    def leave_nothing_open(self) -> None:
        """From now on, a request that would be ignored is declined."""
        self._is_leaving = True
        self._prepared.script.notice()

    async def attend(self) -> None:
        """Answer dialogs until cancelled. Raises Inconclusive at one that cannot be read."""
        for number in count(1):
            dialog = await self.next_dialog()
            key = f"dialog-{number}"
            self._note(asked(key, dialog.tool, dialog.text, dialog.requester))
            self._note(settled(key, await self.answer(dialog)))

    def _note(self, note: dict[str, object]) -> None:
        self._prepared.recording.notes.append(note)
        self._prepared.script.notice()

    @property
    def _dialog(self) -> Dialog | None:
        return read_dialog(self._console.text)

    @property
    def _notice(self) -> Notice | None:
        return None if self._prepared.script.main.started else read_notice(self._console.text)

    async def _go_on(self, notice: Notice) -> None:
        """Confirm a notice, once its focus has moved: that shows that it takes keys."""

        def differs_from(seen: Notice) -> bool:
            return self._notice != seen

        has_moved = False
        while not has_moved or notice.focus != notice.place:
            self._console.press(DOWN if notice.focus < notice.place or not notice.focus else UP)
            await self._within(_UNREAD, partial(differs_from, notice))
            await asyncio.sleep(_READING)
            self._console.drain()
            if not (now := self._notice) or now.heading != notice.heading:
                return
            has_moved, notice = has_moved or now != notice, now
        self._prepared.additions.append(f"answers the dialog `{notice.heading}` with `{notice.option}`")
        self._console.press(ENTER)
        await self._prepared.script.until(partial(differs_from, notice))

    async def next_dialog(self) -> Dialog:
        """Wait for a dialog, and move its focus: that shows it takes keys, and tells it from the next."""
        while True:
            await self._prepared.script.until(lambda: is_prompting(self._console.text))
            await self._within(
                _UNREAD, lambda: self._dialog or self._notice or not is_prompting(self._console.text)
            )
            self._console.drain()
            if dialog := self._dialog:
                if moved := await self._move_focus(dialog):
                    await self._within(_READING, partial(self._has_closed, moved))
                    return moved
            elif notice := self._notice:
                await self._go_on(notice)
            elif is_prompting(self._console.text):
                raise Inconclusive(
                    f"waiting on a prompt that forkprobe does not know: {gist(self._console.text)}"
                )

    async def _move_focus(self, dialog: Dialog) -> Dialog | None:
        def has_moved() -> bool:
            now = self._dialog
            return now.focus != dialog.focus if now else not is_prompting(self._console.text)

        if dialog.tool == QUESTION:
            self._console.press(DOWN)
            await self._prepared.script.until(has_moved)
        # A step that is pressed twice moves twice, so the other keys come in between.
        jump, step = (HOME, UP) if dialog.focus else (END, DOWN)
        keys = cycle((step, jump, jump, jump) if self._steps_first else (jump, jump, jump, step))
        while not has_moved():
            self._console.press(key := next(keys))
            self._steps_first = key == step
            await self._within(_UNHEARD, has_moved)
        return self._dialog

    async def answer(self, dialog: Dialog) -> Settlement:
        """Settle one dialog, and say how."""

        def chosen() -> Answer:
            return self._prepared.rig.answer_to(dialog.text)

        await self._prepared.script.until(
            lambda: chosen() != "ignore" or self._is_leaving or self._has_closed(dialog)
        )
        if self._has_closed(dialog):
            return "cancelled"
        if chosen() == "ignore":
            await self._decline(dialog)
            return "expired"
        if dialog.tool == QUESTION or chosen() == "grant":
            await self._decide(dialog, dialog.plain_yes)
            return "granted"
        await self._decline(dialog)
        return "declined"

    async def _decline(self, dialog: Dialog) -> None:
        """Without a reason, refusing a call of main's would end main's turn and its other calls too."""
        if not dialog.requester and dialog.takes_reason and dialog.focused == "Yes":
            dialog = await self._move_focus(dialog) or dialog
        if not dialog.requester and dialog.plain_no is not None:
            dialog = await self._with_hint(await self._step_to(dialog, dialog.plain_no))
        if dialog.requester or not dialog.takes_reason or dialog.focus != dialog.plain_no:
            return await self._decide(dialog, ESCAPE)
        await self._write(dialog, TAB, lambda label: label != dialog.focused)
        await self._write(dialog, _REASON, lambda label: _REASON in label)
        return await self._decide(dialog, ENTER)

    async def _step_to(self, dialog: Dialog, place: int) -> Dialog:
        """Move the focus one option at a time. The dialog has shown that it takes keys."""
        while dialog.focus != place:
            self._console.press(UP if dialog.focus > place else DOWN)
            await self._prepared.script.until(partial(self._has_closed, dialog))
            if not (now := self._dialog) or now.subject != dialog.subject:
                break
            dialog = now
        return dialog

    async def _with_hint(self, dialog: Dialog) -> Dialog:
        """The hint that an option takes a reason may be drawn one frame after the focus."""
        await self._within(
            _UNHEARD, lambda: self._has_closed(dialog) or ((now := self._dialog) and now.takes_reason)
        )
        return dialog if self._has_closed(dialog) else self._dialog or dialog

    async def _write(self, dialog: Dialog, keys: str, is_shown: Callable[[str], bool]) -> None:
        self._console.press(keys)
        await self._prepared.script.until(
            lambda: self._has_closed(dialog) or ((now := self._dialog) and is_shown(now.focused))
        )

    async def _decide(self, dialog: Dialog, key: str) -> None:
        self._console.drain()
        if not self._has_closed(dialog):
            self._console.press(key)
            await self._prepared.script.until(lambda: self._has_closed(dialog))

    def _has_closed(self, dialog: Dialog) -> bool:
        now = self._dialog
        if now is None:
            return not is_prompting(self._console.text)
        return (now.subject, now.focus) != (dialog.subject, dialog.focus)

    async def _within(self, seconds: float, condition: Callable[[], object]) -> None:
        waiting = asyncio.ensure_future(self._prepared.script.until(condition))
        try:
            await asyncio.wait([waiting], timeout=seconds)
        finally:
            waiting.cancel()
