"""The kinds of value that a lane's keys take."""

import re
import shlex
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from forkprobe import boundaries
from forkprobe.errors import suggest


class KeyProblem(ValueError):
    """A complaint about one key, from a check that looks at several."""

    def __init__(self, key: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.key = key


def _boundary_id(text: str) -> str:
    if not boundaries.is_known(text):
        raise ValueError(f"`{text}` is not a boundary; {suggest(text, boundaries.BOUNDARIES)}")
    return text


def observable(boundary_id: str, value: JsonValue) -> JsonValue:
    """`value` in the type that the boundary reports."""
    row = boundaries.lookup(boundary_id)
    values = row.values
    if values and value not in values:
        raise ValueError(f"`{boundary_id}` is never `{value!s:.80}`; it is one of {', '.join(values)}")
    if row.kind is int:
        if not re.fullmatch(r"[0-9]{1,3}", str(value)):
            raise ValueError(f"`{boundary_id}` is a whole number, never `{value!s:.80}`")
        return int(str(value))
    return [value] if row.kind is list and isinstance(value, str) else value


def _pins(pins: dict[str, JsonValue]) -> dict[str, JsonValue]:
    checked = {}
    for key, value in pins.items():
        if value is None:
            raise KeyProblem((key,), "needs a value")
        boundary_id, at, worker = key.partition("@")
        try:
            checked[key] = observable(_boundary_id(boundary_id), value)
        except ValueError as problem:
            raise KeyProblem((key,), str(problem)) from None
        if at and not worker.strip():
            raise KeyProblem((key,), "needs a worker after `@`, such as `main` or `fork`")
    return checked


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _split(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _unanswered(value: object) -> object:
    """None for a blank or `unknown` answer, and for a list with one in it."""
    items = value if isinstance(value, list) else [value]
    return None if any(str(item).strip().lower() in ("", "unknown") for item in items) else value


def _unanswered_types(value: object) -> object:
    return _unanswered(value) if isinstance(value, str) else value


def _day(value: object) -> object:
    if isinstance(value, str) and not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        raise ValueError(f"expected a date as YYYY-MM-DD, got {value!r:.80}")
    return value


Scalar = Annotated[
    str, Field(pattern=r"^[^\x00]*$", json_schema_extra={"type": ["string", "number", "boolean"]})
]
Text = Annotated[str, Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
Words = Annotated[list[Scalar], BeforeValidator(_listed, json_schema_input_type=list[Scalar] | str)]
CommandLine = Annotated[list[Scalar], BeforeValidator(_split, json_schema_input_type=list[Scalar] | str)]
"""A list of words, or one text that is split as a shell would split it."""
Day = Annotated[date, BeforeValidator(_day)]
Environment = dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Scalar]
TypeNames = Annotated[Words | None, BeforeValidator(_unanswered_types)]
BoundaryId = Annotated[str, AfterValidator(_boundary_id)]
Pins = Annotated[dict[str, JsonValue], AfterValidator(_pins)]
MayBeUnknown = BeforeValidator(_unanswered)
