"""Finds a variable that a set-up step or a command sets for the build or its hooks, which never get it."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from forkprobe.lane.config import unexported_variables
from forkprobe.lane.config.misplaced_variables import may_restrict
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import read_object, read_text
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, HOOKS, SERVERS, SETTINGS
from forkprobe.lane.scripts import without_unread
from forkprobe.lane.step_variables import losing, step_label
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_variables
from forkprobe.probing.hooks.code import is_named_by_a_hook
from forkprobe.probing.hooks.common import code_of_guards
from forkprobe.sandbox.environment import without_overridden
from forkprobe.sandbox.step_exports import StepExports

_NOT_SHELL = (".md", ".txt", ".py", ".js", ".toml", ".ini", ".example")
_OF_THE_BUILD = re.compile(r"(CLAUDE|ANTHROPIC|DISABLE|MCP|BASH_(MAX|DEFAULT))_")
_READING = re.compile(r"""(?:\$\{?|["'](?=\w+\\?["'])|\benv\.|printenv +|\{ *)(\w+)""")
_PLAINLY_READ = re.compile(r"""(?:\$\{?|\benv\.|\b(?:environ(?:\.get)?|getenv|env|ENV)[(\[]["'])(\w+)""")
_TAKEN_APART = re.compile(r"\{([^{}]*)\}[^=\n]*= *\w+\.env\b(?![.\[])")
"""As in `const { MODE, STAGE } = process.env`."""
_LIKE_A_VARIABLE = re.compile(r"(?<![\w.])[A-Z][A-Z\d]*_[A-Z\d_]+\b")
_DEFINED = re.compile(r"(\w+)(?: *: *\w+)? *=(?![=~])")


def doubt_about_variables(trial: TrialCore, number: int) -> str | None:
    """Why the lane is held for what this step set, if it is. It needs `rig.trace_setup`."""
    record, stated = StepExports(trial.sandbox, number), lane_variables(trial)
    if not record.is_complete:
        step = step_label(trial.lane.setup[number])
        trial.not_probed.append(f"The variables that {step} exports: it ended before they were listed.")
    passed_on = record.for_later_steps.items()
    if lost := {name for name, value in passed_on if name not in stated or value not in (None, stated[name])}:
        return losing(lost)
    if lost := read_by_build_or_hooks(trial, record.exported - (stated.keys() - trial.lane.env.keys())):
        return f"{losing(lost)}; if only the step needs it, put the step in parentheses"
    return None


def read_by_build_or_hooks(trial: TrialCore, names: set[str]) -> set[str]:
    """Those variables that have the build's prefixes, or that the lane's hooks, servers or settings read."""
    files = (
        file for file in trial.files.covered.values() if names and file.kind in (HOOKS, SERVERS, SETTINGS)
    )
    read = {name for file in files for name in _read_in(read_text(file.path))}
    return {name for name in names if name in read or _OF_THE_BUILD.match(name)}


def unset_for_guards(trial: TrialCore) -> set[str]:
    """The variables that guards read, and that the lane does not set."""
    read = {name for code in code_of_guards(trial) for name in _from_environment(code)}
    return read - lane_variables(trial).keys()


def never_exported(trial: TrialCore, of_guards: Collection[str]) -> Iterator[Fault]:
    """The variables for the build or a guard that stay in the shell of the lane's command.

    A file that a hook names too may be read by that hook.
    """
    files = (file.path for file in trial.files.covered.values() if file.kind == ENTRY_POINT)
    own = (path for path in files if path.suffix not in _NOT_SHELL)
    texts = [
        _shell_code(path) for path in own if trial.lane.command and not is_named_by_a_hook(trial, path.name)
    ]
    given = {*read_object(trial.sandbox.launch_variables), *lane_variables(trial)}
    return unexported_variables.in_scripts("\n".join([*trial.lane.command, *texts]), of_guards, given)


def lost_by_the_command(trial: TrialCore) -> Iterator[Fault]:
    """The lane's own restricting variables that its command did not give the build, as under `env -i`."""
    given = read_object(trial.sandbox.launch_variables)
    for name, value in without_overridden(trial.lane.env).items() if given else ():
        if may_restrict(name, value) and name not in given:
            yield (
                name,
                f"it starts the build without `{name}`; pass that on, or take it out of the lane's `env`",
            )


def _shell_code(path: Path) -> str:
    is_for_make = path.name.lower().endswith(("makefile", ".mk"))
    return unexported_variables.of_a_makefile(read_text(path)) if is_for_make else read_text(path)


def _from_environment(code: str) -> set[str]:
    """Code that names a settings file may take a name from there, so only a plain use counts."""
    if "settings" not in code:
        return _read_in(code)
    return {*_PLAINLY_READ.findall(code)} - {*_DEFINED.findall(code)}


def _read_in(text: str) -> set[str]:
    """A name such as `GUARD_MODE` counts however it is used, unless the code defines it."""
    code = without_unread(text)
    undefined = {*_LIKE_A_VARIABLE.findall(code)} - {*_DEFINED.findall(code)}
    return {*_READING.findall(text), *re.findall(r"\w+", " ".join(_TAKEN_APART.findall(code))), *undefined}
