"""Sent to a remote machine as source. It joins execnet's channel to a fresh `forkprobe.engine.worker`.

A socket server outlives a run, so what it imported itself would go stale: an upgraded forkprobe, or
the modules beside a team's probes.
"""

import marshal
import subprocess
import sys
from contextlib import suppress
from typing import Any


def relay(channel: Any) -> None:
    command = [sys.executable, "-P", "-m", "forkprobe.engine.worker"]
    worker: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def forward(message: Any) -> None:
        with suppress(OSError, ValueError):  # The worker has ended.
            if message is None:
                worker.stdin.close()
            else:
                marshal.dump(message, worker.stdin)
                worker.stdin.flush()

    with suppress(OSError, EOFError), worker:
        channel.setcallback(forward, endmarker=None)
        while True:
            channel.send(marshal.load(worker.stdout))
    with suppress(OSError):
        channel.send(("ended", worker.wait()))


if __name__ == "__channelexec__":
    relay(globals()["channel"])
