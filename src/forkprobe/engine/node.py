"""What runs in a pytest-xdist node, on this machine or another.

Beside xdist's own channel, a node has a *line* to the controlling process. It stops when that closes.
"""

import atexit
import gc
import os
import runpy
import shlex
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
import xdist.remote

from forkprobe.engine.plan import Plan, probes_folder
from forkprobe.engine.transfer import receive_plan
from forkprobe.errors import ForkprobeError

PLAN, LINE, PADDED, MACHINE, PARTWAY = (
    f"forkprobe_{key}" for key in ("plan", "line", "padded", "machine", "partway")
)
"""The keys of a node's input."""
PADDING = "::forkprobe-padding"
"""The end of the id of the empty test that `scheduler.OneAtATime` needs."""

_PLUGINS = ("forkprobe.plugin", "pytest_asyncio.plugin", "xdist.plugin")
_UNUSED = (
    *("cacheprovider", "terminal", "junitxml", "doctest", "unittest", "pastebin", "stepwise"),
    *("faulthandler", "unraisableexception", "threadexception"),
)
_PULSE = 2


def pytest_arguments(plan: Plan) -> list[str]:
    """What makes pytest collect a plan's probes here, untouched by the current folder's settings."""
    own = [str(folder.resolve()) for folder in plan.options.probes]
    return [
        *(str(probes_folder()), *own),
        # So that a team's probes can import the modules beside them.
        *("--override-ini", f"pythonpath={shlex.join(own)}"),
        *("--config-file", str(Path(__file__).with_name("pytest.ini")), "--rootdir", str(probes_folder())),
        *("--noconftest", "--disable-plugin-autoload", "--import-mode=importlib"),
        *("--assert=plain", "--capture=no"),
        *(f"-p{plugin}" for plugin in _PLUGINS),
        *(f"-pno:{plugin}" for plugin in _UNUSED),
    ]


class Node:
    """The hooks that make an xdist node run the trials of the plan in its input."""

    def __init__(self, config: pytest.Config, given: dict[str, Any]) -> None:
        from forkprobe.engine.trials import Trials

        self._is_padded = PADDED in given
        atexit.register(gc.freeze)  # The controlling process would wait for a last collection.
        if config.option.capture == "no":
            os.dup2(2, 1)  # execnet discards what a probe prints.
        Trials.join(config, Plan.model_validate_json(given[PLAN])).send_partway = given[PARTWAY].send
        _unwind_on_signal()
        self._is_running = True
        given[LINE].setcallback(self._stop, endmarker=None)

    def _stop(self, message: object) -> None:
        if message is None and self._is_running:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if self._is_padded:
            items.append(pytest.Function.from_parent(session, name=PADDING[2:], callobj=lambda: None))

    def pytest_collection_finish(self) -> None:
        gc.freeze()
        gc.enable()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._is_running = False
        if self._is_padded and exitstatus == pytest.ExitCode.INTERRUPTED:
            raise SystemExit  # It counts as lost. xdist would take its word that the user stopped the run.


def _unwind_on_signal() -> None:
    """Only once: Ctrl-C comes from the terminal and again over the line, in the midst of clean-up."""
    stops = (signal.SIGINT, signal.SIGTERM)

    def unwind(*_: object) -> None:
        for stop in stops:
            signal.signal(stop, lambda *_: None)
        raise KeyboardInterrupt

    for stop in stops:
        signal.signal(stop, unwind)


def serve_remotely(channel: Any) -> None:
    """Be a node on another machine: take in the plan's files, then hand over to xdist with local paths."""
    given, *_ = channel.receive()
    line = given[LINE]
    threading.Thread(target=_pulse, args=(line,), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="forkprobe-lanes-") as folder:
        try:
            plan = receive_plan(given[PLAN], given[MACHINE], line.makefile("r"), Path(folder).resolve())
        except (ForkprobeError, OSError) as error:
            line.send(str(error))
            return
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        given[PLAN] = plan.model_dump_json(exclude_defaults=True)
        start = (given, pytest_arguments(plan), {"basetemp": f"{folder}/pytest"}, sys.path)
        channel.receive = lambda: start  # xdist receives once, and then sets a callback.
        runpy.run_path(xdist.remote.__file__, {"channel": channel}, "__channelexec__")


def _pulse(line: Any) -> None:
    with suppress(OSError):
        while True:
            line.send("")
            time.sleep(_PULSE)
