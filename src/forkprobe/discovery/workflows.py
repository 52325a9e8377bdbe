"""Entry points in GitHub workflows and composite actions: `run` steps and claude-code-action steps."""

from collections.abc import Iterator
from dataclasses import replace

from forkprobe.discovery.action_builds import build_of_action
from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.repository import Repository
from forkprobe.errors import InputError
from forkprobe.lane.job.expressions import default_of
from forkprobe.lane.job.gate import why_ungated
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.step import read_step
from forkprobe.lane.job.words import EXPRESSION
from forkprobe.lane.job.workflow import Step, jobs_in


def workflow_entries(repository: Repository) -> Iterator[EntryPoint]:
    """One entry for each step that starts Claude Code."""
    for path, text in repository.texts.items():
        is_workflow = path.parent == repository.root / ".github" / "workflows"
        if path.suffix not in (".yml", ".yaml") or not (is_workflow or path.stem == "action"):
            continue
        try:
            found = {job.name: [s for s in job.steps if s.starts_claude] for job in jobs_in(path, text)}
        except InputError:
            repository.skipped[path] = "not valid YAML"
            continue
        name = path.stem if is_workflow else path.parent.name
        several = sum(map(bool, found.values())) > 1
        for key, steps in found.items():
            for step in steps:
                entry = EntryPoint(f"{name}-{key}" if several else name, path, step.node.start_mark.line + 1)
                yield _entry(
                    repository, replace(entry, job=f"{key}/{step.label}" if steps[1:] else key), step
                )


def _entry(repository: Repository, entry: EntryPoint, step: Step) -> EntryPoint:
    launch = _launch(repository, step, {})
    defaults = {name: default_of(name, step.job) for name in launch.needs}
    if known := {name: value for name, value in defaults.items() if value}:
        launch = _launch(repository, step, known)
        entry.notes.append(
            "`job_values` has the workflow's defaults. Each other value needs a lane of its own."
        )
    entry.job_values = {name: value for name, value in known.items() if name in launch.values.used}
    entry.job_values |= dict.fromkeys(launch.needs)
    entry.surface, entry.folder, entry.args = launch.surface, launch.folder, launch.args
    entry.version = launch.version
    if step.is_action and not entry.version:
        entry.version = build_of_action(repository.read(entry.source), step)
    entry.approver = "prompt-tool" if "--permission-prompt-tool" in launch.args else "none"
    if launch.surface == "command":
        entry.consumer = "exit-code"
        entry.notes.append(
            "The step puts its `claude` command together as it runs, so each trial runs its script."
        )
    elif why_ungated(step, "audit", known) is None:
        entry.consumer = "audit"
    entry.notes += _notes(launch)
    return entry


def _launch(repository: Repository, step: Step, given: dict[str, str]) -> Launch:
    """The step's launch, or else its whole script, if only running that can show the launch."""
    try:
        launch = read_step(step, given, root=repository.root)
        if step.is_action or not launch.gaps or EXPRESSION.search(step.get("run")):
            return launch
    except InputError:
        pass
    return read_step(step, given, as_command=True, root=repository.root)


def _notes(launch: Launch) -> Iterator[str]:
    yield from (f"The lane is held, since {gap}." for gap in launch.gaps)
    if launch.folder is None:
        yield "The step does not run in a folder of this repository. Set `project` to a copy of its folder."
    if launch.needs_setup:
        yield "The job changes Claude Code's configuration before this step. Have `setup` do the same."
    for plugin in launch.plugins:
        yield (
            f"The step installs the plugin {plugin}, which a trial cannot download. Give a copy as "
            f"`args: [--plugin-dir, PATH/{plugin.partition('@')[0]}]`."
        )
