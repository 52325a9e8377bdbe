"""Gives pytest-xdist's nodes one trial at a time, so that they finish together and a loss costs only one."""

from contextlib import suppress
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

from forkprobe.engine.collector import Collector
from forkprobe.engine.node import PADDED


class Scheduler:
    """The hooks that put `OneAtATime` in charge of a session."""

    def __init__(self, collector: Collector) -> None:
        self._collector = collector

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[PADDED] = True

    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> "OneAtATime":
        return OneAtATime(config, self._collector)


class OneAtATime(LoadScheduling):  # type: ignore[misc]
    """Schedules the trials that still lack a result, once every node has collected them.

    A node starts a test only when it knows the next. So each trial is sent with the empty test that a node
    adds to the end of its collection.
    """

    def __init__(self, config: pytest.Config, collector: Collector) -> None:
        super().__init__(config)
        self._collector = collector

    def schedule(self) -> None:
        self.collection = next(iter(self.node2collection.values()))
        waiting = set() if self._collector.errors else set(self._collector.waiting())
        self.pending = [index for index, test_id in enumerate(self.collection) if test_id in waiting]
        for node in self.nodes:
            self.check_schedule(node)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if self.pending and not self.node2pending[node] and not node.shutting_down:
            self.node2pending[node].append(self.pending.pop(0))
            with suppress(OSError):  # It has just gone, which xdist is about to report.
                node.send_runtest_some([*self.node2pending[node], -1])

    def mark_test_complete(self, node: Any, item_index: int, duration: float = 0) -> None:
        if item_index != -1:
            super().mark_test_complete(node, item_index, duration)
