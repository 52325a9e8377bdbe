"""Makes a small value that satisfies a JSON Schema, for a conversation that must end in JSON."""

import math
import re
import string
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import chain, count, islice
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from jsonschema import Draft7Validator, validators  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT7

Schema = Mapping[str, Any]

_DEEPEST = 16
"""References and nested values that are followed, since a schema may refer to itself."""
_TRIES = 20
_CHARACTERS = "x" + string.printable
_FORMATS = {
    "date-time": "2000-01-01T00:00:00Z",
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "x@example.com",
    "hostname": "example.com",
    "ipv4": "127.0.0.1",
    "ipv6": "::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


def example_of(schema: Schema) -> Any:
    """A value that the schema accepts. If none is found it is `{}`, and the build says what is wrong."""
    try:
        return next(_Examples(schema).of(schema, 0), {})
    except Unresolvable:
        return {}


class _Examples:
    """Proposes values from a schema's keywords, and keeps those that a validator accepts."""

    def __init__(self, root: Schema) -> None:
        # An empty registry, so that no reference is ever fetched.
        self._resolver = Registry[Any]().resolver_with_root(DRAFT7.create_resource(root))
        self._validator = validators.validator_for(root, Draft7Validator)(root, registry=Registry())

    def of(self, schema: Schema | bool, depth: int) -> Iterator[Any]:
        """Distinct values that fit, the smallest first."""
        seen = []
        for plain in self._alternatives(schema, depth):
            for value in self._proposals(plain, depth + 1):
                if value not in seen and self._fits(value, schema):
                    seen.append(value)
                    yield value

    def _fits(self, value: object, schema: Schema | bool) -> bool:
        try:
            return bool(self._validator.evolve(schema=schema).is_valid(value))
        except re.error:  # A pattern that only JavaScript reads is left for the build to judge.
            return True

    def _alternatives(self, schema: Schema | bool, depth: int) -> Iterator[Schema]:
        """The schema with its references and `allOf` merged in, once for each `anyOf` or `oneOf` branch."""
        if schema is False or depth > _DEEPEST:
            return
        rest = {} if schema is True else dict(schema)
        if "$ref" in rest:
            choices, depth = [[self._resolver.lookup(rest.pop("$ref")).contents]], depth + 1
        elif "allOf" in rest:
            choices = [rest.pop("allOf")]
        elif key := next((key for key in ("anyOf", "oneOf") if key in rest), None):
            choices = [[branch] for branch in rest.pop(key)]
        else:
            yield rest
            return
        for parts in choices:
            merged: Schema = reduce(_merged, parts, rest)
            yield from self._alternatives(merged, depth)

    def _proposals(self, schema: Schema, depth: int) -> Iterator[Any]:
        if "const" in schema or "enum" in schema:
            yield from [schema["const"]] if "const" in schema else schema["enum"]
            return
        kinds = schema.get("type") or ["object", "string", "number", "array", "boolean", "null"]
        for kind in [kinds] if isinstance(kinds, str) else kinds:
            match kind:
                case "object":
                    yield from self._objects(schema, depth)
                case "array":
                    yield from self._arrays(schema, depth)
                case "string":
                    yield from _strings(schema)
                case "integer" | "number":
                    yield from _numbers(schema)
                case _:
                    yield from [True, False] if kind == "boolean" else [None]

    def _objects(self, schema: Schema, depth: int) -> Iterator[dict[str, Any]]:
        """With the required keys, then with one key changed or added, then with every key."""
        known, patterned = schema.get("properties", {}), schema.get("patternProperties", {})

        def values(key: str) -> Iterator[Any]:
            parts = [known[key]] if key in known else []
            parts += [part for pattern, part in patterned.items() if self._fits(key, {"pattern": pattern})]
            return self.of({"allOf": parts} if parts else schema.get("additionalProperties") or True, depth)

        def filled(keys: list[str]) -> dict[str, Any]:
            return {key: value for key in keys for value in islice(values(key), 1)}

        required, fewest = list(schema.get("required", [])), schema.get("minProperties", 0)
        keys = list(dict.fromkeys([*required, *known, *islice(self._names(schema, depth), fewest)]))
        least = filled(keys[: max(len(required), fewest)])
        if least.keys() >= set(required):
            yield least
            yield from (least | {key: value} for key in keys for value in islice(values(key), _TRIES))
            yield least | filled(list(known))

    def _names(self, schema: Schema, depth: int) -> Iterator[str]:
        """Keys that an object may have, beside those that its schema lists."""
        rule = _merged({"type": "string"}, schema.get("propertyNames", True))
        for pattern in schema.get("patternProperties", {}):
            yield from self.of({"allOf": [rule], "pattern": pattern}, depth)
        yield from self.of(rule, depth) if "propertyNames" in schema else (f"x{number}" for number in count())

    def _arrays(self, schema: Schema, depth: int) -> Iterator[list[Any]]:
        items = schema.get("items", True)
        leading, rest = (items, True) if isinstance(items, list) else (schema.get("prefixItems", []), items)
        if "contains" in schema and not leading:
            leading = [{"allOf": [rest, schema["contains"]]}]
        first = [value for part in leading for value in islice(self.of(part, depth), 1)]
        lacking = max(schema.get("minItems", 0) - len(first), 0)
        if schema.get("uniqueItems"):
            yield first + list(islice((v for v in self.of(rest, depth) if v not in first), lacking))
        else:
            yield first + list(islice(self.of(rest, depth), min(lacking, 1))) * lacking


def _merged(one: Schema, other: Schema | bool) -> Schema:
    """A schema that asks what both ask. Where they set the same limit, the validator tells."""
    if isinstance(other, bool):
        return one
    merged = {**one, **other}
    for key in {"required", "allOf"} & one.keys() & other.keys():
        merged[key] = [*one[key], *(entry for entry in other[key] if entry not in one[key])]
    if "properties" in one and "properties" in other:
        ours, theirs = one["properties"], other["properties"]
        both = {key: {"allOf": [ours[key], theirs[key]]} for key in ours if key in theirs}
        merged["properties"] = ours | theirs | both
    for key in {"$ref", "anyOf", "oneOf"} & one.keys() & other.keys():
        merged["allOf"] = [*merged.get("allOf", []), {key: one[key]}]
    return merged


def _numbers(schema: Schema) -> Iterator[float]:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = schema.get("multipleOf", 1)
    start = math.ceil((low if low is not None else min(0, (high or 0) - step)) / step)
    yield from (step * (start + number) for number in range(_TRIES))
    if low is not None and high is not None:
        yield (low + high) / 2


def _strings(schema: Schema) -> Iterator[str]:
    shortest = schema.get("minLength", 1)
    if schema.get("format") in _FORMATS:
        yield _FORMATS[schema["format"]]
    if "pattern" in schema:
        try:
            parsed = _parser.parse(schema["pattern"])
        except re.error:
            parsed = []
        yield from (_matching(parsed, repeats) for repeats in chain(range(_TRIES), [shortest]))
    yield from (character * shortest for character in _CHARACTERS[:_TRIES])
    yield ""


def _matching(parsed: Any, repeats: int) -> str:
    """Text for a parsed pattern, with each part repeated as nearly `repeats` times as it allows."""
    text = ""
    for operation, argument in parsed:
        match operation.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                text += _character(operation.name, argument)
            case "MAX_REPEAT" | "MIN_REPEAT":
                fewest, most, part = argument
                text += _matching(part, repeats) * min(max(fewest, repeats), most)
            case "SUBPATTERN":
                text += _matching(argument[-1], repeats)
            case "BRANCH":
                text += _matching(argument[1][0], repeats)
    return text


def _character(operation: str, argument: Any) -> str:
    if operation == "LITERAL":
        return chr(argument)
    return next((character for character in _CHARACTERS if _accepts(operation, argument, character)), "")


def _accepts(operation: str, argument: Any, character: str) -> bool:
    match operation:
        case "LITERAL" | "NOT_LITERAL":
            return bool(ord(character) == argument) == (operation == "LITERAL")
        case "RANGE":
            return bool(argument[0] <= ord(character) <= argument[1])
        case "CATEGORY":
            is_member = bool(re.match(_CLASSES[argument.name.rpartition("_")[2]], character))
            return is_member != ("_NOT_" in argument.name)
        case "IN":
            is_negated = argument[0][0].name == "NEGATE"
            members = argument[is_negated:]
            return bool(any(_accepts(kind.name, value, character) for kind, value in members) != is_negated)
    return True
