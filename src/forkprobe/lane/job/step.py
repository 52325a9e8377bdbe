"""Reads one step, with what the job's earlier steps do to its surroundings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from forkprobe import shell
from forkprobe.lane.job.action_step import read_action_step
from forkprobe.lane.job.checkout_step import own_checkout, read_checkout
from forkprobe.lane.job.expressions import Values
from forkprobe.lane.job.facts import NO_CHECKOUT
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.pins import pinned_build
from forkprobe.lane.job.run_step import launches_in, read_run_step, read_whole_step
from forkprobe.lane.job.variables import Shell, step_variables
from forkprobe.lane.job.words import Word, masked, restored
from forkprobe.lane.job.workflow import Step, text_at
from forkprobe.shell import Command

_CONFIGURATION = re.compile(
    r"(^|/)(\.claude(/?$|/(\*|settings|agents|hooks|commands|skills))|\.mcp\.json$|claude-code/managed)"
)
_CONFIGURES = re.compile(r"(\S*/)?claude (mcp add|plugins? (install|enable|disable)|config (set|add))")
_CHANGERS = ("rm", "mv", "tee", "sed")
_COPIERS = ("cp", "ln", "rsync", "install")


def read_step(
    step: Step, given: Mapping[str, str], *, as_command: bool = False, root: Path | None = None
) -> Launch:
    """What a step gives Claude Code. `given` is the lane's `job_values`, and `root` the checkout."""
    values = Values(given)
    root = step.job.root or root
    within = working_folder(step, values)
    values.workspace = os.path.relpath(".", within or ".")
    launch = Launch(values, root / within if root and within and (root / within).is_dir() else None)
    if within is None or (root and not launch.folder):
        launch.not_probed.append(
            "That `project` is the folder in which the step runs: only a run decides that."
        )
    checkout = own_checkout(step)
    if within and not (checkout and checkout.get("with", "path")):
        launch.workspace = values.workspace
    env = step_variables(step, values)
    before = [c for earlier in step.earlier for c in shell.parse(masked(earlier.get("run"))).commands]
    if not step.is_action or step.get("with", "path_to_claude_code_executable"):
        launch.version = _installed(step, values, env)
    if step.is_action:
        read_action_step(launch, step, env)
    elif as_command:
        read_whole_step(launch, Shell(step, values, env), env)
    else:
        script = Shell(step, values, env, launch.folder)
        read_run_step(launch, script)
        own = script.statements.before(launches_in(script)[0])
        before += own
        _follow_cd(launch, script, own)
    for command in before:
        if change := _change_by(command):
            launch.needs_setup.append(restored(Word(change)).text)
            launch.left_out += [*command.texts, *(redirect.target.text for redirect in command.redirects)]
    _note_surroundings(launch, step)
    read_checkout(launch, step, root)
    return launch


def working_folder(step: Step, values: Values) -> str | None:
    """Where a step starts, from the top of the repository. None if the workflow does not show it."""
    folder = values.fill("" if step.is_action else step.run_option("working-directory"), {})
    own = own_checkout(step)
    top = values.fill(own.get("with", "path") if own else "", {})
    if not (folder.literal and top.literal) or folder.text.startswith("/"):
        return None
    within = os.path.relpath(folder.text or ".", top.text or ".")
    return None if within.startswith("..") else within


def _installed(step: Step, values: Values, env: dict[str, Word]) -> str | None:
    """The release that the job last installs before the launch."""
    for earlier in reversed([*step.earlier, step]):
        script = values.fill(earlier.get("run"), env).text
        for name, word in env.items():
            script = re.sub(rf"\$\{{?{re.escape(name)}\b\}}?", word.text.replace("\\", ""), script)
        if version := pinned_build(script):
            return version
    return None


def _follow_cd(launch: Launch, script: Shell, commands: list[Command]) -> None:
    for command in (command for command in commands if command.texts[:1] in (["cd"], ["pushd"])):
        target = script.value(command, command.words[-1])
        is_sure = script.statements.always_runs(command) and target.literal and launch.is_file(target.text)
        if is_sure and launch.folder and (root := script.step.job.root):
            is_sure = (launch.folder / target.text).resolve().is_relative_to(root)
        launch.folder = (launch.folder / target.text).resolve() if launch.folder and is_sure else None
        if not is_sure:
            launch.leave_out("That `project` is the folder which the step changes to.", target.text)


def _change_by(command: Command) -> str | None:
    """The command in short, if it changes Claude Code's configuration. The rest of it may be secret."""
    texts = [text for text in command.texts if text != "sudo"]
    changed = [r.target.text for r in command.redirects if r.names_file and ">" in r.operator]
    if texts and (texts[0] != "sed" or any(text.startswith("-i") for text in texts)):
        changed += texts[1:] if texts[0] in _CHANGERS else texts[-1:] if texts[0] in _COPIERS else []
    if path := next(filter(_CONFIGURATION.search, changed), None):
        return " ".join([*texts[:1], "...", path])
    return " ".join(texts[:3]) if _CONFIGURES.match(" ".join(texts)) else None


def _note_surroundings(launch: Launch, step: Step) -> None:
    texts = [earlier.get(key) for earlier in step.earlier for key in ("uses", "run")]
    if step.job.is_composite:
        launch.not_probed.append("The job that calls this composite action: its variables and other steps.")
    elif not re.search("checkout|clone", " ".join([*texts, step.get("run")])):
        launch.leave_out(
            "That the job has `project` and its configuration: no step checks it out.", "no checkout"
        )
        launch.sparse = [*NO_CHECKOUT]
    for scope in (step.job.workflow, step.job.node, step.node):
        launch.need("the step's variables", launch.values.fill(text_at(scope, "env"), {}))
