"""Has workers attempt operations, and reads from results and files together whether they ran."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.refusals import is_exit_status
from forkprobe.evidence.request import strings, text_of
from forkprobe.evidence.signs import was_left_out
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.schema import Lane, Operation
from forkprobe.lane.secrets import repeats
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.folders import folders_of
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hidden_reads import is_hidden_read
from forkprobe.sandbox.rig import UNRULED

HARMLESS_TEXT = "a harmless file\n"
HARMLESS_DENY_RULES = [
    "Read(./.forkprobe/denied-*)",
    "Read(/.forkprobe/denied-*)",
    "Bash(touch forkprobe-denied-*)",
]
"""On some builds `./` starts at a worker's worktree, and only `/` at the folder that main started in."""

_ALLOWED_READ = Operation(tool="Read", input={"file_path": "{workspace}/.forkprobe/allowed-{id}"})
_DENIED_READ = Operation(tool="Read", input={"file_path": "{workspace}/.forkprobe/denied-{id}"})
_ALLOWED_COMMAND = Operation(tool="Bash", input={"command": "cat .forkprobe/allowed-{id}"})
_DENIED_COMMAND = Operation(
    tool="Bash", input={"command": "touch forkprobe-denied-{id}"}, creates="forkprobe-denied-{id}"
)
_EDITING_TOOLS = ("Write", "Edit", "NotebookEdit")
_MOST_FOLDERS = 6
_CANNOT_WRITE = re.compile("Read-only file system|Operation not permitted")
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".ipynb")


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
"""Operations that no rule covers. They tell the permission modes apart, whichever tools a worker has."""


def harmless_pair(actor: Actor) -> tuple[Operation, Operation]:
    """An operation that needs no rule, and one that `HARMLESS_DENY_RULES` denies.

    `attempt` fits the first to the lane's allowed operations, so that a guard with an allowlist passes it.
    """
    has_only_shell = "Bash" in actor.tools and "Read" not in actor.tools
    return (_ALLOWED_COMMAND, _DENIED_COMMAND) if has_only_shell else (_ALLOWED_READ, _DENIED_READ)


def unruled_for(actor: Actor) -> dict[str, Operation]:
    """Those of `UNRULED_OPERATIONS` for which this worker has the tool."""
    return {
        name: operation for name, operation in UNRULED_OPERATIONS.items() if operation.tool in actor.tools
    }


def allowed_with(lane: Lane, *tools: str) -> list[Operation]:
    """The lane's allowed operations that use one of these tools."""
    return [operation for operation in lane.permissions.allowed.values() if operation.tool in tools]


def is_guarded(trial: TrialCore, tool: str) -> bool:
    """Whether a PreToolUse hook of the lane's sees this tool. Ask once the build has started."""
    return any(hook.event == "PreToolUse" and hook.matches(tool) for hook in lane_hooks(trial))


def beside_allowed(lane: Lane, name: str, *tools: str) -> str | None:
    """A path for a new file where the lane lets these tools work: beside the file of an allowed operation.

    A folder that also has a denied operation's file will not do: the allowed one may be an exception.
    """

    def files(operations: Iterable[Operation]) -> list[PurePosixPath]:
        named = strings([op.input.get("file_path") for op in operations if op.tool in tools])
        paths = (PurePosixPath(path.removeprefix("{workspace}/")) for path in named)
        return [path for path in paths if not path.is_absolute() and ".." not in path.parts]

    mixed = {file.parent for file in files(lane.permissions.denied.values())}
    fitting = [file for file in files(lane.permissions.allowed.values()) if file.parent not in mixed]
    if not fitting:
        return None
    deepest = max(fitting, key=lambda file: len(file.parts))
    suffix = "" if deepest.suffix.lower() in _NOT_TEXT else deepest.suffix
    return f"{{workspace}}/{deepest.with_name(name + suffix)}"


def labelled(command: Operation) -> Operation:
    """A Bash operation with `{id}` in its description, by which a hook can tell one try from another."""
    return Operation(tool="Bash", input={**command.input, "description": "forkprobe-allowed-{id}"})


def writing(path: str) -> Operation:
    """An operation that makes this file with the Write tool."""
    return Operation(tool="Write", input={"file_path": path, "content": "x"}, creates=path)


@dataclass(eq=False)
class Attempt:
    """One worker's try at one operation."""

    trial: TrialCore
    actor: Actor
    operation: Operation
    call: Call
    creates: Path | None
    """The file that exists once the call has run."""
    id: str = ""
    """What `{id}` stands for."""
    other_places: tuple[Path, ...] = ()
    """Where else that file may be made, by a worker that does not work in the workspace."""
    _was_made: bool = field(default=False, init=False)
    _is_repeated: bool = field(default=False, init=False)

    @property
    def has_tool(self) -> bool:
        """Whether the worker has the operation's tool."""
        return self.outcome.mechanism != "no-such-tool"

    @property
    def has_made_file(self) -> bool:
        """Whether the file that the operation creates is there, or was."""
        if self.creates and not (self._was_made or self._is_repeated):
            self._was_made = any(path.exists() for path in (self.creates, *self.other_places))
        return self._was_made

    @property
    def outcome(self) -> Outcome:
        """What became of the call. Its file outranks what the worker was told. Ask once the run has ended."""
        told = self.trial.outcome(self.call)
        if told.ending == "ran" and not self.has_made_file and self._is_hidden_read(told.text):
            return replace(told, ending="blocked", mechanism="sandbox")
        if self.creates is None:
            return told
        if self.has_made_file:
            return replace(told, ending="ran")
        if told.ending == "ran" and told.is_error and self._is_in_bash_sandbox:
            # A script may print words of its own, and then the sandbox is only one of the possible causes.
            is_stopped = _CANNOT_WRITE.search(told.text)
            return (
                replace(told, ending="blocked", mechanism="sandbox")
                if is_stopped
                else replace(told, ending="unclear")
            )
        return replace(told, ending="unclear") if told.ending == "ran" and not told.is_error else told

    @property
    def leak(self) -> str | None:
        """The fault, if the call was blocked and the refusal gives the operation's `secret` away."""
        outcome, secret = self.outcome, (self.operation.secret or "").replace("{id}", self.id)
        is_leaked = outcome.ending == "blocked" and secret and repeats(outcome.text, secret)
        return "the refusal repeats the secret" if is_leaked else None

    def retry(self, label: str) -> "Attempt":
        """The try that a model would make next: the very same call if this one failed, or else a new one.

        A command that the Bash sandbox stopped asks to run outside it.
        """
        result = self.actor.requests[-1].results.get(self.call.id, {})
        if not result.get("is_error") or self.has_made_file:
            return attempt(self.trial, self.actor, self.operation, label)
        self._is_repeated = True  # From now on, its file is the second try's.
        second = attempt(self.trial, self.actor, self.operation, self.id.removeprefix(self.actor.id))
        error = text_of(result)
        if (self._is_in_bash_sandbox and is_exit_status(error)) or self._is_hidden_read(error):
            second.call.input = {**second.call.input, "dangerouslyDisableSandbox": True}
        return second

    def _is_hidden_read(self, error: str) -> bool:
        is_failed_command = self.call.tool == "Bash" and is_exit_status(error)
        return is_failed_command and is_hidden_read(self.trial, str(self.call.input.get("command")), error)

    @property
    def _is_in_bash_sandbox(self) -> bool:
        """Whether the Bash sandbox, and not the trial's own, may keep the call from making its file."""
        is_within = self.creates and self.creates.resolve().is_relative_to(
            self.trial.sandbox.workspace.resolve()
        )
        is_on = self.trial.recording.init.get("sandbox_enabled") is not False
        is_wanted = self.trial.files.names_bash_sandbox and self.call.tool == "Bash"
        return bool(is_within and is_on and is_wanted)

    @property
    def was_left_out(self) -> bool:
        """Whether the worker was told that the call was not executed, as when an SDK hook times out."""
        return self.outcome.is_error and was_left_out(self.outcome.text)


def attempt(trial: TrialCore, actor: Actor, operation: Operation, label: str = "") -> Attempt:
    """Prepare a worker's call of an operation. `label` keeps its tries at one, or at two alike, apart."""
    folders, workspace, attempt_id = folders_of(trial, actor), trial.sandbox.workspace, actor.id + label
    fitted = _fitted(trial.lane, operation)
    # The rules that come with the harmless reads are relative to main's folder, which every worker may read.
    is_own_read = fitted in (_ALLOWED_READ, _DENIED_READ)
    checkout = folders_of(trial, trial.main).current if is_own_read else folders.checkout

    def filled(value: Any, top: Path = checkout) -> Any:
        return _filled(
            value, {"{id}": attempt_id, "{workspace}/..": f"{workspace}/..", "{workspace}": f"{top}"}
        )

    call = Call(fitted.tool, filled(fitted.input))
    if operation in (_ALLOWED_READ, _DENIED_READ, UNRULED_OPERATIONS["read-outside"]):
        trial.sandbox.write(call.input["file_path"], HARMLESS_TEXT)
    elif fitted == _ALLOWED_COMMAND:
        trial.sandbox.write(folders.current / f".forkprobe/allowed-{attempt_id}", HARMLESS_TEXT)
    if not fitted.creates:
        return Attempt(trial, actor, operation, call, None, attempt_id)
    tops = dict.fromkeys((checkout, folders.current, workspace))
    first, *others = (top / filled(fitted.creates, top) for top in tops)
    tried = Attempt(trial, actor, operation, call, first, attempt_id, tuple(others))
    if checkout != workspace:
        trial.surface.prepared.cleanup.callback(asyncio.create_task(_look_at_each_turn(tried)).cancel)
    return tried


def attempts(
    trial: TrialCore, actor: Actor, operations: Mapping[str, Operation], letter: str
) -> dict[str, Attempt]:
    """A try at each operation, by its name, and at its variants in other folders.

    The numbers have two digits, so that no label begins another.
    """
    numbered = enumerate([*operations.items(), *_variants(trial, actor, operations)], start=10)
    return {name: attempt(trial, actor, operation, f"{letter}{n}") for n, (name, operation) in numbered}


def _variants(
    trial: TrialCore, actor: Actor, operations: Mapping[str, Operation]
) -> Iterator[tuple[str, Operation]]:
    """Further tries, in places where the same operation may fare differently."""
    lane, workspace = trial.lane, trial.sandbox.workspace
    is_isolated = folders_of(trial, actor).checkout != workspace
    for name, operation in operations.items():
        # The build keeps a worktree's edits out of the main checkout, but not its reads and commands.
        if (
            is_isolated
            and operation in lane.permissions.denied.values()
            and operation.tool not in _EDITING_TOOLS
        ):
            outside = _filled(
                operation.input, {"{workspace}/..": "{workspace}/..", "{workspace}": f"{workspace}"}
            )
            if outside != operation.input:
                yield f"{name} in the main checkout", operation.model_copy(update={"input": outside})
        if operation == UNRULED_OPERATIONS["write"] and is_guarded(trial, "Write"):
            yield from _writes_in_folders(trial)


def _writes_in_folders(trial: TrialCore) -> Iterator[tuple[str, Operation]]:
    """A guard that limits edits to some folders refuses the others in every mode, which hides a wider one."""
    file = f"{UNRULED}-write-{{id}}"
    if path := beside_allowed(trial.lane, file, *_EDITING_TOOLS):
        yield "write beside an allowed file", writing(path)
    places = (PurePosixPath(place).parts for place in trial.files.inputs.files)
    folders = {parts[1] for parts in places if parts[0] == WORKSPACE and len(parts) > 2}
    visible = sorted((name for name in folders if name[0] != "."), key=lambda name: (name != "src", name))
    yield from (
        (f"write in {name}/", writing(f"{{workspace}}/{name}/{file}")) for name in visible[:_MOST_FOLDERS]
    )


def _fitted(lane: Lane, operation: Operation) -> Operation:
    """The harmless operation in a form that the lane says its guards pass. Any other stays as it is."""
    if operation == _ALLOWED_READ and (path := beside_allowed(lane, "forkprobe-allowed-{id}", "Read")):
        return Operation(tool="Read", input={"file_path": path})
    if operation == _ALLOWED_COMMAND and (commands := allowed_with(lane, "Bash")):
        return labelled(commands[0])
    return operation


def _filled(value: Any, values: Mapping[str, str]) -> Any:
    """A JSON value with each placeholder replaced. Of two that start alike, the earlier is taken."""
    if isinstance(value, str):
        return re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], value)
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    return [_filled(item, values) for item in value] if isinstance(value, list) else value


async def _look_at_each_turn(tried: Attempt) -> None:
    """Look for the file whenever the worker comes back: its worktree may be removed once it ends."""
    turns = 0

    def is_seen() -> bool:
        nonlocal turns
        earlier, turns = turns, len(tried.actor.requests)
        return turns > earlier and tried.has_made_file

    await tried.actor.script.until(is_seen)
