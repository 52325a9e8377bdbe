"""A workflow's jobs and steps, and the step that a lane's `job` names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from forkprobe import shell
from forkprobe.errors import InputError, suggest
from forkprobe.lane.job.commands import is_stored_launch, program_index, quotes_a_launch
from forkprobe.lane.job.words import masked

Node = yaml.Node | None

_ACTION = re.compile(r"anthropics/claude-code-(?:base-)?action[@/]", re.IGNORECASE)
_COMPOSITE = "runs"
"""Stands for the job's name in a composite action, which has none."""


def mapping(node: Node) -> dict[str, Node]:
    """The entries of a node. Empty if it is no mapping."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {text_at(key): value for key, value in pairs}


def node_at(node: Node, *keys: str) -> Node:
    """The node under these keys, if there is one."""
    for key in keys:
        node = mapping(node).get(key)
    return node


def text_at(node: Node, *keys: str) -> str:
    """The text under these keys, as it was typed. Empty if there is none."""
    node = node_at(node, *keys)
    return str(node.value) if isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null") else ""


@dataclass(frozen=True)
class Job:
    """One job of a workflow, or the steps of a composite action."""

    path: Path
    workflow: Node
    name: str
    node: Node

    @cached_property
    def steps(self) -> list["Step"]:
        """Its steps, in order."""
        steps = node_at(self.node, "steps")
        nodes = steps.value if isinstance(steps, yaml.SequenceNode) else []
        return [Step(self, number, node) for number, node in enumerate(nodes, 1)]

    @property
    def is_composite(self) -> bool:
        """Whether these are the steps of a composite action, which another job runs."""
        return node_at(self.workflow, "jobs") is None

    @property
    def root(self) -> Path | None:
        """The top of the repository, if the file's place shows it."""
        return next((folder.parent for folder in self.path.parents if folder.name == ".github"), None)


@dataclass(frozen=True)
class Step:
    """One step of a job."""

    job: Job
    number: int
    """Counted from 1."""
    node: yaml.Node

    def get(self, *keys: str) -> str:
        """The text under these keys of the step."""
        return text_at(self.node, *keys)

    def run_option(self, key: str) -> str:
        """Its `shell` or `working-directory`, or else the default of its job or workflow."""
        defaults = (text_at(scope, "defaults", "run", key) for scope in (self.job.node, self.job.workflow))
        return next(filter(None, (self.get(key), *defaults)), "")

    @property
    def earlier(self) -> list["Step"]:
        """The steps before it."""
        return self.job.steps[: self.number - 1]

    @property
    def later(self) -> list["Step"]:
        """The steps after it."""
        return self.job.steps[self.number :]

    @property
    def is_action(self) -> bool:
        """Whether it uses claude-code-action or its base action."""
        return bool(_ACTION.match(self.get("uses").strip()))

    @cached_property
    def starts_claude(self) -> bool:
        """Whether it starts a session, as far as its own text shows."""
        script = self.get("run")
        commands = shell.parse(masked(script)).commands if "claude" in script.lower() else []
        return self.is_action or any(
            program_index(command) is not None
            or quotes_a_launch(command)
            or any(map(is_stored_launch, command.arrays))
            for command in commands
        )

    @property
    def label(self) -> str:
        """What tells it from the job's other steps: its id, its name or its number."""
        names = (self.get("id"), self.get("name"))
        return next((name for name in names if name and _named(self.job, name) == [self]), str(self.number))

    def __str__(self) -> str:
        return f"step {self.number}" if self.label == str(self.number) else f"step `{self.label}`"


def jobs_in(path: Path, text: str) -> Iterator[Job]:
    """The jobs of a workflow file. Raises `InputError` if it is not YAML."""
    try:
        workflow = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path}{f':{mark.line + 1}' if mark else ''} is not valid YAML") from None
    jobs = mapping(node_at(workflow, "jobs")) or {_COMPOSITE: node_at(workflow, _COMPOSITE)}
    return (Job(path, workflow, name, node) for name, node in jobs.items() if node)


def find_step(reference: str, folder: Path) -> Step:
    """The step that `PATH#JOB[/STEP]` names. The path is relative to `folder`."""
    file, _, rest = reference.partition("#")
    name, _, wanted = rest.partition("/")
    path = (folder / file.strip()).resolve()
    try:
        jobs = {job.name: job for job in jobs_in(path, path.read_text("utf-8-sig", "replace"))}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the workflow's path from the lane file") from None
    if not jobs:
        raise InputError(f"{file} has no `jobs`; name a GitHub workflow")
    if (job := jobs.get(name)) is None:
        raise InputError(f"{file} has no job `{name}`; {suggest(name, jobs)} (it has: {', '.join(jobs)})")
    if called := text_at(job.node, "uses"):
        raise InputError(f"the job `{name}` only calls {called}; name the job in that workflow")
    starting = [step for step in job.steps if step.starts_claude]
    if not starting:
        raise InputError(
            f"no step of `{name}` runs `claude` or claude-code-action; "
            "if a script of yours starts it, take `job` out and use `surface: command`"
        )
    found = [step for step in starting if not wanted or step in _named(job, wanted)]
    if len(found) != 1:
        cause = f"no step `{wanted}` of `{name}` starts" if not found else f"several steps of `{name}` start"
        choices = " or ".join(f"`#{name}/{step.label}`" for step in starting)
        raise InputError(f"{cause} Claude Code; end this with {choices}")
    return found[0]


def _named(job: Job, name: str) -> list[Step]:
    by_id = [step for step in job.steps if step.get("id") == name]
    return by_id or [step for step in job.steps if name in (step.get("name"), str(step.number))]
