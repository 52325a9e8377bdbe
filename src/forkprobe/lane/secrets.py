"""Keeps the values of secret-looking variables out of evidence and reports."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from forkprobe.lane.configuration import configuration_texts
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane

REDACTED = "[redacted]"
_SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|AUTHORIZATION|HEADERS|WEBHOOK|APIKEY"
    r"|(^|[_-])(\w*TOKEN|KEY|AUTH|PAT|PASS|PWD|DSN)($|[_-])",
    re.IGNORECASE,
)
_PAIR = re.compile(r'"([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST = 6
"""Shorter values, such as `1` or `true`, are switches, and blanking them would wreck the evidence."""


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    found = set()
    for name, value in variables:
        found |= {value} if _SECRET_NAME.search(name) else set()
        found |= set(_URL_PASSWORD.findall(value))
    return {value for value in found if len(value) >= _SHORTEST}


def secrets_in_json(text: str) -> set[str]:
    return secrets_among(
        (name, value.replace('\\"', '"').replace("\\\\", "\\")) for name, value in _PAIR.findall(text)
    )


def lane_secrets(lane: Lane, inputs: Inputs) -> set[str]:
    gate = lane.stop_gate.env if lane.stop_gate else {}
    found = secrets_among([*lane.env.items(), *lane.upgrade.env.items(), *gate.items()])
    for _, text in configuration_texts(lane, inputs):
        found |= secrets_in_json(text)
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
