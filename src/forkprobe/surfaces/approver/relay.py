"""Runs in the sandbox in place of an MCP server: starts it, and passes its traffic through the harness.

Usage: relay.py SOCKET TOOL COMMAND...

Each line to or from the harness starts with `>` if it travels to the server, and `<` if to the build.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable
from threading import Lock, Thread


def main(address: str, tool: str, *command: str) -> None:
    """Start the server, and relay until the harness hangs up."""
    harness, sending = socket.socket(socket.AF_UNIX), Lock()
    harness.connect(address)
    harness.sendall(tool.encode() + b"\n")
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def pass_up(direction: bytes, lines: Iterable[bytes]) -> None:
        for line in lines:
            with sending:
                harness.sendall(direction + line)
        harness.shutdown(socket.SHUT_WR)

    Thread(target=pass_up, args=(b">", sys.stdin.buffer), daemon=True).start()
    Thread(target=pass_up, args=(b"<", server.stdout), daemon=True).start()
    for line in harness.makefile("rb"):
        receiver = server.stdin if line.startswith(b">") else sys.stdout.buffer
        assert receiver
        receiver.write(line[1:])
        receiver.flush()
    server.terminate()
    # An ordinary exit would wait for the thread that reads standard input.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
