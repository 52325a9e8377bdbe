"""Where the first coverage rules look for less than the present ones. Sign-offs are checked by their own."""

import re
from collections.abc import Iterator

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.settings import configuration_text, label
from forkprobe.lane.config.sources import JSON_FLAGS
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs
from forkprobe.lane.schema import Lane

_RUNNABLE = re.compile(
    r"""["']?\b(?:command|url|apiKeyHelper|\w+(?:AuthRefresh|CredentialExport|[hH]eadersHelper))["']?\s*:\s*"""
    r"""("(?:[^"\\]|\\.)*"|[^\n]+)"""
)
_ARGUMENTS = re.compile(r'"args"\s*:\s*(\[[^\]]*\])')


def first_commands(lane: Lane, inputs: Inputs) -> Iterator[tuple[str, str]]:
    """Where and what the configuration has the build run, as rules 1 found it."""
    for where, text in _texts(lane, inputs):
        for value in _RUNNABLE.findall(text):
            yield where, str((parse_object(f'{{"": {value}}}') or {"": value})[""]).strip()
        yield from ((where, " ".join(re.findall(r'"([^"]*)"', words))) for words in _ARGUMENTS.findall(text))


def _texts(lane: Lane, inputs: Inputs) -> Iterator[tuple[str, str]]:
    arguments = [*lane.args, *lane.upgrade.args]
    for flag in JSON_FLAGS:
        yield from ((flag, value) for value in flag_values(arguments, flag) if value.lstrip().startswith("{"))
    given = {*inputs.named.values(), *(f"{WORKSPACE}/{word.removeprefix('./')}" for word in arguments)}
    folders = (f"{USER_CONFIG}/", f"{MANAGED_CONFIG}/", *(f"{place}/" for place in given - {WORKSPACE}))
    for place, path in inputs.files.items():
        if "/.claude/" in place or place.startswith(folders) or place in given or path.name == ".mcp.json":
            yield label(place), configuration_text(path)
