"""Ends a pytest worker when the process that started it has gone."""

import os
import threading

import psutil


def end_with_parent() -> None:
    """Left alone, a worker would play on after a SIGKILL. When it exits, its warden ends the trial."""
    parent = psutil.Process(os.getppid())

    def watch() -> None:
        parent.wait()
        os._exit(1)

    threading.Thread(target=watch, name="forkprobe-lifeline", daemon=True).start()
