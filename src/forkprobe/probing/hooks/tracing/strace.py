"""The strace command line, and the programs that its output tells of."""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_STRING = r'"((?:[^"\\]|\\.)*)"'
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<(.*?)>| (E\w+).*)?")
_PATH = re.compile(rf"(?:\w+<([^>]*)>, |AT_FDCWD, )?{_STRING}")
"""Its groups are the folder that a relative path starts from, and the path."""
_PIPE = r"((?:pipe|socket):\[\d+\])"
_EXIT = re.compile(r"\+\+\+ exited with (\d+)")
_STARTS_A_PROCESS = ("clone", "clone3", "fork", "vfork")


def command(program: str, output: Path) -> list[str]:
    """The words that trace a command, into one file `<output>.<id>` for each process.

    With -D the command's end is not put off by a process that it leaves running.
    """
    calls = "trace=%file,%process,fchdir,write,writev,?pipe,pipe2,socketpair"
    return [program, "-D", "-ff", "-q", "-y", "-s", "512", "--seccomp-bpf", "-e", calls, "-o", str(output)]


@dataclass(eq=False)
class Program:
    """One program's run, with what its threads and subshells did. Paths are absolute."""

    path: str
    arguments: list[str]
    """Without the program's own name."""
    folder: str
    """Where it was started."""
    starter: "Program | None"
    status: int | None = None
    read: list[str] = field(default_factory=list)
    """The files that it opened for reading, with links resolved."""
    listed: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """What it looked for, and did not find."""
    printed: list[tuple[str, str]] = field(default_factory=list)
    """Each piece of its standard output that went to a pipe: the pipe's name, and how the piece starts."""
    pipes: list[str] = field(default_factory=list)
    """Those that it made."""

    @property
    def name(self) -> str:
        """The program's file name."""
        return self.path.rpartition("/")[2]


def programs_in(traces: Mapping[int, str], folder: str, status: int) -> list[Program]:
    """Each program that a traced command ran, from the trace of each process.

    The command began in `folder` and ended with `status`, which strace may not have written yet.
    """
    calls = {
        number: [*filter(None, map(_CALL.fullmatch, text.splitlines()))] for number, text in traces.items()
    }
    children = {int(call[3]) for own in calls.values() for call in own if call[1] in _STARTS_A_PROCESS}

    def follow(number: int, program: Program | None, folder: str) -> Iterator[Program]:
        own = []
        for name, given, result, opened, error in (call.groups("") for call in calls.pop(number, [])):
            if name in _STARTS_A_PROCESS:
                yield from follow(int(result), program, folder)
            elif name in ("chdir", "fchdir") and not error:
                folder = _path_in(given, folder) or _text(given.partition("<")[2][:-1])
            elif name == "execve" and not error:
                _, _, *arguments = map(_text, re.findall(_STRING, given))
                own.append(program := Program(_path_in(given, folder), arguments, folder, program))
                yield program
            elif program and name in ("write", "writev"):
                if pipe := re.match(f"1<{_PIPE}", given):
                    program.printed.append((pipe[1], "".join(map(_text, re.findall(_STRING, given)))))
            elif program and name in ("pipe", "pipe2", "socketpair"):
                program.pipes += re.findall(_PIPE, given)
            elif program and error == "ENOENT":
                program.missed.append(_path_in(given, folder))
            elif program and opened and name.startswith("open") and not re.search("O_WRONLY|O_PATH", given):
                (program.listed if "O_DIRECTORY" in given else program.read).append(_text(opened))
        ending = _EXIT.search(traces.get(number, "")[-100:])
        for ended in own:
            ended.status = (ending and int(ending[1])) if number in children else status

    return [program for first in sorted(traces.keys() - children) for program in follow(first, None, folder)]


def _path_in(given: str, folder: str) -> str:
    found = _PATH.match(given)
    return os.path.normpath(Path(_text(found[1] or "") or folder, _text(found[2]))) if found else ""


def _text(escaped: str) -> str:
    return os.fsdecode(ast.literal_eval(f'b"{escaped}"')) if "\\" in escaped else escaped
