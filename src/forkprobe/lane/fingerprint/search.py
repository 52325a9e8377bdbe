"""Follows commands to the files that they name, and those files to what they load."""

import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from forkprobe.lane.computed_names import computed_scripts
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import HOOKS, PROGRAMS, Covered
from forkprobe.lane.fingerprint.loading import TASK_FILES, loaded_by, place_of, reader_for
from forkprobe.lane.fingerprint.outside import named_outside
from forkprobe.lane.fingerprint.python_modules import PythonModules, module_places
from forkprobe.lane.inputs import WORKSPACE, Inputs

LONGEST_SCRIPT = 1_000_000
"""Bytes. A larger file is covered, and not read."""
_FOLDER_FLAGS = ("--directory", "--cwd", "--chdir")
_SYSTEM = ("/bin/", "/sbin/", "/usr/", "/dev/", "/proc/", "/sys/", "/etc/", "/opt/homebrew/", "/nix/")


class Search:
    """The files found so far, by one edition of the fingerprint's rules. A file keeps its first kind."""

    def __init__(self, inputs: Inputs, rules: int) -> None:
        self.inputs, self.rules = inputs, rules
        self.found: dict[str, Covered] = {}
        self._modules = PythonModules(inputs.files if rules >= 3 else {})

    def follow_command(self, code: str, kind: str, words: list[str] | None = None) -> None:
        """Add what some shell code starts, and what its words name, which are found in it unless given."""
        words = reader_for(self.rules).possible_paths(code) if words is None else words
        named = list(_named(words, self.inputs, self.rules))
        self.follow(named, kind)
        if self.rules >= 3:
            self.follow(self._modules.started_by(code), kind)
        if self.rules >= 3 and kind == HOOKS:
            self.follow(self._computed(code, named), kind)

    def _computed(self, command: str, named: list[str]) -> Iterator[str]:
        """A script may put a name together from the command's arguments."""
        files = self.inputs.files
        yield from computed_scripts(command, None, files)
        for place in sorted({place for place in named if place in files}):
            if files[place].stat().st_size <= LONGEST_SCRIPT:
                code = f"{command}\n{read_text(files[place])}"
                yield from computed_scripts(code, place.rpartition("/")[0], files)

    def follow(self, places: Iterable[str], kind: str) -> None:
        """Add the files at these places, and whatever they load in turn."""
        files, pending = self.inputs.files, list(places)
        while pending:
            place = pending.pop()
            path = Path(place) if place.startswith("/") else files.get(place)
            if path is None or place in self.found:
                continue
            file = self.found[place] = Covered(path, kind)
            if path.stat().st_size > LONGEST_SCRIPT:
                continue
            if not place.startswith("/"):
                pending += loaded_by(place, file, files, self._modules, self.rules)
            if self.rules >= 3 and kind in PROGRAMS:
                pending += named_outside(path, is_used_in_place=place.startswith("/"))


def _named(words: list[str], inputs: Inputs, rules: int) -> Iterator[str]:
    for before, word in pairwise(["", *words]):
        yield inputs.named.get(word) or place_of(word)
        if word.startswith("/") and not word.startswith(_SYSTEM) and os.path.isfile(word):  # noqa: PTH113
            yield word
        if word in TASK_FILES:
            yield f"{WORKSPACE}/{TASK_FILES[word]}"
        if before == "-m":
            yield from module_places(WORKSPACE, word)
    for before, folder in pairwise(words):
        if before == "cd" or (rules >= 3 and before in _FOLDER_FLAGS):
            yield from (os.path.normpath(f"{place_of(folder + '/')}/{word}") for word in words)
