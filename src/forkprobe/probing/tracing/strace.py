"""The strace command line, and the programs that its output tells of."""

import ast
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.lane.config.reading import read_text

_STRING = r'"((?:[^"\\]|\\.)*)"'
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<(.*?)>| (E\w+).*)?")
_PATH = re.compile(rf"(?:\w+<([^>]*)>, |AT_FDCWD, )?{_STRING}")
"""Its groups are the folder that a relative path starts from, and the path."""
_PARTS_OF_A_START = re.compile(r'((?:"(?:[^"\\]|\\.)*+"|[^]"])*+)(.*)')
"""The program and its arguments end at the first `]` outside a string. Its variables follow."""
_PIPE = r"((?:pipe|socket):\[\d+\])"
_EXIT = re.compile(r"\+\+\+ exited with (\d+)")
_LOOKS = re.compile(r"open|\w*stat(at|x|64)?$|\w*access|readlink")
_FOR_WRITING = re.compile(r"O_WRONLY|O_RDWR")
_NO_OUTPUT = re.compile(r"^(?!/)|^/(dev|proc)/|/sh-thd\.|/__pycache__/|compile-cache")
_STARTS_A_PROCESS = ("clone", "clone3", "fork", "vfork")


def command(program: str, folder: Path, *, with_pipes: bool = True) -> list[str]:
    """The words that trace a command, into one file in `folder` for each process.

    With -D the command's end is not put off by a process that it leaves running. `with_pipes` also shows
    each program's variables.
    """
    calls = "trace=%file,%process,fchdir" + (
        ",read,write,writev,?pipe,pipe2,socketpair" if with_pipes else ""
    )
    output = str(folder / "process")
    chosen = ["-e", calls, *(["-e", "abbrev=!execve"] if with_pipes else [])]
    return [program, "-D", "-ff", "-q", "-y", "-s", "1024", "--seccomp-bpf", *chosen, "-o", output]


def traces_in(folder: Path) -> dict[int, str]:
    """The trace of each process, by its id."""
    return {int(path.suffix[1:]): read_text(path) for path in folder.glob("process.*")}


@dataclass(eq=False, slots=True)
class Program:
    """One program's run, with what its threads and subshells did. Paths are absolute."""

    path: str
    arguments: list[str]
    """Without the program's own name."""
    folder: str
    """Where it was started."""
    starter: "Program | None"
    status: int | None = None
    variables: list[str] = field(default_factory=list)
    """Each `NAME=value` that it got, and that the first program did not."""
    read: list[str] = field(default_factory=list)
    """The files that it opened for reading, with links resolved."""
    listed: list[str] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    """What it opened or looked for, and found, by the path that it gave."""
    missed: list[str] = field(default_factory=list)
    """What it looked for, and did not find."""
    links: dict[str, str] = field(default_factory=dict)
    """The symbolic links that it made, each with its target."""
    unstarted: list[str] = field(default_factory=list)
    """The programs that it tried to start, and could not."""
    printed: list[tuple[str, str]] = field(default_factory=list)
    """Each piece of its standard output that went to a pipe: the pipe's name, and how the piece starts."""
    pipes: list[str] = field(default_factory=list)
    """Those that it made."""
    inputs: set[str] = field(default_factory=set)
    """The pipes that it read as its standard input, or tried to."""
    drained: set[str] = field(default_factory=set)
    """Those of them from which it got something."""
    written: list[str] = field(default_factory=list)
    """The files that it opened for writing, other than devices and an interpreter's own."""

    @property
    def tested(self) -> list[str]:
        """What it found other than in a folder that it listed."""
        return [path for path in self.found if path.rpartition("/")[0] not in self.listed]

    @property
    def name(self) -> str:
        """The program's file name."""
        return self.path.rpartition("/")[2]

    @property
    def browsed(self) -> list[str]:
        """The folders that it listed, less those that Python lists because it may import from them."""
        modules = [path for path in self.read if path.endswith((".py", ".pyc"))]
        return [
            folder for folder in self.listed if not any(path.startswith(f"{folder}/") for path in modules)
        ]


def programs_in(traces: Mapping[int, str], folder: str, status: int) -> list[Program]:
    """Each program that a traced command ran, from the trace of each process.

    The command began in `folder` and ended with `status`, which strace may not have written yet.
    """
    calls = {
        number: [*filter(None, map(_CALL.fullmatch, text.splitlines()))] for number, text in traces.items()
    }
    children = {int(call[3]) for own in calls.values() for call in own if call[1] in _STARTS_A_PROCESS}
    usual = set[str]()

    def follow(number: int, program: Program | None, folder: str) -> Iterator[Program]:
        own = []
        for name, given, result, opened, error in (call.groups("") for call in calls.pop(number, [])):
            if name in _STARTS_A_PROCESS:
                yield from follow(int(result), program, folder)
            elif name in ("chdir", "fchdir") and not error:
                folder = _path_in(given, folder) or _text(given.partition("<")[2][:-1])
            elif name == "execve" and not error:
                own.append(program := _started(given, folder, program, usual))
                yield program
            elif program and name == "read":
                pipes = re.findall(f"^0<{_PIPE}", given)
                program.inputs.update(pipes)
                program.drained.update(pipes if int(result) > 0 else ())
            elif program:
                _note(program, name, given, _text(opened), error, folder)
        ending = _EXIT.search(traces.get(number, "")[-100:])
        for ended in own:
            ended.status = (ending and int(ending[1])) if number in children else status

    return [program for first in sorted(traces.keys() - children) for program in follow(first, None, folder)]


def _started(given: str, folder: str, starter: Program | None, usual: set[str]) -> Program:
    """The program of one `execve`. The first one's variables are put in `usual`."""
    words, variables = _PARTS_OF_A_START.findall(given)[0]
    _, _, *arguments = map(_text, re.findall(_STRING, words))
    entries = [entry for entry in map(_text, re.findall(_STRING, variables)) if entry not in usual]
    usual.update(() if starter else entries)
    return Program(_path_in(given, folder), arguments, folder, starter, variables=entries if starter else [])


def _note(program: Program, name: str, given: str, opened: str, error: str, folder: str) -> None:
    if _FOR_WRITING.search(given) and not _NO_OUTPUT.search(opened):
        program.written.append(opened)
    if name in ("write", "writev"):
        if pipe := re.match(f"1<{_PIPE}", given):
            program.printed.append((pipe[1], "".join(map(_text, re.findall(_STRING, given)))))
    elif name in ("pipe", "pipe2", "socketpair"):
        program.pipes += re.findall(_PIPE, given)
    elif name in ("symlink", "symlinkat") and not error:
        target = re.match(f"{_STRING}, (.*)", given)
        if target and (link := _path_in(target[2], folder)):
            program.links[link] = os.path.normpath(Path(link).parent / _text(target[1]))
    elif name == "execve":
        program.unstarted.append(_path_in(given, folder))
        program.missed += program.unstarted[-1:] if error == "ENOENT" else []
    elif error == "ENOENT":
        program.missed.append(_path_in(given, folder))
    elif not error and _LOOKS.match(name) and not re.search(r"O_WRONLY|^[^,]*, \"\"", given):
        program.found.append(_path_in(given, folder))
        if opened and "O_PATH" not in given:
            (program.listed if "O_DIRECTORY" in given else program.read).append(sys.intern(opened))


def _path_in(given: str, folder: str) -> str:
    found = _PATH.match(given)
    path = os.path.join(_text(found[1] or "") or folder, _text(found[2])) if found else ""  # noqa: PTH118
    return sys.intern(path and os.path.normpath(path))  # A large lane's traces repeat most paths.


def _text(escaped: str) -> str:
    return os.fsdecode(ast.literal_eval(f'b"{escaped}"')) if "\\" in escaped else escaped
