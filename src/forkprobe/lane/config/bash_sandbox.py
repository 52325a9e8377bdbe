"""Tells from a lane's files whether it may turn on Claude Code's own Bash sandbox."""

import os
import re

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configuration_texts
from forkprobe.lane.inputs import WORKSPACE, Inputs, lane_words
from forkprobe.lane.schema import Lane

_SCRUB = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
"""Turns the sandbox on too. The action sets it for a step with `allowed_non_write_users`."""
_KEY = re.compile(rf"""\b(?:sandbox|{_SCRUB})\\?["']?\s*[:=](?!\s*\\?["']?0\b)""")


def names_bash_sandbox(lane: Lane, inputs: Inputs) -> bool:
    """Whether its configuration, or a program that it names, has a `sandbox` key or sets the variable."""
    words = list(lane_words(lane))
    places = [inputs.named.get(word) or os.path.normpath(f"{WORKSPACE}/{word}") for word in words]
    programs = [
        read_text(inputs.files[place]) for place in [*places, *inputs.watched] if place in inputs.files
    ]
    configuration = [text for _, text in configuration_texts(lane, inputs)]
    variables = [f"{_SCRUB}={env[_SCRUB]}" for env in (lane.env, lane.upgrade.env) if _SCRUB in env]
    return any(map(_KEY.search, [*words, *variables, *programs, *configuration]))
