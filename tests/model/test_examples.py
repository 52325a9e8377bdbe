"""The values with which a conversation that must end in JSON ends."""

import pytest
from jsonschema import Draft7Validator, Draft202012Validator, FormatChecker

from forkprobe.model.examples import example_of

TEXT = {"type": "string"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


SCHEMAS = {
    "nested": record(a=record(b=record(c={"enum": ["low", "high"]}))) | {"additionalProperties": False},
    "escaped reference": record(a={"$ref": "#/$defs/x~1y"}) | {"$defs": {"x/y": record(b=TEXT)}},
    "recursive": record(next={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
    "tree": record(children={"type": "array", "items": {"$ref": "#"}}),
    "all of": {"allOf": [record(a=TEXT), record(b={"type": "integer"}), record(a={"minLength": 3})]},
    "branches beside properties": record(a=TEXT) | {"anyOf": [record(b=TEXT), record(c=TEXT)]},
    "one of": record(a={"oneOf": [{"type": "integer"}, {"type": "number", "maximum": 3}]}),
    "condition": record(verdict={"enum": ["fail"]})
    | {"if": record(verdict={"const": "fail"}), "then": {"required": ["why"]}}
    | {"properties": {"verdict": {"enum": ["fail"]}, "why": TEXT}},
    "not": record(a={"enum": [1, 2], "not": {"const": 1}}),
    "bounds": record(
        a={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        b={"type": "integer", "maximum": -5},
        c={"type": "integer", "minimum": 7, "multipleOf": 5},
        d={"type": "string", "maxLength": 0},
    ),
    "patterns": record(
        a={"type": "string", "pattern": r"^[A-Z]{2,}-\d+$"},
        b={"type": "string", "pattern": "^[0-9a-f]+$", "minLength": 40},
        c={"type": "string", "pattern": r"^(feat|fix)(\([^x)]+\))?: \S.*"},
    ),
    "formats": record(**{name: {"type": "string", "format": name} for name in ("date", "email", "uuid")}),
    "arrays": record(
        a={"type": "array", "items": record(b=TEXT), "minItems": 3, "uniqueItems": True},
        b={"type": "array", "items": TEXT, "contains": {"const": "needed"}},
    ),
    "no type": record(a=True, b={"minLength": 2}, c={"type": ["null", "string"]}),
    "named keys": record(
        a={"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^[a-z]+/[a-z]+$"}},
        b={"type": "object", "minProperties": 1, "propertyNames": {"enum": ["low"]}},
        c={"type": "object", "minProperties": 1, "additionalProperties": False}
        | {"patternProperties": {r"^v\d$": {"type": "integer"}}},
    ),
    "map": record(a={"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2}),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_example_satisfies_its_schema(name):
    Draft7Validator(SCHEMAS[name], format_checker=FormatChecker()).validate(example_of(SCHEMAS[name]))


def test_a_tuple_is_filled_in_either_draft():
    parts = [TEXT, {"type": "integer"}]
    old, new = (record(a={"type": "array", key: parts, "minItems": 2}) for key in ("items", "prefixItems"))
    Draft7Validator(old).validate(example_of(old))
    Draft202012Validator(new).validate(example_of(new))


@pytest.mark.parametrize("part", [False, {"$ref": "#"}, {"$ref": "#/nowhere"}, {"$ref": "other.json"}])
def test_a_schema_that_nothing_satisfies_is_left_for_the_build_to_refuse(part):
    assert example_of(record(a=part)) == {}
