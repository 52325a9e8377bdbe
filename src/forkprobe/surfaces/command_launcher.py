"""The `claude` that a lane's own command finds. It notes the launch, then becomes the build.

The build keeps this process's id, so signals and the exit status are what they would be without it.
It runs as a script, once for each launch: keep its imports few.
"""

import json
import os
import re
import signal
import socket
import stat
import sys

_SESSION = re.compile(r"-p|--print|--(in|out)put-format(=.*)?")
"""Other launches, such as `claude --version` and `claude mcp add`, are passed straight on."""
_STREAM = ["--output-format", "stream-json", "--verbose"]


def with_flags(arguments: list[str], flags: list[str]) -> list[str]:
    """Last, where they win and can swallow no prompt."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *flags, *arguments[end:]]


def pin(pinned: str, values: dict[str, str]) -> list[str]:
    """Undo whatever would lead the build away from the script. Returns the names that the command had set."""
    changed = [n for n, value in os.environ.items() if re.fullmatch(pinned, n) and value != values.get(n)]
    for name in changed:
        del os.environ[name]
    os.environ.update(values)
    return changed


def ask_settings(command: list[str], question: str) -> dict[str, str]:
    """A launch of its own, in the same place and with the same arguments, that is given no prompt."""
    import subprocess

    done = subprocess.run(
        with_flags(command, [*_STREAM, "--input-format", "stream-json"]),
        input=question + "\n",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    return {"answer": done.stdout, "warnings": done.stderr}


def tee(tap: socket.socket) -> None:
    """Copy standard output to `tap`, by a process that is nobody's child and that no stop control reaches."""
    reader, writer = os.pipe()
    if helper := os.fork():
        os.waitpid(helper, 0)
        os.dup2(writer, 1)
        return
    try:
        os.setsid()
        if not os.fork():
            for descriptor in (0, 2, writer):
                os.close(descriptor)
            while chunk := os.read(reader, 1 << 16):
                tap.sendall(chunk)
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
    finally:
        os._exit(0)


def main(briefing: str, *given: str) -> None:
    with open(briefing, encoding="utf-8") as file:  # noqa: PTH123
        brief = json.load(file)
    overridden = pin(brief["pinned"], brief["env"])
    command = [brief["build"], *given]
    if any(map(_SESSION.fullmatch, given)):
        arguments = with_flags(list(given), brief["arguments"])
        launch = {"overridden": overridden}
        if brief["question"]:
            launch |= ask_settings([brief["build"], *arguments], brief["question"])  # type: ignore[arg-type]
        tap = socket.socket(socket.AF_UNIX)
        tap.connect(brief["tap"])
        tap.sendall(json.dumps(launch).encode() + b"\n")
        # A file that a copy is still filling when the build exits would reach the consumer cut short.
        if not (brief["for_consumer"] and stat.S_ISREG(os.fstat(1).st_mode)):
            tee(tap)
        command = [
            brief["starter"],
            *(arguments if brief["for_consumer"] else with_flags(arguments, _STREAM)),
        ]
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the build would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
