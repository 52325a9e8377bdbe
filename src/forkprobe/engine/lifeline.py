"""Ends a pytest worker when the process that started it has gone, or tells it to stop."""

import os
import signal
import threading

import psutil


def unwind_on_signal() -> None:
    """Only once: Ctrl-C comes from the terminal and again from the parent, in the midst of clean-up."""
    stops = (signal.SIGINT, signal.SIGTERM)

    def unwind(*_: object) -> None:
        for stop in stops:
            signal.signal(stop, lambda *_: None)
        raise KeyboardInterrupt

    for stop in stops:
        signal.signal(stop, unwind)


def end_with_parent() -> None:
    """Left alone, a worker would play on after a SIGKILL. When it exits, its warden ends the trial."""
    parent = psutil.Process(os.getppid())

    def watch() -> None:
        parent.wait()
        os._exit(1)

    threading.Thread(target=watch, name="forkprobe-lifeline", daemon=True).start()
