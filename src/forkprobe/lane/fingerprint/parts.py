"""A digest of everything that a verdict on a lane rests on, and of nothing else."""

import hashlib
import json
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from forkprobe.lane.config.sources import JSON_FLAGS
from forkprobe.lane.fingerprint.coverage import RULES, covered_files
from forkprobe.lane.fingerprint.forms import compact_json, significant
from forkprobe.lane.fingerprint.kinds import Covered
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.secrets import lane_secrets, redact_name

KEY = "key:"


def digest(data: bytes) -> str:
    """The SHA-256 of some bytes, as `sha256:<hex>`."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def fingerprint(parts: Mapping[str, str]) -> str:
    """The one digest of all the parts."""
    return digest(json.dumps(parts, sort_keys=True).encode())


def fingerprint_parts(lane: Lane, inputs: Inputs) -> dict[str, str]:
    """A digest for each key that the lane sets (`key:consumer`) and each file that counts, by its place."""
    return key_parts(lane) | file_parts(named_files(lane, inputs))


def exact_parts(lane: Lane, inputs: Inputs) -> dict[str, str]:
    """The same parts with nothing disregarded, for the result cache: a trial sees every byte."""
    files = {place: file._replace(form="bytes") for place, file in named_files(lane, inputs).items()}
    return _digests(lane.with_format_of_args().model_dump(mode="json", exclude_defaults=True)) | file_parts(
        files
    )


def named_files(lane: Lane, inputs: Inputs, rules: int = RULES) -> dict[str, Covered]:
    """The files that count, by the names under which they are stored: their places, with secrets blanked."""
    secrets = lane_secrets(lane, inputs) if rules >= 3 else ()
    named: dict[str, Covered] = {}
    for place, file in covered_files(lane, inputs, rules).items():
        name = redact_name(place, secrets)
        while name in named:
            name += "'"
        named[name] = file
    return named


def key_parts(lane: Lane, rules: int = RULES) -> dict[str, str]:
    """A digest for each key that is not at its default, so a key that a later release adds voids nothing."""
    keys = (lane.with_format_of_args() if rules >= 3 else lane).model_dump(mode="json", exclude_defaults=True)
    if rules < 3 and lane.delegation and lane.delegation.types is None:
        del keys["delegation"]["types"]  # These rules read `types: unknown` as no types.
    for section in (keys, keys.get("upgrade", {})):
        if rules >= 3 and "args" in section:
            section["args"] = [
                (flag in JSON_FLAGS and word.startswith("{") and compact_json(word)) or word
                for flag, word in pairwise(["", *section["args"]])
            ]
    if facts := lane.job_facts:
        # The wording of a gap may change with a release, and the settings are covered as a file.
        keys["job_facts"] = [facts.digest, bool(facts.gaps)]
        keys |= {"job_gate": False} if facts.ungated else {}
        keys |= {"job_action": facts.action} if facts.action else {}
    return _digests(keys)


def file_parts(files: Mapping[str, Covered]) -> dict[str, str]:
    """A digest for each file, by its place."""
    return {place: _file_digest(file) for place, file in files.items()}


def outside_files(lane: Lane, inputs: Inputs) -> list[Path]:
    """Files of the team's own that a hook or command names by absolute path."""
    return sorted(file.path for place, file in covered_files(lane, inputs).items() if place.startswith("/"))


def _digests(keys: Mapping[str, object]) -> dict[str, str]:
    return {KEY + key: digest(json.dumps(value, sort_keys=True).encode()) for key, value in keys.items()}


def _file_digest(file: Covered) -> str:
    """The digest of its content and its execute bit: a hook that loses the bit stops guarding."""
    content = file.path.read_bytes()
    content = content if file.form == "bytes" else significant(content, file.form)
    return digest((b"x" if file.path.stat().st_mode & 0o100 else b"-") + content)
