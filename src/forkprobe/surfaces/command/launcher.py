"""The `claude` that a lane's own command finds. It notes the launch, then becomes the build.

The build keeps this process's id, so signals and the exit status are what they would be without it.
It runs as a script with only the standard library.
"""

import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

_SESSION = re.compile(r"-c?pc?|--print|--(in|out)put-format(=.*)?")
"""Other launches, such as `claude --version` and `claude mcp add`, are passed straight on."""
_TAKE_PATHS = ("--settings", "--managed-settings", "--mcp-config", "--agents", "--plugin-dir", "--add-dir")
_CONFIGURATION = (
    "settings.json",
    "settings.local.json",
    "agents/**/*.md",
    "commands/**/*.md",
    "skills/*/SKILL.md",
)
_STREAM = ["--output-format", "stream-json", "--verbose"]


def with_flags(arguments: list[str], flags: list[str]) -> list[str]:
    """The arguments with flags added last, where they win and can swallow no prompt."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *flags, *arguments[end:]]


def override_environment(pattern: str, values: dict[str, str]) -> list[str]:
    """Undo whatever would lead the build away from the script. Returns the names that the command had set."""
    changed = [n for n, value in os.environ.items() if re.fullmatch(pattern, n) and value != values.get(n)]
    for name in changed:
        del os.environ[name]
    os.environ.update(values)
    return changed


def override_settings(arguments: list[str], pattern: str, sandbox: str) -> list[str]:
    """Take such variables out of each `--settings`, perhaps changing `arguments`. Returns their names."""
    changed = []
    for index, (before, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if before != "--settings" and not word.startswith("--settings="):
            continue
        given = word.removeprefix("--settings=")
        file = None if given.lstrip().startswith("{") else Path(given).resolve()
        # Settings that cannot be read are left for the build to complain of.
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            if file and not file.is_file():  # A pipe can be read only once.
                continue
            settings = json.loads(file.read_bytes() if file else given)
            if not (names := [name for name in settings["env"] if re.fullmatch(pattern, name)]):
                continue
            kept = {name: value for name, value in settings["env"].items() if name not in names}
            text = json.dumps(settings | {"env": kept})
            if file and file.is_relative_to(sandbox):  # Its rules' paths start from its folder.
                file.write_text(text, encoding="utf-8")
            else:
                arguments[index] = word.removesuffix(given) + text
            changed += names
    return changed


def keep_given(arguments: list[str], brief: dict[str, Any]) -> None:
    """Show the harness what the flags name: by a link, or by a copy of what the command may remove."""
    flag = ""
    for word in arguments:
        flag, _, value = word.partition("=") if word.startswith("--") else (flag, "", word)
        entry = Path(brief["given"], str(zlib.crc32(os.fsencode(value))))
        if flag not in _TAKE_PATHS or not os.path.exists(value) or entry.exists():  # noqa: PTH110
            continue
        path = Path(value).resolve()
        entry.mkdir(parents=True)
        if path.is_file():
            shutil.copyfile(path, entry / path.name)
        elif flag == "--plugin-dir" and _is_temporary(path, Path(brief["sandbox"])):
            shutil.copytree(path, entry / path.name, symlinks=True)
        elif _is_temporary(path, Path(brief["sandbox"])) and (path / ".claude").is_dir():
            shutil.copytree(path / ".claude", entry / path.name / ".claude", symlinks=True)
        elif path.is_dir():
            (entry / "folder").symlink_to(path)


def _is_temporary(path: Path, sandbox: Path) -> bool:
    if path.is_relative_to(sandbox):
        return path.is_relative_to(sandbox / "tmp") or path.is_relative_to(sandbox / "runner")
    return path.is_relative_to("/tmp")


def moved_configuration(usual: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each source that this launch reads from another folder than the usual one, its files' texts."""
    own = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    folders = {"project": Path.cwd() / ".claude", "user": Path(own).resolve()}
    return {
        source: {
            str(file.relative_to(folder)): file.read_text(encoding="utf-8-sig", errors="replace")
            for pattern in _CONFIGURATION
            for file in folder.glob(pattern)
            if file.is_file()
        }
        for source, folder in folders.items()
        if folder != Path(usual[source])
    }


def ask_settings(command: list[str], question: str) -> dict[str, str]:
    """Ask which settings load, in a launch with the same place and arguments but no prompt."""
    done = subprocess.run(
        with_flags(command, [*_STREAM, "--input-format", "stream-json"]),
        input=question + "\n",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    return {"answer": done.stdout, "warnings": done.stderr}


def connect(address: str, **launch: object) -> socket.socket:
    """Connect to the harness, and tell it of this launch."""
    tap = socket.socket(socket.AF_UNIX)
    tap.connect(address)
    tap.sendall(json.dumps({"id": os.getpid(), **launch}).encode() + b"\n")
    return tap


def pump(source: int, sink: int) -> None:
    """Copy bytes until either descriptor closes."""
    with suppress(OSError):
        while chunk := os.read(source, 1 << 16):
            while chunk:
                chunk = chunk[os.write(sink, chunk) :]


def stand_by(tap: socket.socket, with_input: bool) -> None:
    """Keep the command's end of the pipes in a process that is nobody's child and that no signal reaches."""

    def pump_input() -> None:
        pump(0, tap.fileno())
        tap.shutdown(socket.SHUT_WR)

    if helper := os.fork():
        os.waitpid(helper, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.close(2)
            if with_input:
                Thread(target=pump_input).start()
            else:
                os.close(0)
            pump(tap.fileno(), 1)
    finally:
        os._exit(0)


def start_session(brief: dict[str, Any], given: list[str], overridden: list[str]) -> list[str]:
    """Lead the build's output, and an application's messages to it, through the harness."""
    arguments = with_flags(given, brief["arguments"])
    asked = ask_settings([brief["build"], *arguments], brief["question"]) if brief["question"] else {}
    moved = moved_configuration(brief["usual"]) if asked else {}
    has_host = "--input-format=stream-json" in "=".join(given)
    # A file that the harness is still filling when the build exits would reach the consumer cut short.
    if not (brief["for_consumer"] and stat.S_ISREG(os.fstat(1).st_mode)):
        stand_by(connect(brief["tap"], side="command"), has_host)
        tap = connect(brief["tap"], side="build", overridden=overridden, moved=moved, **asked)
        for descriptor in (0, 1) if has_host else (1,):
            os.dup2(tap.fileno(), descriptor)
    return arguments if brief["for_consumer"] else with_flags(arguments, _STREAM)


def main(briefing: str, *given: str) -> None:
    """Become the build, with a session led through the harness."""
    brief = json.loads(Path(briefing).read_bytes())
    overridden = override_environment(brief["overridden"], brief["env"])
    if any(map(_SESSION.fullmatch, given)):
        arguments = list(given)
        overridden += override_settings(arguments, brief["overridden"], brief["sandbox"])
        keep_given(arguments, brief)
        Path(brief["variables"]).write_text(json.dumps({**os.environ}), encoding="utf-8")
        command = [brief["starter"], *start_session(brief, arguments, overridden)]
    else:
        command = [brief["build"], *given]
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the build would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
