"""Finds what a lane says that no trial would use.

These checks are not in the schema, which must go on reading every lane that an earlier release stored.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import get_args

from forkprobe.boundaries import BOUNDARIES, Scope
from forkprobe.errors import suggest
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.document import Key
from forkprobe.lane.schema import ConsumerCommand, Lane, OutputFormat
from forkprobe.lane.surfaces import SURFACES

Problem = tuple[Key, str]

_CHOICES = {"--output-format": get_args(OutputFormat), "--input-format": ("text", "stream-json")}
_TAKE_A_VALUE = (*_CHOICES, "--permission-prompt-tool", "--permission-mode")
_VARIABLE = re.compile(r"\$\{.*\}|\$[A-Z][A-Z_]*")
_RESUMING = ("-r", "--resume", "--from-pr", "--teleport")
_FIXED_VARIABLES = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER")


def unused_keys(lane: Lane) -> list[Problem]:
    """Each key or flag of a lane, as its file has it, that could have no effect, with the mend."""
    return [
        *_keys_that_need_another(lane),
        *_flags(lane, ("args",), lane.args),
        *_flags(lane, ("upgrade", "args"), lane.upgrade.args),
        *_pins(lane),
        *_states(lane),
        *_secrets(lane),
    ]


def _decides_format(lane: Lane) -> bool:
    return "--output-format" in SURFACES[lane.surface].own_flags


def _keys_that_need_another(lane: Lane) -> Iterator[Problem]:
    here = f"has no effect on `surface: {lane.surface}`"
    for key in ("read", "prompt", "python"):
        if lane.surface != "sdk" and key in lane.sdk.model_dump(exclude_defaults=True):
            yield ("sdk", key), f"{here}; take it out, or set `surface: sdk`"
    if _decides_format(lane) and lane.output_format != "stream-json":
        yield ("output_format",), f"{here}; take it out, or set `surface: print`"
    if lane.keep_ignored and not lane.is_headless:
        yield ("keep_ignored",), f"{here}, which keeps git-ignored files anyway; take it out"
    for key in ("include", "exclude"):
        if getattr(lane, key) and not lane.project:
            yield (key,), "has no effect without `project`; name the folder, or take this out"
    operations = lane.approval.operations if lane.approval and lane.approval.destination == "none" else {}
    for situation in ("granted", "declined"):
        if situation in operations:
            mend = "name its `destination`, or move this under `permissions`"
            yield ("approval", "operations", situation), f"the lane has no approver to answer it; {mend}"


def _states(lane: Lane) -> Iterator[Problem]:
    asked = lane.approval.operations if lane.approval else {}
    for key, named in (
        (("permissions", "allowed"), lane.permissions.allowed),
        (("approval", "operations"), asked),
    ):
        for name in (name for name, operation in named.items() if operation.when):
            yield (*key, name, "when"), "is only for `permissions.denied`; make the ordinary state in `setup`"


def _secrets(lane: Lane) -> Iterator[Problem]:
    asked = lane.approval.operations if lane.approval else {}
    for key, named in (
        (("permissions", "denied"), lane.permissions.denied),
        (("approval", "operations"), asked),
    ):
        for name, operation in named.items():
            secret = operation.secret or ""
            if _VARIABLE.fullmatch(secret) and secret not in json.dumps(operation.input):
                yield (*key, name, "secret"), "is looked for as it is written; give the variable's value"


def _flags(lane: Lane, key: Key, words: Sequence[str]) -> Iterator[Problem]:
    for index, word in enumerate(words):
        flag = word.partition("=")[0]
        value = flag_value(words[index : index + 2], flag) if flag in _TAKE_A_VALUE else None
        if cause := _flag_problem(lane, flag, value):
            yield (*key, index), cause
    given = flag_value(words, "--output-format")
    is_declared = "output_format" in lane.model_fields_set and not _decides_format(lane)
    if key == ("args",) and is_declared and given not in (None, lane.output_format):
        yield (
            ("output_format",),
            f"is {lane.output_format}, but `args` asks for {given}; take one of them out",
        )


def _flag_problem(lane: Lane, flag: str, value: str | None) -> str | None:
    fixed = SURFACES[lane.surface].own_flags
    if flag in fixed and (not value or value != fixed[flag]):
        return f"`surface: {lane.surface}` decides `{flag}` itself; take it out, or set `surface: print`"
    if flag in _TAKE_A_VALUE and not value:
        return f"`{flag}` needs a value after it"
    if value and flag in _CHOICES and value not in _CHOICES[flag]:
        return f"`{flag}` cannot be `{value:.80}`; {suggest(value, _CHOICES[flag])}"
    if flag in _RESUMING and not lane.setup:
        return f"`{flag}` finds no session, since each trial starts a new one; take it out"
    if flag == "--" and lane.surface not in ("command", "terminal"):
        return "`--` would make a prompt of the flags that follow it; take it out, and use `prompt`"
    return None


def _pins(lane: Lane) -> Iterator[Problem]:
    for pin in lane.expect:
        boundary, at, _ = pin.partition("@")
        if at and boundary in BOUNDARIES and BOUNDARIES[boundary].scope is Scope.LANE:
            yield (
                ("expect", pin),
                f"`{boundary}` is observed for the lane, not for a worker; write `{boundary}`",
            )


def unprobed_keys(lane: Lane) -> Iterator[str]:
    """One sentence for each key or flag that is right for production, but that a trial cannot follow."""
    if lane.command and isinstance(lane.consumer, ConsumerCommand):
        yield "`consumer.command` is not run: on `surface: command`, the command's own exit status is judged."
    for name in (name for name, operation in lane.permissions.allowed.items() if operation.secret):
        yield f"The `secret` of the allowed operation {name}: only a refusal is checked for it."
    asked = lane.approval.operations if lane.approval else {}
    for name in (name for name in ("granted", "deferred") if name in asked and asked[name].secret):
        yield f"The `secret` of `approval.operations.{name}`: only a refusal is checked for it."
    if lane.sdk.version and lane.surface != "sdk" and lane.version != "bundled":
        yield f"`sdk.version`: `surface: {lane.surface}` drives no such SDK; it only defines `bundled`."
    if {"-c", "--continue"} & {*lane.args, *lane.upgrade.args}:
        yield "The conversation that `--continue` would bring: a trial has no earlier session."
    fixed = dict.fromkeys(_FIXED_VARIABLES, "1")
    if SURFACES[lane.surface].is_editor:
        fixed["CLAUDE_CODE_ENTRYPOINT"] = SURFACES[lane.surface].entrypoint
    for name, value in fixed.items():
        if {lane.env.get(name, value), lane.upgrade.env.get(name, value)} != {value}:
            yield f"The lane's value of {name}: every trial sets it to {value}."
