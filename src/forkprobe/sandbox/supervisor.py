"""The first process inside a sandbox. It starts what the harness asks for, and outlives none of it.

It binds the model's port in the sandbox's own network and hands the socket out, so no traffic is relayed.
When the harness hangs up, even by being killed, it ends every process that the trial started.

Run as a script, once for each trial: keep its imports few.
"""

import marshal
import os
import select
import signal
import socket
import sys

MAX_FDS = 8
HEADER = 4
TAG = "FORKPROBE_TRIAL"
LARGEST_FILE = 1 << 30
"""A hook that floods a file is stopped here, short of filling the disk."""


def send(channel: socket.socket, message: "list", fds: "list[int] | None" = None) -> None:  # type: ignore[type-arg]
    """Send a message, with copies of some descriptors."""
    payload = marshal.dumps(message)
    socket.send_fds(channel, [len(payload).to_bytes(HEADER)], fds or [])
    channel.sendall(payload)


def receive(channel: socket.socket) -> "tuple[list, list[int]]":  # type: ignore[type-arg]
    """The next message and its descriptors. Raises EOFError once the other side has gone."""
    try:
        header, fds, _, _ = socket.recv_fds(channel, HEADER, MAX_FDS)
        payload = channel.recv(int.from_bytes(header), socket.MSG_WAITALL) if header else b""
    except ConnectionError:
        raise EOFError from None
    for fd in fds:
        os.set_inheritable(fd, False)
    return marshal.loads(payload), fds


def _spawn(argv: list[str], env: dict[str, str], cwd: str, fds: list[int]) -> int:
    """Start a session leader whose descriptors 0, 1, 2... are `fds`."""
    pid = os.fork()
    if pid:
        return pid
    try:
        import fcntl
        import resource

        os.setsid()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _, ceiling = resource.getrlimit(resource.RLIMIT_FSIZE)
        if ceiling == resource.RLIM_INFINITY or ceiling > LARGEST_FILE:
            resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        for target, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 64) for fd in fds]):
            os.dup2(fd, target)
        if os.isatty(0):
            import termios

            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}\n".encode())
    finally:
        os._exit(127)


def _reap(channel: socket.socket) -> None:
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if not pid:
            return
        code = os.waitstatus_to_exitcode(status)
        send(channel, ["exited", pid, code if code >= 0 else 128 - code])


def _serve(channel: socket.socket) -> None:
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready, _, _ = select.select([channel, woken], [], [])
        if woken in ready:
            woken.recv(4096)
            _reap(channel)
        if channel in ready:
            (verb, *arguments), fds = receive(channel)
            if verb == "done":
                return
            if verb == "spawn":
                send(channel, ["spawned", _spawn(*arguments, fds)])  # type: ignore[call-arg]
            else:
                try:  # noqa: SIM105
                    os.kill(*arguments)
                except ProcessLookupError:
                    pass
            for fd in fds:
                os.close(fd)


def _raise_loopback() -> None:
    import fcntl
    import struct

    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sh22x", b"lo", up))


def _keep_capabilities_from_children() -> None:
    """They were needed for loopback alone, and the bubblewrap of the Bash sandbox refuses to run with any."""
    import ctypes

    ambient, clear_all = 47, 4
    ctypes.CDLL(None).prctl(ambient, clear_all, 0, 0, 0)


def _adopt_orphans() -> None:
    import ctypes

    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)


def _end_descendants(tag: str) -> None:
    """Outside Linux nothing adopts orphans, so they are also found by a tag in their environment."""
    import contextlib

    import psutil

    signal.set_wakeup_fd(-1)
    while True:
        found = psutil.Process().children(recursive=True)
        if sys.platform != "linux":
            found += [
                p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(TAG) == tag
            ]
        if not found:
            return
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(found, timeout=1)


def _clear(root: str, is_init: bool) -> None:
    """The harness was killed, so nobody else will remove the sandbox."""
    import contextlib
    import shutil

    if is_init:
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)  # From a namespace's first process: all the others in it.
    shutil.rmtree(root, ignore_errors=True)


def main(descriptor: str, containment: str, root: str) -> None:
    """Serve the harness until it is done or gone, then end every process."""
    is_abandoned = False
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    is_init = os.getpid() == 1  # The kernel ends a PID namespace with its first process.
    if not is_init:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        if sys.platform == "linux":
            _adopt_orphans()
    if containment == "network":
        _raise_loopback()
        _keep_capabilities_from_children()
    try:
        with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
            send(channel, ["listening"], [listener.fileno()])
        _serve(channel)
    except (EOFError, ConnectionError):
        is_abandoned = True
    finally:
        if not is_init:
            _end_descendants(os.path.basename(root))  # noqa: PTH119
    if is_abandoned:
        _clear(root, is_init)


if __name__ == "__main__":
    main(*sys.argv[1:])
