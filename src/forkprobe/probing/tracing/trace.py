"""What one run of a lane's own program was seen to do."""

import os
import re
from dataclasses import dataclass

from forkprobe.probing.tracing.strace import Program

_COMPILED = re.compile(r"/__pycache__/([^/.]+)\.[^/]*pyc$")
_GITS_OPTIONS = re.compile(r"^(?:-[Cc] \S+ |--\S+ )*")


def source_of(path: str) -> str:
    """The file itself or, for the compiled copy that Python reads in its place, the module's source."""
    return _COMPILED.sub(r"/\1.py", path)


@dataclass(frozen=True)
class Trace:
    """The programs of one run of a hook, or of any other code of a lane's own."""

    programs: list[Program]

    @property
    def used(self) -> set[str]:
        """The files that it ran or read."""
        paths = (path for one in self.programs for path in (os.path.realpath(one.path), *one.read))
        return {*map(source_of, paths)}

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
