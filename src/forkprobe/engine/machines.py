"""`--tx`: has pytest-xdist start its nodes on other machines, and goes on without those that are lost.

Each node is a fresh process behind a proxy gateway, xdist's `popen//via=`. A socket server outlives a run,
so what it imported itself would go stale.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import execnet
import pytest

from forkprobe.engine.collector import Collector
from forkprobe.engine.node import LINE, MACHINE
from forkprobe.engine.plan import LOST, NoMachine, Plan
from forkprobe.engine.specs import TrialSpec
from forkprobe.engine.transfer import describe_sender, send_files
from forkprobe.errors import HarnessError
from forkprobe.evidence.observation import TrialResult
from forkprobe.text import printable

_GRACE = 10
"""Seconds beyond `--patience` for which a node may be silent. It has to start, and then it has a pulse."""
_NODE_PROGRAM = """\
try:
    from forkprobe.engine.node import serve_remotely
except Exception:
    channel.receive()  # If the channel closed before xdist's first message, xdist would lose the cause.
    raise
serve_remotely(channel)
"""


class _Connection:
    """One session's connection to the machine of one node."""

    def __init__(self, spec: str, limit: float) -> None:
        self.spec = spec
        self.name = spec.partition("//")[0]
        """Without its options, which may set a secret."""
        self.gateway: Any = None
        self.failure: str | None = None
        self.refusal: str | None = None
        self.has_answered = False
        self._limit = limit
        self._pulse = threading.Event()

    def open(self, group: execnet.Group) -> None:
        try:
            self.gateway = group.makegateway(f"execmodel=thread//env:PYTHONSAFEPATH=1//{self.spec}")
        except Exception as error:  # execnet's errors have no common base.
            self.failure = f"could not connect: {type(error).__name__}: {error}"

    def hear(self, plan: Plan, line: Any, refusal: str) -> None:
        """Take a node's pulse, or its refusal. execnet would drop files that are sent before the first."""
        if not self.has_answered:
            _in_background(self._send, plan, line)
        self.has_answered, self.refusal = True, self.refusal or refusal
        self._pulse.set()

    def _send(self, plan: Plan, line: Any) -> None:
        try:
            send_files(plan, line.makefile("w"))
        except Exception as error:
            if not isinstance(error, OSError) or error.filename:  # xdist reports a closed connection.
                self.refusal = f"its files could not be sent: {error}"
                line.close()

    def cut_when_silent(self) -> None:
        """xdist has no time-out. With the connection cut, it finds the node gone."""
        while self._pulse.wait(self._limit):
            self._pulse.clear()
        self.failure = f"it was silent for {self._limit:g} seconds"
        (self.gateway._io.close_read if self.gateway.spec.socket else self.gateway._io.kill)()


class Machines:
    """The xdist hooks of a run on other machines. It remembers losses from one session to the next."""

    def __init__(self, plan: Plan, trials: dict[str, TrialSpec], collector: Collector) -> None:
        self._plan = plan
        self._trials = trials
        self._collector = collector
        self._limit = plan.options.patience + _GRACE
        self._sender = describe_sender(plan)
        self._specs = list(plan.options.tx)
        self._losses: list[str] = []
        self._cut_short: set[str] = set()
        self._was_reached = False
        self._connections: dict[str, _Connection] = {}
        self._unstarted: Iterator[_Connection] = iter(())
        self._starting: _Connection | None = None
        self._group = execnet.Group()
        collector.expect(list(trials))

    def run(self, session: Callable[["Machines"], object]) -> None:
        """Call `session` again after each loss. A trial that no node finished gets a problem."""
        while self._specs and self._collector.waiting():
            losses = len(self._losses)
            try:
                session(self)
            finally:
                self.pytest_sessionfinish()  # pytest does not call it for a session that never started.
            if len(self._losses) == losses:
                break
        if self._trials and not self._was_reached:
            raise NoMachine("--tx: no worker could be reached")
        for test_id in self._collector.waiting():
            self._give_up(test_id, f"no worker was left to run it ({'; '.join(self._losses)})")

    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: list[execnet.XSpec]) -> None:
        self._group = config.pluginmanager.getplugin("dsession").nodemanager.group
        reached = self._connect()
        self._connections = {f"node{number}": connection for number, connection in enumerate(reached)}
        config.option.tx = [f"popen//id={name}//via={c.gateway.id}" for name, c in self._connections.items()]
        specs[:] = map(execnet.XSpec, config.option.tx)
        if not reached:
            raise NoMachine
        self._unstarted = iter(reached)
        self._start_next()

    def _connect(self) -> list[_Connection]:
        connections = [_Connection(spec, self._limit) for spec in self._specs]
        deadline = time.monotonic() + self._limit
        for thread in [_in_background(connection.open, self._group) for connection in connections]:
            thread.join(deadline - time.monotonic())
        reached = [connection for connection in connections if connection.gateway]
        for connection in connections:
            if connection not in reached:
                self._lose(connection, f"it was silent for {self._limit:g} seconds")
        return reached

    def _start_next(self) -> None:
        """xdist starts its nodes in turn, and a node's silence counts from its own turn."""
        self._starting = next(self._unstarted, None)
        if self._starting:
            _in_background(self._starting.cut_when_silent)

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[MACHINE] = self._sender
        connection, line = self._connections[node.gateway.id], node.workerinput[LINE]
        line.setcallback(partial(connection.hear, self._plan, line))
        self._start_next()

    def pytest_xdist_getremotemodule(self) -> str:
        return _NODE_PROGRAM

    def pytest_xdist_node_collection_finished(self, node: Any, ids: Sequence[str]) -> None:
        if list(ids[:-1]) != self._collector.expected:
            cause = "the probes give other trials there, or in another order"
            self._refuse(self._connections[node.gateway.id], cause)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        connection = self._connections[node.gateway.id]
        self._was_reached |= connection.has_answered
        if connection.refusal:
            self._refuse(connection, connection.refusal)
        elif isinstance(error, execnet.RemoteError) and not connection.has_answered:
            self._refuse(connection, "its Python could not start forkprobe; install this forkprobe there")
        elif error:
            self._lose(connection, "the connection was closed")

    def pytest_handlecrashitem(self, crashitem: str) -> None:
        # It may be what ends the nodes, and must not end them all.
        if crashitem in self._cut_short and crashitem not in self._collector.results:
            self._give_up(crashitem, f"two workers were lost while running it ({self._losses[-1]})")
        self._cut_short.add(crashitem)

    @pytest.hookimpl(trylast=True)
    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """A machine that goes while xdist starts its node is a loss. `run` deals with having none left."""
        if self._starting:
            self._lose(self._starting, f"could not connect: {excinfo.exconly()}")
        if self._starting or excinfo.errisinstance(NoMachine):
            self._collector.errors, self._collector.fatal = [], None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Hang up, before xdist does: execnet raises for each node whose machine has gone."""
        self._starting = None
        while self._group:
            with suppress(OSError, EOFError):
                self._group.terminate(5)

    def _lose(self, connection: _Connection, cause: str) -> None:
        self._specs.remove(connection.spec)
        self._losses.append(f"{connection.name}: {connection.failure or cause}")
        print(f"Lost worker {printable(self._losses[-1])}", file=sys.stderr)

    def _refuse(self, connection: _Connection, cause: str) -> None:
        self._collector.fatal = self._collector.fatal or HarnessError(f"--tx {connection.name}: {cause}")

    def _give_up(self, test_id: str, problem: str) -> None:
        spec = self._trials[test_id]
        fields = spec.model_dump() | {"boundaries": [*spec.boundaries, LOST]}
        self._collector.record(test_id, [TrialResult(**fields, problem=problem)])


def _in_background(task: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=task, args=arguments, daemon=True)
    thread.start()
    return thread
