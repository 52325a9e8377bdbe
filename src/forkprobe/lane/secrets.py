"""Keeps the values of secret-looking variables out of evidence and reports."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import Any, get_args
from urllib.parse import unquote

from forkprobe.boundaries import BOUNDARIES, lookup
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
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z]{1,15}([ _-][a-z]{1,15}){0,2}")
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
        "history handoff absent tool-read memory project-instructions user-instructions user-prompt",
    ]
)
"""Nor is one of forkprobe's own words a secret, as in `AUTH_MODE=default`."""


def is_secret_name(name: str) -> bool:
    """Whether a variable or a key of this name is likely to hold a secret."""
    return bool(re.search(SECRET_NAME, name, re.IGNORECASE))


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    """The secrets in these pairs of a name and a value."""
    found = set()
    for name, value in variables:
        found |= {value} if is_secret_name(name) else set()
        found |= {secret for groups in _EMBEDDED.findall(value) for secret in groups}
    return {value for value in found if len(value) >= _SHORTEST and value not in _VOCABULARY}


def secrets_in_json(text: str) -> set[str]:
    """The secrets in a JSON text, even one that does not parse."""
    pairs = ((name, parse_object(f'{{"": {value}}}')) for name, value in _PAIR.findall(text))
    return secrets_among((name, parsed[""]) for name, parsed in pairs if parsed)


def _secrets_in_words(words: list[str]) -> set[str]:
    """The secrets given as `NAME=value`, `name: value` or `--name value`."""
    words = [piece.strip("'\"") for word in words for piece in word.split()]
    pairs = [(flag, value) for flag, value in pairwise(words) if flag.startswith("--") and "=" not in flag]
    pairs += [*_ASSIGNMENT.findall(" ".join(words)), ("", " ".join(words))]
    return secrets_among((name, value) for name, value in pairs if not value.startswith(("$", "-")))


def secrets_in_arguments(arguments: list[str]) -> set[str]:
    """The secrets in the JSON that a launch's flags carry."""
    texts = [word for word in arguments if re.match(r"(--[\w-]+=)?\s*\{", word)]
    commands = [command for text in texts for command in commands_in(text)]
    return _secrets_in_words(commands).union(*map(secrets_in_json, texts))


def lane_secrets(lane: Lane, inputs: Inputs) -> set[str]:
    """The secrets in a lane and in its configuration."""
    gate = lane.stop_gate.env if lane.stop_gate else {}
    found = secrets_among([*lane.env.items(), *lane.upgrade.env.items(), *gate.items()])
    for where, text in configuration_texts(lane, inputs):
        found |= secrets_in_json(text)
        if where.endswith(".md"):
            found |= secrets_among(re.findall(r"""(?m)^ +([\w-]+): +["']?([^$\s"'][^\n"']*)""", text))
    consumer = lane.consumer.command if isinstance(lane.consumer, ConsumerCommand) else []
    commands = [command for _, command in configured_commands(lane, inputs)]
    found |= _secrets_in_words(
        [*lane.args, *lane.upgrade.args, *lane.command, *consumer, *lane.shell_steps, *commands]
    )
    operations = [*lane.permissions.denied.values(), *lane.permissions.allowed.values()]
    operations += lane.approval.operations.values() if lane.approval else ()
    parts = (part for operation in operations for part in (operation.secret or "").split("{id}"))
    return found | {part for part in parts if len(part) >= _SHORTEST}


def redact(text: str, secrets: Iterable[str]) -> str:
    """Blank each secret, also where it stands in JSON, or in JSON within JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        once = {json.dumps(secret, ensure_ascii=escape)[1:-1] for escape in (True, False)}
        for form in (*(json.dumps(form)[1:-1] for form in once), *once, secret):
            text = text.replace(form, REDACTED)
    return text


def repeats(text: str, secret: str) -> bool:
    """Whether a text gives a secret away: as it is, in JSON, in a URL, or quoted in any other way."""

    def letters(words: str) -> str:
        return re.sub(r"[\W_]", "", words)

    if redact(text, [secret]) != text:
        return True
    return len(letters(secret)) >= _SHORTEST and any(
        letters(secret) in letters(t) for t in (text, unquote(text))
    )


def redact_values(value: Any, secrets: Iterable[str]) -> Any:
    """Blank secrets in the strings of a JSON value, and leave its structure alone."""
    if isinstance(value, str):
        return redact(value, secrets)
    if isinstance(value, Mapping):
        return {key: redact_values(item, secrets) for key, item in value.items()}
    return [redact_values(item, secrets) for item in value] if isinstance(value, list) else value


def redact_name(name: str, secrets: Iterable[str]) -> str:
    """Blank the secrets in the name of an operation or an agent type, but for those that are plain words.

    `AUTH_ENV: production` must not rename the operation `production`. A name is blanked alike in the
    lane and in the trials' results, so that they still match.
    """
    return redact(name, [secret for secret in secrets if not _PLAIN_WORDS.fullmatch(secret)])


def redact_case(case: str, boundary: str, lane: Lane, secrets: Iterable[str]) -> str:
    """Blank a finding's case: as a name if the lane owes it, and wholly if it quotes, say, a command."""
    row = lookup(boundary)
    return (redact_name if case in (*row.cases(lane), *row.deepest_cases) else redact)(case, secrets)


def redact_lane(lane: Lane, secrets: Collection[str]) -> Lane:
    """The lane as it is stored."""
    clear = lane.model_dump(mode="json", exclude_defaults=True)
    blanked = _redact_keys(redact_values(clear, secrets), secrets)
    if lane.declared_types:
        blanked["delegation"]["types"] = [redact_name(name, secrets) for name in lane.declared_types]
    for waiver, stored in zip(lane.waivers, blanked.get("waivers", []), strict=True):
        stored["boundary"] = waiver.boundary
        stored["worker"] = waiver.worker and redact_name(waiver.worker, secrets)
        stored["case"] = waiver.case and redact_case(waiver.case, waiver.boundary, lane, secrets)
    return Lane.model_validate(blanked)


def _redact_keys(value: Any, secrets: Collection[str]) -> Any:
    if isinstance(value, Mapping):
        return {redact_name(key, secrets): _redact_keys(item, secrets) for key, item in value.items()}
    return [_redact_keys(item, secrets) for item in value] if isinstance(value, list) else value
