"""The connection to one remote worker, over execnet as in pytest-xdist."""

import threading
import time
from contextlib import suppress
from queue import Queue
from typing import Any

import execnet

from forkprobe.engine import relay
from forkprobe.engine.shipment import Shipment

Event = tuple["Remote", tuple[Any, ...]]


class Remote:
    """Whatever can block is done in a thread. What the worker says, or its loss, arrives in `events`."""

    def __init__(self, spec: str, events: Queue[Event]) -> None:
        self.name = spec.partition("//")[0]
        """Without its options, which may set a secret."""
        self.heard_at = time.monotonic()
        self._spec = spec
        self._events = events
        self._group = execnet.Group()
        self._channel: execnet.Channel | None = None
        threading.Thread(target=self._connect, daemon=True).start()

    def _connect(self) -> None:
        try:
            self._channel = self._group.makegateway(self._spec).remote_exec(relay)
            self._channel.setcallback(self._hear, endmarker=("lost", "the connection was closed"))
        except Exception as error:  # execnet's errors have no common base.
            self._hear(("lost", f"could not connect: {type(error).__name__}: {error}"))

    def _hear(self, message: tuple[Any, ...]) -> None:
        self.heard_at = time.monotonic()
        self._events.put((self, message))

    def ship(self, shipment: Shipment) -> None:
        def send_all() -> None:
            try:
                for piece in shipment.pieces():
                    self.send("piece", *piece)
                self.send("plan", shipment.model_dump_json(exclude_defaults=True))
            except OSError as error:
                self._hear(("failed", f"its files could not be sent: {error}"))

        threading.Thread(target=send_all, daemon=True).start()

    def send(self, *message: Any) -> None:
        assert self._channel
        with suppress(OSError):  # The channel reports its own end.
            self._channel.send(message)

    def hang_up(self) -> threading.Thread:
        """The worker ends its trial, and removes the lanes' files."""
        thread = threading.Thread(target=self._group.terminate, args=(5,), daemon=True)
        thread.start()
        return thread
