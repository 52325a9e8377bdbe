"""A remote worker: takes in a shipment, then plays the trials that it is dealt until it is hung up on."""

import marshal
import os
import signal
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Queue
from typing import Any

import pytest

from forkprobe.engine.collector import Mishaps
from forkprobe.engine.lifeline import unwind_on_signal
from forkprobe.engine.payloads import Hand
from forkprobe.engine.plan import Plan
from forkprobe.engine.runner import run_pytest
from forkprobe.engine.shipment import Shipment, add_piece, code_digest
from forkprobe.engine.trials import trial_specs
from forkprobe.errors import ForkprobeError
from forkprobe.sandbox.containment import best_available

_PULSE = 2


class _Line:
    """Takes over standard input and output, so that a probe's `print` cannot garble a message."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self.inbox: Queue[tuple[Any, ...]] = Queue(maxsize=16)
        for task in (self._listen, self._pulse):
            threading.Thread(target=task, daemon=True).start()

    def send(self, *message: Any) -> None:
        with self._lock, suppress(BrokenPipeError):
            marshal.dump(message, self._out)
            self._out.flush()

    def _listen(self) -> None:
        with suppress(EOFError):
            while True:
                self.inbox.put(marshal.load(self._in))
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def _pulse(self) -> None:
        while True:
            self.send("alive")
            time.sleep(_PULSE)


class _Player(Mishaps):
    def __init__(self, plan: Plan, line: _Line) -> None:
        super().__init__()
        self._plan = plan
        self._line = line

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.errors:
            return True
        booked = trial_specs(self._plan, session.items)
        items, hand = list(booked), Hand(session)
        self._line.send("ready", [spec.model_dump() for spec in booked.values()])
        while True:
            _, number = self._line.inbox.get()
            self._line.send("played", hand.play(items[number]))


def _serve(line: _Line) -> None:
    line.send("hello", code_digest(), best_available())
    with tempfile.TemporaryDirectory(prefix="forkprobe-lanes-") as folder:
        root = Path(folder).resolve()
        while (message := line.inbox.get())[0] == "piece":
            add_piece(root, *message[1:])
        plan = Shipment.model_validate_json(message[1]).unpack(root)
        run_pytest(plan, 1, _Player(plan, line))


if __name__ == "__main__":
    unwind_on_signal()
    with suppress(KeyboardInterrupt):
        _line = _Line()
        try:
            _serve(_line)
        except (ForkprobeError, OSError) as _error:
            _line.send("failed", str(_error))
    os._exit(0)  # An orderly exit would wait for the thread that is reading.
