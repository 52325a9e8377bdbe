"""Finds the variables that are meant for the build, and whose name or value it does not know."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configured_commands
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import SETTINGS, WATCHED
from forkprobe.probing.core import TrialCore

_PREFIX = "CLAUDE_CODE_"
_LIKENESS = 0.9
_SWITCH = re.compile(rf"{_PREFIX}((DISABLE|SKIP)_\w+|\w+_SCRUB)")
_NEARLY_TRUE = re.compile(r"""(?i)[yt]|(en|dis)abled?|["'](1|true|yes|on)["']|\$.+""")
_SETTINGS_FILE = re.compile(r"(managed-)?settings(\.local)?\.json")
SEEN_IN_EFFECT = ("CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH", "CLAUDE_CODE_FORK_SUBAGENT")
"""Probes see what these do. Most lanes set no other, and are spared a search of the binary and a launch."""


def misspelt_variables(trial: TrialCore, names: Iterable[str]) -> Iterator[Fault]:
    """Those that the binary lacks, and that nearly are one that it has. One of the lane's own is spared."""
    meant = [name for name in names if name.startswith("CLAUDE") and name.isascii()]
    doubted = [name for name in meant if name not in SEEN_IN_EFFECT]
    written = _words_in(trial.target.build.path) if doubted else set()
    known = {ending for word in written for ending in word.split(_PREFIX)[1:]}  # Names may run together.
    for name in (name for name in doubted if not _is_among(name, written)):
        ending = re.sub(r"^CLAUDE_?(CODE_)?", "", name)
        close = get_close_matches(ending, known, n=1, cutoff=_LIKENESS)
        set_in_code = name in trial.recording.application_env and name not in trial.lane.env
        if close and _PREFIX + close[0] not in meant and _own_code(trial).count(name) <= set_in_code:
            yield name, f"this build has no variable `{name}`; did you mean `{_PREFIX}{close[0]}`?"


def _is_among(name: str, words: set[str]) -> bool:
    """Names may run together in the binary, but a word with only a letter or two more is another name."""
    is_cut_short = any(re.fullmatch(rf"{re.escape(name)}[A-Z]{{1,3}}", word) for word in words)
    return name in words or (any(name in word for word in words) and not is_cut_short)


def misspelt_switches(variables: Mapping[str, object]) -> Iterator[Fault]:
    """The variables that are to turn something off, by a word that the build does not take for true."""
    for name, value in variables.items():
        if _SWITCH.fullmatch(name) and _NEARLY_TRUE.fullmatch(str(value)):
            yield name, f"the build may not take `{value}` for true in `{name}`; write `1`"


@cache
def _words_in(binary: Path) -> set[str]:
    """Its words that start with CLAUDE. It is read in pieces that overlap, since it has 200 MB."""
    words, tail = set[bytes](), b""
    with binary.open("rb") as file:
        while piece := file.read(1 << 22):
            words.update(re.findall(rb"CLAUDE\w+", tail + piece))
            tail = piece[-200:]
    return {name for word in words for name in re.split(r"(?<!_)(?=CLAUDE_)", word.decode())}


def _own_code(trial: TrialCore) -> str:
    lane, inputs = trial.lane, trial.files.inputs
    files = (file for file in covered_files(lane, inputs).values() if file.kind not in (SETTINGS, WATCHED))
    files = (file for file in files if not _SETTINGS_FILE.fullmatch(file.path.name))  # A guard may name one.
    commands = [command for _, command in configured_commands(lane, inputs)]
    return "\n".join([*commands, *(read_text(file.path) for file in files)])
