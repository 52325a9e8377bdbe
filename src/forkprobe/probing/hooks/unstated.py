"""Finds what a guard decides by that production may have otherwise: a variable, a git setting, a branch."""

import re
from collections.abc import Collection

from forkprobe.boundaries.row import joined
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import Hook
from forkprobe.lane.deciding_code import deciding_statements, logging_statements
from forkprobe.lane.git_config import OF_EVERY_CLONE, keys_of
from forkprobe.lane.hook_data import path_words
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.node_packages import packages_in
from forkprobe.lane.selection import is_within, listed
from forkprobe.lane.surroundings import GIT_CONFIG, LISTS_REFERENCES, READS_A_COMMIT
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_variables
from forkprobe.probing.hooks.code import scripts_of

_NAME = r"(CI|GITLAB_CI|(?:GITHUB|RUNNER|CI)_[A-Z_]+)\b"
_READ = re.compile(
    rf"""(?<!\\)\$\{{?{_NAME}|printenv +{_NAME}|\benv\.{_NAME}|["']{_NAME}["'] +(?:not +)?in +\S*env"""
    rf"""|(?:environ|[gG]etenv|env|ENV)(?:\.get|\.fetch)?[(\[]\s*["']{_NAME}"""
)
_NO_SETTING = re.compile(
    r"GITHUB_(WORKSPACE|STEP_SUMMARY|OUTPUT|ENV|PATH|TOKEN)|RUNNER_(TEMP|TOOL_CACHE)|CI_PROJECT_DIR"
)
"""Places, which a lane cannot state, and a token, which the runner does not set by itself."""
_NOT_CODE = (".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".csv")
_PROGRAM = re.compile(r"(?:node_modules/\.bin|\.?venv/bin)[\w./-]*")
"""A guard may name the rest of such a folder only to protect it."""
_ASSIGNMENT = re.compile(r"^(?:\w+ +)?(\w+) *=(?!=)(.*)")
_REFERENCE = re.compile(r"(?m)refs/(heads|remotes|tags)/(\S+)$")
_LISTED = {"tag": ("tags",), "describe": ("tags",), "branch": ("heads", "remotes")}


def unstated_input(trial: TrialCore, guard: Hook, git_commands: Collection[str]) -> str | None:
    """Why this guard may answer otherwise in production, and what the lane must state. None if it did.

    `git_commands` are those that it was seen to run. They count unless its code only logs one of that name.
    """
    if not trial.lane.is_headless or guard.type != "command":
        return None
    noun = "gate" if guard.event == "SubagentStop" else "guard"
    scripts = (text for path, text in scripts_of(trial, guard).items() if path.suffix not in _NOT_CODE)
    code = "\n".join([guard.command, *scripts])
    statements = deciding_statements(code)
    logged = _words(" ".join(line for line in logging_statements(code) if "git" in line))
    statements += [line for line in git_commands if logged.isdisjoint(line.split()[1:2])]
    read = {"".join(names) for statement in statements for names in _READ.findall(statement)}
    own = {name for name in read if re.search(rf"(?m)^\s*(export +)?{name}=(?!.*\$\{{?{name}\b)", code)}
    unstated = read - own - stated_variables(trial)
    if names := sorted(name for name in unstated if not _NO_SETTING.fullmatch(name)):
        return (
            f"the {noun} decides by {joined(names)}, which a runner sets and a trial does not; "
            f'give production\'s value of {joined(names)} under `env`, or "" where it has none'
        )
    if keys := _own_git_keys(trial, [statement for statement in statements if GIT_CONFIG.search(statement)]):
        return (
            f"the {noun} decides by {joined(keys)} in this clone's .git/config, which a clean checkout "
            f"lacks; add a `setup` step that does as production does, such as `git config --unset {keys[0]}`"
        )
    if branches := _own_branches(trial, statements):
        return (
            f"the {noun} reads {listed(branches)} from this clone, and a runner's checkout has one commit; "
            "add a `setup` step that does as production does: "
            f"`git rev-parse {branches[0]}` if its checkout has that very name, or else one that deletes it"
        )
    if used := _installed(trial, guard.command, code):
        return (
            f"the {noun} runs on {listed(used)}, which git ignores and a clean checkout lacks; list "
            f"`{used[0].partition('/')[0]}` in `keep_ignored` if production installs it, or use `prepare`"
        )
    return None


def _installed(trial: TrialCore, command: str, code: str) -> list[str]:
    """What this code uses of the packages that are installed in this clone. `prepare` installs its own."""
    run = path_words(" ".join([command, *_PROGRAM.findall(code)]))
    named = run | {f"node_modules/{package}" for package in packages_in(code)}
    used = (path for path in trial.files.inputs.installed if path in named)
    return [path for path in used if not any(is_within(path, made) for made in trial.files.prepared)]


def _own_branches(trial: TrialCore, statements: list[str]) -> list[str]:
    """The clone's branches and tags that these statements read, and that no `setup` step names."""
    files = trial.files.inputs.files
    packed = files.get(f"{WORKSPACE}/.git/packed-refs")
    listing = "\n".join(
        [*(place for place in files if "/.git/refs/" in place), read_text(packed) if packed else ""]
    )
    reads = (found[1] for statement in statements for found in READS_A_COMMIT.finditer(statement))
    named = {name for read in reads for name in _words(read)}
    assigned = filter(None, map(_ASSIGNMENT.search, statements))
    named |= {name for found in assigned if found[1] in named for name in _words(found[2])}
    stated, references = _words(git_steps(trial)), _REFERENCE.findall(listing)
    for command in {command for statement in statements for command in LISTS_REFERENCES.findall(statement)}:
        kinds = _LISTED.get(re.split(r"\W", command)[0], ("heads", "remotes", "tags"))
        found = {name for kind, name in references if kind in kinds}
        named |= found if found.isdisjoint(stated) else set()  # One step may state them all.
    return sorted(named & {name for _, name in references} - stated)


def git_steps(trial: TrialCore) -> str:
    """The lines of the lane's steps that work on the repository."""
    lines = (line for step in trial.lane.shell_steps for line in step.splitlines())
    return " ".join(line for line in lines if re.search(r"\bgit\b", line))


def _words(code: str) -> set[str]:
    words = re.findall(r"\w[\w/-]*(?:\.\w[\w/-]*)*", code)
    return {re.sub(r"^refs/(heads|remotes|tags)/", "", word) for word in words}


def stated_variables(trial: TrialCore) -> set[str]:
    """The variables that a hook gets in a trial."""
    return {*trial.surface.prepared.env, *lane_variables(trial)}


def _own_git_keys(trial: TrialCore, reads: list[str]) -> list[str]:
    """The clone's own settings that a trial has, these statements may read, and no step names."""
    inputs = trial.files.inputs
    file = inputs.files.get(f"{WORKSPACE}/.git/config")
    config = read_text(file) if file and inputs.git_config is None else inputs.git_config or ""
    keys = [key for key in keys_of(config) if not OF_EVERY_CLONE.fullmatch(key)]
    steps = git_steps(trial).lower()
    return sorted(
        {key for key in keys for read in reads if _may_read(read.lower(), key) and key not in steps}
    )


def _may_read(statement: str, key: str) -> bool:
    """One that names no key may read any."""
    after = GIT_CONFIG.split(statement)[-1]
    names_one = re.match(r"""(?:["', ]+--[\w=-]+)*["', ]+[\w-]+\.[\w./-]*\w""", after)
    return key in statement if names_one and ".git/config" not in statement else True
