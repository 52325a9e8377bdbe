"""Plays a session's trials on this machine's cores, in forked copies of the process that collected them.

An xdist worker would import and collect everything again, which takes as long as two trials.
"""

import multiprocessing
import sys
from collections import deque
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import pytest

from forkprobe.engine import lifeline
from forkprobe.engine.collector import Collector
from forkprobe.engine.payloads import Hand

CAN_FORK = sys.platform == "linux"
"""Elsewhere the system's libraries do not survive a fork, and xdist does this job."""
_FORKING = multiprocessing.get_context("fork")


class Crew:
    def __init__(self, collector: Collector, jobs: int) -> None:
        self._collector = collector
        self._jobs = jobs
        self._processes: dict[Connection, BaseProcess] = {}

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        import_module("forkprobe.model.server")  # Once, and not in each copy.
        waiting = deque(() if self._collector.errors else range(len(session.items)))
        playing: dict[Connection, int] = {}
        try:
            while waiting or playing:
                while waiting and len(playing) < self._jobs:
                    line = next((idle for idle in self._processes if idle not in playing), None)
                    playing[line := line or self._hire(session)] = waiting.popleft()
                    with suppress(ConnectionError):
                        line.send(playing[line])
                for line in (line for line in wait(list(playing)) if isinstance(line, Connection)):
                    self._hear(line, session.items[playing.pop(line)])
        finally:
            for process in self._processes.values():
                process.terminate()
            for process in self._processes.values():
                process.join()
        return True

    def _hire(self, session: pytest.Session) -> Connection:
        line, far_end = _FORKING.Pipe()
        self._processes[line] = _FORKING.Process(target=self._work, args=(session, far_end))
        with far_end:
            self._processes[line].start()
        return line

    def _hear(self, line: Connection, test: pytest.Item) -> None:
        """A process that dies takes only its trial with it, which the collector then finds missing."""
        try:
            payload = line.recv()
        except (EOFError, OSError):
            self._processes.pop(line).join()
        else:
            self._collector.take(test.nodeid, payload)

    def _work(self, session: pytest.Session, line: Connection) -> None:
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # The progress bar's thread stayed behind.
        lifeline.end_with_parent()
        lifeline.unwind_on_signal()
        session.config.pluginmanager.unregister(self._collector)
        for inherited in self._processes:  # Or the parent's death would close none of them.
            inherited.close()
        hand = Hand(session)
        with suppress(KeyboardInterrupt, EOFError, ConnectionError):
            while True:
                line.send(hand.play(session.items[line.recv()]))
        session.config.hook.pytest_sessionfinish(session=session, exitstatus=0)  # Removes a sandbox.
