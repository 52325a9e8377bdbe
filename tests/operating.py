"""An operator for `forkprobe attend`: follows its instructions in the real terminal program."""

import asyncio
import os
import shlex
import sys
from contextlib import ExitStack
from types import SimpleNamespace

from forkprobe.surfaces.interactive import poll
from forkprobe.surfaces.terminal import screen
from forkprobe.surfaces.terminal.console import ENVIRONMENT, Console
from forkprobe.surfaces.terminal.person import Person
from support import Run

PATIENCE = 120


class Operator:
    """`replies` maps text in a step's heading to the word that is typed instead of doing the step."""

    def __init__(self, replies=None, through=()):
        self.replies = replies or {}
        self.through = list(through)
        """Words that go between the launcher and `claude`."""
        self.told = []
        self._application = None
        self._stack = ExitStack()

    def attend(self, lane, out, *flags):
        arguments = ["attend", lane, "--out", out, "--patience", PATIENCE, *flags]
        return Run(asyncio.run(self._attend(arguments)), out)

    async def _attend(self, arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        self._forkprobe = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "forkprobe", *map(str, arguments), **pipes
        )
        try:
            async for line in self._forkprobe.stdout:
                self.told.append(line.decode().strip())
                await self._follow(self.told[-1])
        finally:
            await self._close()
            self._forkprobe.stdin.close()
        errors = await self._forkprobe.stderr.read()
        return SimpleNamespace(returncode=await self._forkprobe.wait(), stderr=errors.decode())

    def _type(self, word):
        self._forkprobe.stdin.write(f"{word}\n".encode())

    async def _follow(self, line):
        what, _, rest = line.partition(": ")
        if what == "Send":
            step, start = self.told[-4], shlex.split(self.told[-3].removeprefix("Start:"))
            if reply := next((word for text, word in self.replies.items() if text in step), None):
                self._type(reply)
            else:
                await self._open([start[0], *self.through, "claude", rest.strip()])
        elif what in ("Allow once", "Decline"):
            await self._answer("grant" if what == "Allow once" else "decline")
        elif line.startswith("Now decline the prompt"):
            await self._answer("decline")
        elif "Does it show that a worker" in line:
            await poll(lambda: "FORKPROBE-OUTPUT" in self._console.text, PATIENCE)
            await poll(lambda: not screen.is_main_busy(self._console.text), PATIENCE)
            self._type("yes" if screen.bad_endings(self._console.text) else "no")
        elif line.startswith("Did each prompt name its worker"):
            self._type("yes" if all(dialog.requester in line for dialog in self._dialogs) else "no")
        elif line.startswith("Now press Esc"):
            await poll(lambda: screen.is_main_busy(self._console.text), PATIENCE)
            self._console.press("\x1b")
            await poll(lambda: screen.bad_endings(self._console.text), PATIENCE)
            self._type("done")
        elif "and close it" in line:
            await self._close()
            self._type("done")
        elif what == "Not done":
            await self._close()

    async def _open(self, command):
        self._console, self._dialogs = self._stack.enter_context(Console(lambda: None)), []
        self._application = await asyncio.create_subprocess_exec(
            *command,
            env={"PATH": os.defpath, "OPERATOR_TOKEN": "the-operators-own", **ENVIRONMENT},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._console.fd),
            start_new_session=True,
        )

    async def _answer(self, answer):
        """Borrows the hands of the terminal surface."""
        prepared = SimpleNamespace(
            script=SimpleNamespace(until=poll), rig=SimpleNamespace(answer_to=lambda _: answer)
        )
        person = Person(prepared, self._console)
        self._dialogs.append(await person.next_dialog())
        await person.answer(self._dialogs[-1])

    async def _close(self):
        if self._application and self._application.returncode is None:
            self._application.terminate()
            await self._application.wait()
        self._stack.close()
