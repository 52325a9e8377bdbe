"""Lists what a headless lane's hooks read from outside its files, where a trial is not like production."""

import re
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configured_commands
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import HOOKS
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import listed

_OF_THE_RUNNER = re.compile(r"\b(?:GITHUB|RUNNER)_[A-Z_]+\b")
GIT_CONFIG = re.compile(r"""\bgit["', ]+config\b|\.git/config""")
READS_A_COMMIT = re.compile(
    r"""\bgit\b[^\n;|]*?[\s"'](?:show|cat-file|diff|merge-base|ls-tree|rev-list|log"""
    r"""|symbolic-ref|show-ref|for-each-ref|rev-parse(?!["',\s]+--(?:show|git|is)-))["',\s]([^\n;|)]*)"""
)
"""Its group is the arguments, among which a branch may be."""
_IN_SHELL = r"""(?:\$\(|^|&&|\|\||\b(?:if|then))[ \t!]*"""
_IN_A_PROGRAM = r"""\b(?:run|\w*output|[pP]open|exec\w*|spawn\w*)\(\[?f?["'`]"""
LISTS_REFERENCES = re.compile(
    rf"""(?m)(?:{_IN_SHELL}|{_IN_A_PROGRAM})git(?:["', ]+-C["', ]+\S+)?["', \[]+(tag|describe"""
    r"""|for-each-ref|show-ref|branch["', ]+(?:-[alr]|--(?:list|all|remotes|contains|merged)))\b"""
)
"""Its group is git's command, which finds references that it does not name."""


def hooks_code(lane: Lane, inputs: Inputs) -> str:
    """The commands that the lane's configuration runs, and their scripts, as one text."""
    commands = [command for _, command in configured_commands(lane, inputs)]
    files = covered_files(lane, inputs).items() if commands else ()
    scripts = (file.path for place, file in files if file.kind == HOOKS and "/.git/" not in place)
    return "\n".join([*commands, *map(read_text, scripts)])


def git_files_read(lane: Lane, inputs: Inputs) -> dict[str, Path]:
    """The files that hold the clone's settings and branches, as far as a hook's code reads those."""
    code = hooks_code(lane, inputs)
    starts = ["config"] if GIT_CONFIG.search(code) or re.search(r"\bgit\b.*\bremote\b", code) else []
    starts += ["packed-refs", "refs/"] if READS_A_COMMIT.search(code) or LISTS_REFERENCES.search(code) else []
    places = tuple(f"{WORKSPACE}/.git/{start}" for start in starts)
    return {place: path for place, path in inputs.files.items() if place.startswith(places)}


def unprobed_surroundings(lane: Lane, inputs: Inputs) -> list[str]:
    """A sentence for the runner's variables, if a hook's code names them."""
    code = hooks_code(lane, inputs) if lane.is_headless else ""
    sentences = []
    if unset := sorted({*_OF_THE_RUNNER.findall(code)} - lane.env.keys()):
        sentences.append(
            f"The hooks with {listed(unset)} set: a hook names that, and a trial does not set it. "
            "Give the runner's value in `env`."
        )
    return sentences
