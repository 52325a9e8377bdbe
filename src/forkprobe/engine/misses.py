"""Says why the result cache has nothing for a target, from a note of what its last key was made of."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from forkprobe.builds.cache import cache_folder, write_atomically
from forkprobe.engine import results
from forkprobe.engine.plan import Options
from forkprobe.evidence.observation import Record
from forkprobe.lane.config.settings import label
from forkprobe.probing.target import Target

_NAMES = {
    "build": "the build",
    "harness": "forkprobe, its probes, the containment, `--repeat` or `--patience`",
    "programs": "a program on PATH",
    "packages": "a package of `sdk.python`",
    "preparation": "what `forkprobe prepare` fetched",
    "checkout": "a file's execute bit or state in git",
    "links": "a symbolic link",
    "name": "the lane's name",
}
"""The parts of a key that are reported whole. Of the others, each key or file is named."""
_MOST_NAMED = 4


class _Note(Record):
    key: str
    parts: dict[str, str]
    """A short digest of each thing that the key covers, by the name that a message gives it."""


def why_unread(options: Options) -> str | None:
    """Why this run does not read the cache at all."""
    flags = {
        "--only": options.only,
        "--shard": options.shard,
        "--tx": options.tx,
        "--no-cache": not options.cache,
    }
    return next((f"a run with {flag} reuses nothing" for flag, is_given in flags.items() if is_given), None)


def why_missed(target: Target, key: str, covered: Mapping[str, object]) -> str:
    """Why no trial of the target is reused. `covered` is what `key` is the digest of."""
    if results.entry_path(key).exists():
        if results.load(key):
            return "its last run left every trial unknown"
        return f"its results are damaged, or more than {results.MAX_AGE.days} days old"
    try:
        last = _Note.model_validate_json(_path(target).read_bytes())
    except (OSError, ValidationError):
        return f"{results.entry_path(key).parent} has no results of it"
    if last.key == key:
        return "its results were removed from the cache"
    now = _parts(covered)
    changed = [name for name in now | last.parts if now.get(name) != last.parts.get(name)]
    more = f" and {len(changed) - _MOST_NAMED} more" if changed[_MOST_NAMED:] else ""
    return f"changed since its last run: {'; '.join(changed[:_MOST_NAMED]) or 'a secret'}{more}"


def note_key(target: Target, key: str, covered: Mapping[str, object]) -> None:
    """Keep what the target's key was made of. If that fails, the next miss only has a vaguer reason."""
    with suppress(OSError):
        write_atomically(_path(target), _Note(key=key, parts=_parts(covered)).model_dump_json().encode())
        results.prune(_path(target).parent)


def _path(target: Target) -> Path:
    name = _digest([str(target.source.path.resolve()), target.source.name, target.role], 32)
    return cache_folder() / "last-keys" / f"{name}.json"


def _parts(covered: Mapping[str, object]) -> dict[str, str]:
    """Secrets are left out: a digest of them alone would let a guess be tested."""
    parts: dict[str, list[object]] = {}
    for kind, value in covered.items():
        if kind not in _NAMES and isinstance(value, dict):
            for name, state in value.items():
                parts.setdefault(_known_as(name), []).append(state)
        elif kind != "secrets":
            parts[_NAMES.get(kind, kind)] = [value]
    return {name: _digest(states, 8) for name, states in parts.items()}


def _known_as(name: str) -> str:
    if name.startswith("key:"):
        return f"the lane's `{name.removeprefix('key:')}`"
    return label(name)


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
