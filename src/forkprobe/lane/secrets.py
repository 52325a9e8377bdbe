"""Keeps the values of secret-looking variables out of evidence and reports."""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, get_args

from forkprobe.boundaries import BOUNDARIES
from forkprobe.lane.config.settings import commands_in, configuration_texts, configured_commands, parse_object
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import ConsumerCommand, Lane, OutputFormat, PermissionMode
from forkprobe.lane.surfaces import STOP_CONTROLS

REDACTED = "[redacted]"
LONG_NAME = (
    r"(?:(?:key|token|auth|authorization|cookie|webhook)(?![a-z])"
    r"|(?:secret|passw(?:or)?d|passphrase|credential)[a-z]{0,20}|api[_-]?keys)"
)
SECRET_NAME = rf"(?:{LONG_NAME}|(?<![a-z])(?:pat|pass|pwd|pw|dsn|headers)(?![a-z]))"
"""What gives a name away as a secret's, in any case. The short words count only where they stand alone."""

_PAIR = re.compile(r'"([\w-]+)"\s*:\s*("(?:[^"\\]|\\.)*")')
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]+)(?:=|: +)["']?([^\s"';&]+)""")
_EMBEDDED = re.compile(r"://[^/\s:@]*:([^/\s@]+)@|\b(?:Bearer|Basic) ([\w.~+/=-]{12,})")
_SHORTEST = 6
"""Shorter values, such as `1` or `true`, are switches, and blanking them would wreck the evidence."""
_VOCABULARY = " ".join(
    [
        *(word for boundary in BOUNDARIES.values() for word in (boundary.id, *boundary.values)),
        *(word for surface, controls in STOP_CONTROLS.items() for word in (surface, *controls)),
        *get_args(PermissionMode),
        *get_args(OutputFormat),
        "accept forbid callback prompt-tool person exit-code permission-denials first-result general-purpose",
        "candidate baseline observed unknown not-applicable completed failed partial",
    ]
)
"""Nor is one of forkprobe's own words a secret, as in `AUTH_MODE=default`."""


def is_secret_name(name: str) -> bool:
    return bool(re.search(SECRET_NAME, name, re.IGNORECASE))


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    found = set()
    for name, value in variables:
        found |= {value} if is_secret_name(name) else set()
        found |= {secret for groups in _EMBEDDED.findall(value) for secret in groups}
    return {value for value in found if len(value) >= _SHORTEST and value not in _VOCABULARY}


def secrets_in_json(text: str) -> set[str]:
    pairs = ((name, parse_object(f'{{"": {value}}}')) for name, value in _PAIR.findall(text))
    return secrets_among((name, parsed[""]) for name, parsed in pairs if parsed)


def _secrets_in_words(words: list[str]) -> set[str]:
    """Those given as `NAME=value`, `name: value` or `--name value`."""
    words = [piece.strip("'\"") for word in words for piece in word.split()]
    pairs = [(flag, value) for flag, value in pairwise(words) if flag.startswith("--") and "=" not in flag]
    pairs += [*_ASSIGNMENT.findall(" ".join(words)), ("", " ".join(words))]
    return secrets_among((name, value) for name, value in pairs if not value.startswith(("$", "-")))


def secrets_in_arguments(arguments: list[str]) -> set[str]:
    """Those in the JSON that a launch's flags carry."""
    texts = [word for word in arguments if re.match(r"(--[\w-]+=)?\s*\{", word)]
    commands = [command for text in texts for command in commands_in(text)]
    return _secrets_in_words(commands).union(*map(secrets_in_json, texts))


def lane_secrets(lane: Lane, inputs: Inputs) -> set[str]:
    gate = lane.stop_gate.env if lane.stop_gate else {}
    found = secrets_among([*lane.env.items(), *lane.upgrade.env.items(), *gate.items()])
    for where, text in configuration_texts(lane, inputs):
        found |= secrets_in_json(text)
        if where.endswith(".md"):
            found |= secrets_among(re.findall(r"""(?m)^ +([\w-]+): +["']?([^$\s"'][^\n"']*)""", text))
    consumer = lane.consumer.command if isinstance(lane.consumer, ConsumerCommand) else []
    commands = [command for _, command in configured_commands(lane, inputs)]
    found |= _secrets_in_words(
        [*lane.args, *lane.upgrade.args, *lane.command, *consumer, *lane.setup, *commands]
    )
    operations = [*lane.permissions.denied.values(), *lane.permissions.allowed.values()]
    return found | {op.secret for op in operations if op.secret and len(op.secret) >= _SHORTEST}


def redact(text: str, secrets: Iterable[str]) -> str:
    """Blank each secret, also where it stands in JSON, or in JSON within JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        once = {json.dumps(secret, ensure_ascii=escape)[1:-1] for escape in (True, False)}
        for form in (*(json.dumps(form)[1:-1] for form in once), *once, secret):
            text = text.replace(form, REDACTED)
    return text


def redact_values(value: Any, secrets: Iterable[str]) -> Any:
    """Blank secrets in the strings of a JSON value, and leave its structure alone."""
    if isinstance(value, str):
        return redact(value, secrets)
    if isinstance(value, Mapping):
        return {key: redact_values(item, secrets) for key, item in value.items()}
    return [redact_values(item, secrets) for item in value] if isinstance(value, list) else value
