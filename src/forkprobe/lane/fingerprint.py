"""A digest of everything that a verdict on a lane rests on, and of nothing else."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from forkprobe.lane.configuration import configured_commands
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs, lane_words
from forkprobe.lane.schema import Lane
from forkprobe.lane.tree import is_configuration

_SYSTEM = ("/bin/", "/sbin/", "/usr/", "/dev/", "/proc/", "/sys/", "/etc/", "/opt/homebrew/", "/nix/")
_PLACES = (
    (r"^(\$\{?CLAUDE_PROJECT_DIR[^/]*|\$\{?PWD\}?)/", f"{WORKSPACE}/"),
    (r"^(~|\$\{?HOME\}?)/", "home/"),
    (r"^/etc/claude-code/", f"{MANAGED_CONFIG}/"),
)


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def fingerprint(parts: Mapping[str, str]) -> str:
    return digest(json.dumps(parts, sort_keys=True).encode())


def fingerprint_parts(lane: Lane, inputs: Inputs) -> dict[str, str]:
    """A digest for each key that the lane sets (`key:consumer`) and each file that counts, by its place.

    Keys left at their defaults are not covered, so a key that a later release adds voids no sign-off.
    """
    keys = lane.model_dump(mode="json", exclude_defaults=True)
    parts = {f"key:{key}": digest(json.dumps(value, sort_keys=True).encode()) for key, value in keys.items()}
    words = _words(lane, inputs)
    named = {*inputs.named.values(), *inputs.watched, *(_place(word) for word in words)}
    # A folder counts whole if it is watched or holds a plugin, not when a command merely works in it.
    plugins = [place for place in named if f"{place}/.claude-plugin/plugin.json" in inputs.files]
    whole = tuple(f"{place}/" for place in (USER_CONFIG, MANAGED_CONFIG, "lane", *inputs.watched, *plugins))
    for place, path in inputs.files.items():
        counts = place in named or place.startswith(whole) or is_configuration(place)
        if counts and "/__pycache__/" not in place:
            parts[place] = _file_digest(path)
    return parts | {str(path): _file_digest(path) for path in outside_files(lane, inputs)}


def outside_files(lane: Lane, inputs: Inputs) -> list[Path]:
    """Files of the team's own that a hook or command names by absolute path."""
    words = (w for w in _words(lane, inputs) if w.startswith("/") and not w.startswith(_SYSTEM))
    return sorted({Path(word) for word in words if os.path.isfile(word)})  # noqa: PTH113


def _words(lane: Lane, inputs: Inputs) -> list[str]:
    commands = [re.sub(r"""["']""", "", command) for _, command in configured_commands(lane, inputs)]
    quoted = [q for _, c in configured_commands(lane, inputs) for q in re.findall(r"""["']([^"']+)["']""", c)]
    return [*lane_words(lane), *quoted, *(word for c in commands for word in re.split(r"[\s;&|<>()=]+", c))]


def _place(word: str) -> str:
    for pattern, place in _PLACES:
        if re.match(pattern, word):
            return os.path.normpath(re.sub(pattern, place, word))
    # After `$(git rev-parse --show-toplevel)` the rest of the word starts with a slash.
    return os.path.normpath(f"{WORKSPACE}/{word}")


def _file_digest(path: Path) -> str:
    """A hook that loses its execute bit stops guarding, so the bit counts."""
    return digest((b"x" if path.stat().st_mode & 0o100 else b"-") + path.read_bytes())
