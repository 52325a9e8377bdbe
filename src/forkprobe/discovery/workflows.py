"""Entry points in GitHub workflows and composite actions: `run` steps and claude-code-action steps."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import EXPRESSION, apply_flags, apply_prompt
from forkprobe.discovery.launches import apply_environment, find_launches
from forkprobe.discovery.repository import Repository, pinned_build
from forkprobe.discovery.words import Template, Word, restored, stand_in

_ACTION = re.compile(r"anthropics/claude-code-(?:base-)?action[@/]", re.IGNORECASE)
_INPUT_FLAGS = {
    "settings": "--settings",
    "allowed_tools": "--allowedTools",
    "disallowed_tools": "--disallowedTools",
    "max_turns": "--max-turns",
    "model": "--model",
    "fallback_model": "--fallback-model",
    "mcp_config": "--mcp-config",
    "system_prompt": "--system-prompt",
    "append_system_prompt": "--append-system-prompt",
    "custom_instructions": "--append-system-prompt",
}
"""Inputs that stand for a flag. All but `settings` are from before `claude_args`."""
_INPUT_NOTES = {
    "settings": "The action merges `settings` into the user's settings. `--settings` ranks higher than that; "
    "for the same rank, move them to a `user_config` folder.",
    "plugins": "The action installs `plugins`. Add a copy of each to `args`, with `--plugin-dir`.",
    "claude_env": "Add the variables of `claude_env` to `env`.",
    "prompt_file": "Give the text of `prompt_file` as `prompt`.",
    "path_to_claude_code_executable": "The step brings its own executable: that is the baseline.",
}

Node = yaml.Node | None


def workflow_entries(repository: Repository) -> Iterator[EntryPoint]:
    """One entry for each launch in a step."""
    for path, text in repository.texts.items():
        is_workflow = path.parent == repository.root / ".github" / "workflows"
        if path.suffix not in (".yml", ".yaml") or not (is_workflow or path.stem == "action"):
            continue
        try:
            workflow = yaml.compose(text, yaml.SafeLoader)
            jobs = _mapping(_at(workflow, "jobs")) if is_workflow else {"action": _at(workflow, "runs")}
            name = path.stem if is_workflow else path.parent.name
            found = {key: list(_job(repository.root, path, workflow, job)) for key, job in jobs.items()}
        except (yaml.YAMLError, RecursionError):
            repository.skipped[path] = "not valid YAML"
            continue
        several = sum(map(bool, found.values())) > 1
        for key, entries in found.items():
            yield from (replace(entry, name=f"{name}-{key}" if several else name) for entry in entries)


def _job(root: Path, path: Path, workflow: Node, job: Node) -> Iterator[EntryPoint]:
    steps = _at(job, "steps")
    version = None
    for step in steps.value if isinstance(steps, yaml.SequenceNode) else []:
        scopes = (workflow, job, step)
        env = {name: _word(_text(value)) for s in scopes for name, value in _mapping(_at(s, "env")).items()}
        entry = EntryPoint("", path, step.start_mark.line + 1)
        if _ACTION.match(_text(_at(step, "uses"))):
            inputs = {name: _text(value).strip() for name, value in _mapping(_at(step, "with")).items()}
            yield _action_step(entry, {name: value for name, value in inputs.items() if value}, env)
        elif script := _text(_at(step, "run")):
            entry.version = version = pinned_build(script) or version
            defaults = [_at(scope, "defaults", "run") for scope in (job, workflow)]
            folders = (_text(_at(scope, "working-directory")) for scope in (step, *defaults))
            _start_in(entry, root, next(filter(None, folders), "."))
            yield from _run_step(entry, script, env)


def _start_in(entry: EntryPoint, root: Path, folder: str) -> None:
    if (path := (root / folder).resolve()).is_dir() and path.is_relative_to(root):
        entry.folder = path
    else:
        entry.notes.append("The step's `working-directory` is not in the repository. Set `project` to it.")


def _run_step(base: EntryPoint, script: str, env: dict[str, Word]) -> list[EntryPoint]:
    """A script with `${{ }}` in it runs only on GitHub, so it is read as far as it can be."""
    launches = list(find_launches(_masked(script), base, env))
    if all(launch.flags_known for launch in launches) or EXPRESSION.search(script):
        return [_headless(launch.entry) for launch in launches]
    entry = replace(base, surface="command", command=["bash", "-e", "-c", script])
    entry.notes.append("`command` is a copy of the step, whose flags are put together at run time.")
    apply_environment(entry, env)
    return [entry]


def _headless(entry: EntryPoint) -> EntryPoint:
    """A runner has no terminal, so a step prints even without `-p`."""
    if entry.surface == "print":
        return entry
    return replace(entry, surface="print", approver="none", output_format=entry.output_format or "text")


def _action_step(entry: EntryPoint, inputs: dict[str, str], env: dict[str, Word]) -> EntryPoint:
    entry.output_format, entry.approver = "stream-json", "none"
    entry.notes.append(
        "The action drives Claude Code through the SDK and adds GitHub tools of its own. "
        "This lane runs the step's flags in print mode, without those tools."
    )
    entry.notes += [note for name, note in _INPUT_NOTES.items() if name in inputs]
    if prompt := inputs.get("prompt") or inputs.get("direct_prompt"):
        apply_prompt(entry, _word(prompt))
    if not (prompt or "prompt_file" in inputs) or inputs.get("track_progress") == "true":
        entry.notes.append(
            "When it answers a mention or tracks progress, the action picks the permission mode and allows "
            "more tools. Copy them from a run's log to `permission_mode` and `args`."
        )
    words = []
    for name, flag in _INPUT_FLAGS.items():
        if value := inputs.get(name):
            words += [Word(flag), _word(value.replace("\n", ",") if name.endswith("_tools") else value)]
    try:
        uncommented = re.sub(r"(?m)^[ \t]*#.*", "", inputs.get("claude_args", ""))
        # The action only splits this at spaces and quotes: `Bash(gh:*)` is one word.
        words += [restored(Word(text)) for text in shlex.split(_masked(uncommented))]
    except ValueError:
        entry.notes.append("`claude_args` has an unclosed quote, and is left out. Add it to `args`.")
    apply_flags(entry, words)
    apply_environment(entry, env | {"CLAUDE_CODE_ENTRYPOINT": Word("claude-code-github-action")})
    return entry


def _masked(text: str) -> str:
    return EXPRESSION.sub(lambda match: stand_in(match[0]), text)


def _word(text: str) -> Word:
    return Template(text) if EXPRESSION.search(text) else Word(text)


def _mapping(node: Node) -> dict[str, Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {_text(key): value for key, value in pairs}


def _at(node: Node, *keys: str) -> Node:
    for key in keys:
        node = _mapping(node).get(key)
    return node


def _text(node: Node) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""
