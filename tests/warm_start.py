"""Runs `python -m forkprobe` in a fork of a process that has already imported it.

Importing forkprobe and compiling its templates costs more than most of the tests' commands do. Each command
still has a process of its own, with its own arguments, folder, variables and streams.
"""

import atexit
import gc
import json
import os
import queue
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

TIMEOUT = 1800
MODULES = (
    *("forkprobe.cli", "forkprobe.lane.load", "forkprobe.model.server", "forkprobe.remedies.attempts"),
    *(f"forkprobe.engine.{name}" for name in ("execution", "judging", "run", "trials")),
    *("pytest_asyncio.plugin", "rich.progress", "xdist.plugin"),
)
"""What is imported beforehand. None of them may read the environment or a stream as it loads."""
STREAMS = ("stdin", "stdout", "stderr")

_ENVIRONMENT = dict(os.environ)
_idle = queue.SimpleQueue()


def run_command(arguments, cwd, env, stdin):
    """What `subprocess.run` gives. A variable that Python reads as it starts calls for a new interpreter."""
    command = [sys.executable, "-m", "forkprobe", *arguments]
    if _read_at_start(env) != _read_at_start(_ENVIRONMENT):
        streams = {"input": stdin, "capture_output": True, "text": True}
        return subprocess.run(command, cwd=cwd, env=env, timeout=TIMEOUT, check=False, **streams)
    with tempfile.TemporaryDirectory(prefix="streams-") as folder:
        given, output, errors = (Path(folder, name) for name in STREAMS)
        given.write_text(stdin)
        server = _idle_server()
        request = [arguments, Path(cwd or ".").absolute(), env, folder]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        _idle.put(server)
        return subprocess.CompletedProcess(command, status, output.read_text(), errors.read_text())


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LANG", "LC_"))}


def _idle_server():
    with suppress(queue.Empty):
        return _idle.get_nowait()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__], env=_ENVIRONMENT, **pipes)
    atexit.register(server.communicate)
    return server


def _load():
    import jinja2
    import pydantic

    from forkprobe.output.report import templating

    gc.disable()
    for module in MODULES:
        import_module(module)
    for model in _descendants(pydantic.BaseModel):
        model.model_rebuild(raise_errors=False)
    for template in Path(templating.__file__).with_name("templates").glob("*.j2"):
        with suppress(jinja2.UndefinedError, TypeError):  # It has been compiled by then.
            templating.render(template.name)
    gc.freeze()
    gc.enable()


def _descendants(kind):
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _serve():
    """Fork for each line of standard input, and print the fork's exit status."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            _become_command(*json.loads(line))
            return
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


def _become_command(arguments, cwd, env, folder):
    for number, name in enumerate(STREAMS):
        with Path(folder, name).open("ab" if number else "rb") as stream:
            os.dup2(stream.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    signal.alarm(TIMEOUT)
    runpy.run_module("forkprobe", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _load()
    _serve()
