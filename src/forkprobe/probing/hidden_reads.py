"""Tells a read that the Bash sandbox hid from a read of a file that is missing."""

import os
import re
from pathlib import Path

from forkprobe import shell
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import settings_in
from forkprobe.probing.core import TrialCore

_CANNOT_READ = re.compile(r".*(?:No such file or directory|Permission denied).*")
_AT_HOME = re.compile(r"(~|\$HOME|\$\{HOME\})/")


def is_hidden_read(trial: TrialCore, command: str, error: str) -> bool:
    """Whether a lone command could not open a file that it names, that is there, and that `denyRead` has."""
    commands, complaints = shell.parse(command).commands, _CANNOT_READ.findall(error)
    if len(commands) != 1 or not complaints or trial.recording.init.get("sandbox_enabled") is False:
        return False
    named = {word: _path(trial, word) for word in commands[0].texts[1:] if word}
    # The shell has expanded `~` and `$HOME` by the time that the program complains.
    said = (
        path for word, path in named.items() if any(word in line or str(path) in line for line in complaints)
    )
    paths = list(filter(os.path.exists, said))
    return any(
        above.match(str(denied))
        for denied in _denied(trial)
        for path in paths
        for above in (path, *path.parents)
    )


def _denied(trial: TrialCore) -> list[Path]:
    sources = settings_in(trial.sandbox.root, trial.recording.arguments)
    lists = (
        object_at(object_at(source.content, "sandbox"), "filesystem").get("denyRead") for source in sources
    )
    entries = [str(entry) for entries in lists if isinstance(entries, list) for entry in entries]
    return [_path(trial, entry.removesuffix("/**")) for entry in entries]


def _path(trial: TrialCore, word: str) -> Path:
    at_home = _AT_HOME.match(word)
    path = trial.sandbox.home / word[at_home.end() :] if at_home else trial.sandbox.workspace / word
    return Path(os.path.normpath(path))
