"""Pipes large synthetic runs into `forkprobe audit`, and reports its peak memory and speed.

Usage: python benchmarks/audit_stream.py [MEGABYTES [SHAPE...]]
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import count

LIMIT_MB = 100


def line(**frame: object) -> bytes:
    return json.dumps(frame).encode() + b"\n"


def call(number: int, tool: str, tool_input: dict[str, str], result: str) -> bytes:
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": tool_input}
    answer = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": result}
    return line(type="assistant", message={"content": [use]}) + line(
        type="user", message={"content": [answer]}
    )


def until(size: int, make: Callable[[int], bytes]) -> Iterator[bytes]:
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


SHAPES = {"subagents": subagents, "calls": calls, "one-line": one_line}


def measure(body: Iterator[bytes]) -> tuple[int, float, float]:
    """The audit's exit status, peak resident megabytes and processor seconds."""
    command = [sys.executable, "-m", "forkprobe", "audit"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as audit:
        assert audit.stdin
        audit.stdin.write(line(type="system", subtype="init"))
        audit.stdin.writelines(body)
        audit.stdin.write(line(type="result", subtype="success"))
        audit.stdin.close()
        _, status, usage = os.wait4(audit.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return os.waitstatus_to_exitcode(status), peak / 1e6, usage.ru_utime + usage.ru_stime


def main() -> int:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 1000
    missed = False
    for shape in sys.argv[2:] or SHAPES:
        status, peak, seconds = measure(SHAPES[shape](megabytes * 10**6))
        print(
            f"{shape}: {megabytes} MB, exit {status}, peak {peak:.0f} MB, {seconds:.0f} s of CPU", flush=True
        )
        missed |= status != 0 or peak >= LIMIT_MB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
