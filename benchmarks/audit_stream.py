"""Pipes large synthetic runs into `forkprobe audit`, and reports its peak memory and speed.

Usage: python benchmarks/audit_stream.py [MEGABYTES [SHAPE...]]

A shape is `subagents`, `calls` or `one-line`. With `-array` after it, the run is one JSON array.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import chain, count

LIMIT_MB = 100


def line(**frame: object) -> bytes:
    """One event, as a line of a stream."""
    return json.dumps(frame).encode() + b"\n"


def call(number: int, tool: str, tool_input: dict[str, str], result: str) -> bytes:
    """A tool call and its result."""
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": tool_input}
    answer = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": result}
    return line(type="assistant", message={"content": [use]}) + line(
        type="user", message={"content": [answer]}
    )


def until(size: int, make: Callable[[int], bytes]) -> Iterator[bytes]:
    """Numbered parts of a stream, until they fill `size` bytes."""
    numbers = count()
    while size > 0:
        data = make(next(numbers))
        size -= len(data)
        yield data


def subagents(size: int) -> Iterator[bytes]:
    """Subagents that each read one 100 kB file."""

    def subagent(number: int) -> bytes:
        task = {"type": "system", "task_id": f"a{number}", "tool_use_id": f"toolu_{number}"}
        launch, result = call(number, "Agent", {"subagent_type": "Explore"}, "Found. " * 200).splitlines(True)
        work = call(-number - 1, "Read", {"file_path": "a.py"}, "x = 1\n" * 14_000)
        return (
            launch
            + line(**task, subtype="task_started", subagent_type="Explore")
            + work.replace(b'"message"', b'"parent_tool_use_id": "toolu_%d", "message"' % number)
            + line(**task, subtype="task_notification", status="completed", summary="Found. " * 200)
            + result
        )

    return until(size, subagent)


def calls(size: int) -> Iterator[bytes]:
    """Small calls, each of which writes another file."""
    return until(size, lambda n: call(n, "Write", {"file_path": f"/workspace/out/{n}.txt"}, "Created"))


def one_line(size: int) -> Iterator[bytes]:
    """One tool result that is the whole stream."""
    head, tail = call(0, "Read", {"file_path": "log"}, "@").split(b"@")
    text = json.dumps('a line of a log, with "quotes" and an é\n' * 10_000)[1:-1].encode()
    yield head
    yield from until(size, lambda _: text)
    yield tail


def as_array(events: Iterator[bytes]) -> Iterator[bytes]:
    """The same run as one JSON array. Whole events are indented, as in the GitHub Action's execution file."""
    separator = b"[\n"
    for data in events:
        if not data.endswith(b"\n") or not data.startswith(b'{"type"'):  # a piece of the one long line
            yield separator + data.replace(b"}\n{", b"},\n{")
            separator = b",\n" if data.endswith(b"\n") else b""
            continue
        for event in data.splitlines():
            yield separator + json.dumps(json.loads(event), indent=2).encode()
            separator = b",\n"
    yield b"\n]"


SHAPES = {"subagents": subagents, "calls": calls, "one-line": one_line}


def measure(body: Iterator[bytes], *, array: bool) -> tuple[int, float, float]:
    """The audit's exit status, peak resident megabytes and processor seconds."""
    command = [sys.executable, "-m", "forkprobe", "audit"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as audit:
        assert audit.stdin
        run = chain([line(type="system", subtype="init")], body, [line(type="result", subtype="success")])
        audit.stdin.writelines(as_array(run) if array else run)
        audit.stdin.close()
        _, status, usage = os.wait4(audit.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return os.waitstatus_to_exitcode(status), peak / 1e6, usage.ru_utime + usage.ru_stime


def main() -> int:
    """Measure each shape, and fail if a run is refused or needs too much memory."""
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 1000
    missed = False
    for shape in sys.argv[2:] or [*SHAPES, *(f"{name}-array" for name in SHAPES)]:
        body = SHAPES[shape.removesuffix("-array")](megabytes * 10**6)
        status, peak, seconds = measure(body, array=shape.endswith("-array"))
        print(
            f"{shape}: {megabytes} MB, exit {status}, peak {peak:.0f} MB, {seconds:.0f} s of CPU", flush=True
        )
        missed |= status != 0 or peak >= LIMIT_MB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
