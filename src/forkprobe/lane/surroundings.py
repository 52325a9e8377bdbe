"""Lists what a headless lane's hooks read from outside its files, where a trial is not like production."""

import re

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configured_commands
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import HOOKS
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import listed

_OF_THE_RUNNER = re.compile(r"\b(?:GITHUB|RUNNER)_[A-Z_]+\b")
GIT_CONFIG = re.compile(r"""\bgit["', ]+config\b|\.git/config""")


def hooks_code(lane: Lane, inputs: Inputs) -> str:
    """The commands that the lane's configuration runs, and their scripts, as one text."""
    commands = [command for _, command in configured_commands(lane, inputs)]
    files = covered_files(lane, inputs).items() if commands else ()
    scripts = (file.path for place, file in files if file.kind == HOOKS and "/.git/" not in place)
    return "\n".join([*commands, *map(read_text, scripts)])


def unprobed_surroundings(lane: Lane, inputs: Inputs) -> list[str]:
    """A sentence for the runner's variables, and one for git's settings, if a hook's code names them."""
    code = hooks_code(lane, inputs) if lane.is_headless else ""
    sentences = []
    if unset := sorted({*_OF_THE_RUNNER.findall(code)} - lane.env.keys()):
        sentences.append(
            f"The hooks with {listed(unset)} set: a hook names that, and a trial does not set it. "
            "Give the runner's value in `env`."
        )
    if f"{WORKSPACE}/.git/config" in inputs.files and GIT_CONFIG.search(code):
        sentences.append(
            "The hooks with a clean checkout's git settings: a hook reads them, and a trial has this "
            "clone's .git/config. Probe a fresh clone."
        )
    return sentences
