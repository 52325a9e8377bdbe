"""What one run of a lane's own program was seen to do."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from forkprobe.probing.tracing.strace import Program

CODE = re.compile(r"\.((ba|z)?sh|py|[mc]?js|ts|rb|p[lm]|lua|inc)$")
_INTERPRETER = re.compile(r"((ba|da|z)?sh|python|pypy|node|bun|deno|ruby|perl|php|lua)[\d.]*")
_COMPILED = re.compile(r"/__pycache__/([^/.]+)\.[^/]*pyc$")
_GITS_OPTIONS = re.compile(r"^(?:-[Cc] \S+ |--\S+ )*")


def source_of(path: str) -> str:
    """The file itself or, for the compiled copy that Python reads in its place, the module's source."""
    return _COMPILED.sub(r"/\1.py", path)


def is_interpreter(program: Program) -> bool:
    """Whether a program has the name of a shell or of a language."""
    return bool(_INTERPRETER.fullmatch(program.name))


def interprets(program: Program) -> bool:
    """Whether a program runs code. A script's own process does, and reads the script."""
    return is_interpreter(program) or os.path.realpath(program.path) in program.read


def _linked_in(link: str, target: str) -> list[str]:
    """A folder's files count only in `.claude`, where the build reads them. Another may be a cache."""
    below = Path(target).rglob("*") if ".claude" in Path(link).parts else ()
    return [os.path.realpath(path) for path in (target, *below)]


@dataclass(frozen=True)
class Trace:
    """The programs of one run of a hook, or of any other code of a lane's own."""

    programs: list[Program]

    @property
    def used(self) -> set[str]:
        """The files that it ran, read or linked in."""
        paths = (path for one in self.programs for path in (os.path.realpath(one.path), *one.read))
        links = (pair for one in self.programs for pair in one.links.items())
        return {*map(source_of, paths), *(path for pair in links for path in _linked_in(*pair))}

    @property
    def git_commands(self) -> list[str]:
        """Each that it ran, without the options that come before git's own command."""
        lines = (" ".join(program.arguments) for program in self.programs if program.name == "git")
        return [f"git {_GITS_OPTIONS.sub('', line)}" for line in lines]

    @property
    def call(self) -> str:
        """The input of the tool call that it ran for, if any."""
        return ""

    def names(self, file: str) -> bool:
        """Whether the call names this file. A hook then reads it as the call's target."""
        return file in self.call
