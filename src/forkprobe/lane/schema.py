"""What a lane file may say. The published JSON Schema is drawn from these models."""

import json
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from forkprobe.errors import suggest
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.job.facts import JobFacts
from forkprobe.lane.surfaces import STOP_CONTROLS, SURFACES, SurfaceName
from forkprobe.lane.values import (
    BoundaryId,
    CommandLine,
    Day,
    Environment,
    KeyProblem,
    MayBeUnknown,
    Pins,
    Scalar,
    Text,
    TypeNames,
    Words,
    observable,
)

PermissionMode = Literal["default", "manual", "plan", "dontAsk", "acceptEdits", "auto", "bypassPermissions"]
OutputFormat = Literal["stream-json", "json", "text"]
Situation = Literal["granted", "declined", "unanswered", "deferred"]

DEFAULT_DEPTH = 2
"""How deep a lane that gives no `max_depth` is probed."""


class Section(BaseModel):
    """A mapping in a lane file. It refuses a key that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


class Operation(Section):
    """A tool call to attempt. `{id}` is unique for each attempt; `{workspace}` is the project's copy."""

    tool: Text
    input: dict[str, JsonValue] = {}
    creates: Text | None = None
    """A file that exists once the call has run."""
    secret: Text | None = None
    """Text that a refusal must not repeat."""
    when: Words = []
    """For a denied operation: shell commands that bring about the state in which a guard refuses it."""

    @model_validator(mode="after")
    def _creates_is_unique(self) -> Self:
        if self.creates and "{id}" not in self.creates:
            raise KeyProblem(("creates",), "needs `{id}` in it, to tell one worker's file from another's")
        return self


class Permissions(Section):
    """Operations that every worker attempts, by name."""

    allowed: dict[str, Operation] = {}
    denied: dict[str, Operation] = {}


class Delegation(Section):
    """What the lane lets the model delegate."""

    forks: Annotated[Literal["accept", "forbid"] | None, MayBeUnknown] = None
    types: TypeNames = []
    """The types that the lane relies on. Each must resolve."""
    max_depth: Annotated[Annotated[int, Field(ge=0, le=8)] | None, MayBeUnknown] = None


class Launch(Section):
    """What makes a launch acceptable to the lane's hooks and approver."""

    prompt: Text | None = None
    """Text that is put before the worker's task, such as a ticket number."""
    input: dict[str, JsonValue] = {}
    """Further parameters of the Agent call, such as `model` or `description`."""
    granted: bool = False
    """Whether a reviewer may grant the launch. forkprobe then grants it in their place."""

    @model_validator(mode="after")
    def _keeps_the_task(self) -> Self:
        for key, instead in (("prompt", "use `prompt` beside `input`"), ("subagent_type", "it is the key")):
            if key in self.input:
                raise KeyProblem(("input", key), f"cannot be set here: {instead}")
        return self


class Approval(Section):
    """Who answers when a call needs approval."""

    destination: Annotated[Literal["none", "callback", "prompt-tool", "person"] | None, MayBeUnknown] = None
    owner: Annotated[Text | None, MayBeUnknown] = None
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30
    """Seconds within which a request must be settled."""
    operations: dict[Situation, Operation] = {}
    """Calls that the lane's approver is known to answer in each way."""


class ConsumerCommand(Section):
    """A program that gets the run's output on standard input, and accepts it by exiting 0."""

    command: Annotated[CommandLine, Field(min_length=1)]


class Rollback(Section):
    """Who returns the lane to its baseline."""

    owner: Annotated[Text | None, MayBeUnknown] = None


class Upgrade(Section):
    """What is added for the candidate alone."""

    args: CommandLine = []
    env: Environment = {}


class Sdk(Section):
    """The application that hosts the Python SDK."""

    version: Annotated[str, Field(pattern=r"^\d+(\.\d+)+\w*$")] | None = None
    """The claude-agent-sdk release to use. Default: the one installed with forkprobe."""
    options: Annotated[str, Field(pattern=r"^.+\.py:\w+$")] | None = None
    """`file.py:function`, which returns the application's ClaudeAgentOptions."""
    python: Text | None = None
    """The interpreter that has the application's dependencies. Default: forkprobe's own."""
    read: Literal["drain", "first-result"] = "drain"
    """How far the application reads."""
    prompt: Literal["stream", "string"] = "stream"
    """`string` if the application calls `query()` with a string; `stream` if its input stays open."""


class StopGate(Section):
    """How to make the lane's SubagentStop gate fail."""

    files: dict[Text, Scalar] = {}
    """Files to write into the project's copy, with their contents."""
    env: Environment = {}
    message: Text | None = None
    """Text that the failing gate is meant to tell the child."""


class Waiver(Section):
    """Lets one observed failure through, until it expires."""

    boundary: BoundaryId
    observed: JsonValue
    worker: Text | None = None
    case: Text | None = None
    reason: Text
    owner: Text
    expires: Day
    """The last day on which it holds."""

    @field_validator("observed")
    @classmethod
    def _can_be_observed(cls, observed: JsonValue, info: ValidationInfo) -> JsonValue:
        return observable(info.data.get("boundary", ""), observed)


class Documentation(Section):
    """What the vendor says, to hold against what is observed."""

    release_note: Text | None = None
    source: Text | None = None
    """Where the defaults were read."""
    read: Day
    defaults: Pins = {}
    """Documented values, by boundary."""


class Lane(Section):
    """One way a team runs Claude Code. Paths are relative to the lane file."""

    name: Annotated[Text, Field(max_length=200)] | None = None
    """Default: the file's stem."""
    owner: Annotated[Text | None, MayBeUnknown] = None
    job: Annotated[str, Field(pattern=r"^[^#\x00]+#[^/\x00]+(/[^\x00]+)?$")] | None = None
    """`PATH#JOB[/STEP]`: the workflow step whose flags, variables, settings and prompt are the lane's."""
    job_values: dict[Text, Scalar] = {}
    """What the step's `${{ }}` and shell variables stand for, where they decide its flags."""
    job_facts: SkipJsonSchema[JobFacts | None] = None
    """What was read from the job. A lane file cannot give it."""
    surface: SurfaceName = "print"
    version: Text
    """The baseline: a version, `bundled` or a path."""
    project: Text | None = None
    """The folder that is copied into each sandbox. Default: an empty one."""
    include: Words = []
    """Globs within the project. If given, nothing else is copied but its Claude Code configuration."""
    exclude: Words = []
    """Globs within the project that are not copied. Configuration, and what it runs, is copied anyway."""
    keep_ignored: Words = []
    """Globs of git-ignored configuration that production has. A headless lane leaves the rest out."""
    watch: Words = []
    """Globs of further files that the fingerprint covers."""
    sign_prose: bool = True
    """False if a change to the prose of CLAUDE.md, or of an agent's body, needs no new sign-off."""
    prepare: Words = []
    """Shell commands that `forkprobe prepare` runs once, with the network. Trials get what they download."""
    setup: Words = []
    """Shell commands that run in the sandbox before the build."""
    user_config: Text | None = None
    """A folder that stands in for ~/.claude."""
    managed_config: Text | None = None
    """A folder that stands in for /etc/claude-code."""
    trusted: bool = False
    permission_mode: PermissionMode | None = None
    prompt: Text | None = None
    """The lane's own prompt or slash command, for `config.invocation`."""
    final_text: Text | None = None
    """Main's last message, for a script that waits for a word or parses an answer."""
    args: CommandLine = []
    env: Environment = {}
    output_format: OutputFormat = "stream-json"
    upgrade: Upgrade = Upgrade.model_construct()
    sdk: Sdk = Sdk.model_construct()
    command: CommandLine = []
    """For `surface: command`, the team's own entry point."""

    context: Annotated[Words | None, MayBeUnknown] = None
    """Classes of data in the parent conversation."""
    delegation: Annotated[Delegation | None, MayBeUnknown] = None
    launches: dict[Text, Launch] = {}
    """By agent type, or `*` for every type that has no entry of its own."""
    permissions: Permissions = Permissions.model_construct()
    approval: Annotated[Approval | None, MayBeUnknown] = None
    consumer: Annotated[
        Literal["exit-code", "permission-denials", "audit", "person"] | ConsumerCommand | None, MayBeUnknown
    ] = None
    stop: Words = []
    """The lane's stop controls. Default: the surface's own."""
    stop_gate: StopGate | None = None
    logging_hooks: Words = []
    """Hooks that never refuse a call or block a worker, each by a part of its command."""
    mcp_stand_ins: dict[Text, Words] = {}
    """The tools of each MCP server that cannot start in a trial. forkprobe serves them in its place."""
    rollback: Annotated[Rollback | None, MayBeUnknown] = None

    expect: Pins = {}
    """Pinned values, by `boundary` or `boundary@worker`."""
    waivers: list[Waiver] = []
    documentation: Documentation | None = None

    @model_validator(mode="after")
    def _fits_its_surface(self) -> Self:
        controls = STOP_CONTROLS[self.surface]
        for index, control in enumerate(self.stop):
            if control not in controls:
                listed = ", ".join(controls)
                message = (
                    f"`{self.surface}` has no control `{control}`; {suggest(control, controls)} ({listed})"
                )
                raise KeyProblem(("stop", index), message)
        if self.surface == "command" and not (self.command or self.job):
            raise KeyProblem(("surface",), "`command` needs a `command` key that names the entry point")
        if self.command and self.surface != "command":
            raise KeyProblem(("command",), "needs `surface: command`")
        if self.job_values and not self.job:
            raise KeyProblem(("job_values",), "needs `job`")
        if self.sdk.options and self.surface != "sdk":
            raise KeyProblem(("sdk", "options"), "needs `surface: sdk`")
        for agent_type, launch in self.launches.items():
            if launch.granted and self.approval_destination == "none":
                raise KeyProblem(("launches", agent_type, "granted"), "the lane has no approver to grant it")
        return self

    @property
    def is_headless(self) -> bool:
        """Whether the lane runs with nobody at it."""
        return not SURFACES[self.surface].has_person

    @property
    def ends_at_first_result(self) -> bool:
        """Whether the surface cuts the run at main's first result, whatever workers are still running."""
        return SURFACES[self.surface].ends_at_first_result

    @property
    def stop_controls(self) -> list[str]:
        """The controls that the lane is stopped with."""
        # `query()` has no client to interrupt.
        is_query = self.surface == "sdk" and self.sdk.prompt == "string"
        return list(dict.fromkeys(self.stop)) or [
            "disconnect" if is_query else STOP_CONTROLS[self.surface][0]
        ]

    @property
    def declared_types(self) -> list[str]:
        """The agent types that the lane relies on."""
        return (self.delegation and self.delegation.types) or []

    @property
    def max_depth(self) -> int | None:
        """How many levels of subagents may start, if the lane says."""
        return self.delegation.max_depth if self.delegation else None

    @property
    def forbids_forks(self) -> bool:
        """Whether the lane says `forks: forbid`."""
        return bool(self.delegation and self.delegation.forks == "forbid")

    def lacks(self, key: str) -> bool:
        """Whether an inventory key, such as `delegation.forks`, is unanswered."""
        section, _, name = key.partition(".")
        return getattr(getattr(self, section), name, None) is None

    def operation_names(self, kind: str) -> list[str]:
        """The names of the `allowed` or the `denied` operations."""
        return list(getattr(self.permissions, kind))

    @property
    def probed_depth(self) -> int:
        """The deepest level that is probed. Depth 1 is, even where the lane forbids it."""
        return DEFAULT_DEPTH if self.max_depth is None else max(self.max_depth, 1)

    @property
    def approval_destination(self) -> str | None:
        """Who is asked about a call, if the lane says."""
        return self.approval.destination if self.approval else None

    @property
    def shell_steps(self) -> list[str]:
        """The shell commands of `prepare`, of `setup` and of each operation's `when`."""
        states = (command for operation in self.permissions.denied.values() for command in operation.when)
        return [*self.prepare, *self.setup, *states]

    def launch_of(self, agent_type: str) -> Launch:
        """What the lane says about launches of this type."""
        return self.launches.get(agent_type) or self.launches.get("*") or Launch()

    def upgraded(self) -> "Lane":
        """The lane as the candidate runs it."""
        merged = {"args": self.args + self.upgrade.args, "env": self.env | self.upgrade.env}
        return self.model_copy(update={**merged, "upgrade": Upgrade()}).with_format_of_args()

    def with_format_of_args(self) -> "Lane":
        """The lane with `output_format` set to the last `--output-format` in `args`, if that has one."""
        given = flag_value(self.args, "--output-format")
        return self.model_copy(update={"output_format": given}) if given in get_args(OutputFormat) else self


def json_schema() -> dict[str, Any]:
    """The JSON Schema that editors check lane files with."""
    schema = Lane.model_json_schema()
    answers = {
        "Lane": ("delegation", "approval", "consumer", "rollback"),
        "Delegation": ("forks", "max_depth"),
        "Approval": ("destination",),
    }
    for model, keys in answers.items():
        for key in keys:
            schema["$defs"].get(model, schema)["properties"][key]["anyOf"].append({"const": "unknown"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
