"""What a covered file can be to the lane's owner. Sign-offs group their digests under these words."""

import re
from pathlib import Path
from typing import NamedTuple

from forkprobe.lane.fingerprint.forms import Form

SETTINGS = "settings"
AGENTS = "agent definitions"
HOOKS = "hook scripts"
CONSUMER = "consumer"
ENTRY_POINT = "entry point"
SETUP = "set-up steps"
SERVERS = "MCP servers"
INSTRUCTIONS = "instructions"
WATCHED = "watched files"
PROGRAMS = (HOOKS, CONSUMER, ENTRY_POINT, SETUP)

_BY_PLACE = (
    (r"/agents/", AGENTS),
    (r"/hooks/", HOOKS),
    (r"/(skills|commands)/", "skills and commands"),
    (r"mcp[^/]*\.json$", SERVERS),
    (r"\.md$", INSTRUCTIONS),
    (r"", SETTINGS),
)


class Covered(NamedTuple):
    """A file that the fingerprint covers."""

    path: Path
    kind: str
    form: Form = "bytes"
    """How much of it counts."""


def kind_of(place: str) -> str:
    """The kind of a configuration file, by its place in the sandbox."""
    return next(kind for pattern, kind in _BY_PLACE if re.search(pattern, place))
