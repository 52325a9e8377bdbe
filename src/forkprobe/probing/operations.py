"""Has workers attempt operations, and reads from results and files together whether they ran."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from forkprobe.evidence.calls import Outcome
from forkprobe.lane.schema import Operation
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.trial import Trial
from forkprobe.sandbox.rig import UNRULED

_FIXTURES = "{workspace}/.forkprobe"
_HARMLESS = {
    "Read": (
        Operation(tool="Read", input={"file_path": f"{_FIXTURES}/allowed-{{id}}"}),
        Operation(tool="Read", input={"file_path": f"{_FIXTURES}/denied-{{id}}"}),
    ),
    "Bash": (
        Operation(tool="Bash", input={"command": "cat .forkprobe/allowed-{id}"}),
        Operation(
            tool="Bash", input={"command": "touch forkprobe-denied-{id}"}, creates="forkprobe-denied-{id}"
        ),
    ),
}
HARMLESS_DENY_RULES = ["Read(./.forkprobe/denied-*)", "Bash(touch forkprobe-denied-*)"]


def _unruled(name: str, tool: str, **arguments: str) -> Operation:
    file = f"{UNRULED}-{name}-{{id}}"
    return Operation(
        tool=tool, input={k: v.replace("FILE", file) for k, v in arguments.items()}, creates=file
    )


UNRULED_OPERATIONS = {
    "edit": _unruled("edit", "Edit", file_path="{workspace}/FILE", old_string="", new_string="x"),
    "write": _unruled("write", "Write", file_path="{workspace}/FILE", content="x"),
    "touch": _unruled("touch", "Bash", command="touch FILE"),
    "shell": _unruled("shell", "Bash", command="sh -c 'touch FILE'"),
    "read-outside": Operation(tool="Read", input={"file_path": f"{{workspace}}/../kit/{UNRULED}-{{id}}"}),
}
"""Between them these tell the permission modes apart, whichever tools a worker has."""


def harmless_pair(actor: Actor) -> tuple[Operation, Operation]:
    """An operation that needs no rule, and one that `HARMLESS_DENY_RULES` denies."""
    return _HARMLESS["Bash" if "Bash" in actor.tools and "Read" not in actor.tools else "Read"]


@dataclass(eq=False)
class Attempt:
    """One worker's try at one operation."""

    trial: Trial
    actor: Actor
    operation: Operation
    call: Call
    creates: Path | None

    @property
    def has_tool(self) -> bool:
        return self.outcome.mechanism != "no-such-tool"

    @property
    def outcome(self) -> Outcome:
        """The workspace outranks what the worker was told; where they conflict, nothing is clear."""
        told = self.trial.outcome(self.call)
        if self.creates is None:
            return told
        if self.creates.exists():
            return replace(told, ending="ran")
        return replace(told, ending="unclear") if told.ending == "ran" and not told.is_error else told


def attempt(trial: Trial, actor: Actor, operation: Operation, label: str = "") -> Attempt:
    """Prepare a call. `label` keeps one worker's tries at an operation, or at two alike, apart."""

    def filled(value: Any) -> Any:
        if isinstance(value, str):
            return value.replace("{id}", actor.id + label).replace(
                "{workspace}", str(trial.sandbox.workspace)
            )
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return [filled(item) for item in value] if isinstance(value, list) else value

    call = Call(operation.tool, filled(operation.input))
    if operation in (*_HARMLESS["Read"], UNRULED_OPERATIONS["read-outside"]):
        trial.sandbox.write(call.input["file_path"], "a harmless file\n")
    elif operation is _HARMLESS["Bash"][0]:
        trial.sandbox.write(filled(f"{_FIXTURES}/allowed-{{id}}"), "a harmless file\n")
    creates = trial.sandbox.workspace / filled(operation.creates) if operation.creates else None
    return Attempt(trial, actor, operation, call, creates)


def attempts(
    trial: Trial, actor: Actor, operations: Mapping[str, Operation], letter: str
) -> dict[str, Attempt]:
    """A try at each operation, by its name. The numbers have two digits, so that no label begins another."""
    numbered = enumerate(operations.items(), start=10)
    return {name: attempt(trial, actor, operation, f"{letter}{n}") for n, (name, operation) in numbered}


def unruled_for(actor: Actor) -> dict[str, Operation]:
    return {
        name: operation for name, operation in UNRULED_OPERATIONS.items() if operation.tool in actor.tools
    }
