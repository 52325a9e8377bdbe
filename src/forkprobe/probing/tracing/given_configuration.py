"""Finds the files from which a command or a set-up step took the configuration that it gave the build.

A word of that configuration which no signed file has must have come from another file that was read.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from forkprobe.lane.config.flags import allowed_by_flags, denied_by_flags, flag_values
from forkprobe.lane.config.reading import read_object, read_text
from forkprobe.lane.config.settings import parse_object, settings_files, settings_in
from forkprobe.probing.core import TrialCore
from forkprobe.probing.lost_variables import read_by_build_or_hooks

_PLAIN_FLAGS = (
    "--permission-mode",
    "--tools",
    "--max-turns",
    "--max-budget-usd",
    "--setting-sources",
    "--agent",
)
_OTHER_FLAGS = ("--plugin-dir", "--add-dir", "--permission-prompt-tool")
_JSON_FLAGS = ("--agents", "--mcp-config")
_FLAG = re.compile(r"--(?![\w-]*system-prompt)\w[\w-]*(=|$)")
_WORD = re.compile(r"\w+")
_SECTION = re.compile(r"""(?<=\.)[\w-]+|(?<=["'])[\w-]+(?=\\?["'.])""")
"""How code takes a section of a file."""
_OF_TOOLS = {
    *("scripts", "dependencies", "devDependencies", "engines", "repository", "bin", "exports", "jest"),
    *("name", "version", "description", "author", "contributors", "maintainers", "license", "keywords"),
    *("homepage", "bugs", "funding", "private", "type", "main", "module", "types", "browser", "files"),
    *("workspaces", "packageManager", "peerDependencies", "optionalDependencies", "overrides", "resolutions"),
    *("publishConfig", "browserslist", "prettier", "eslintConfig", "lint-staged", "pnpm", "volta", "os"),
    *("poetry", "uv", "hatch", "pdm", "setuptools", "ruff", "black", "isort", "mypy", "pytest", "coverage"),
}


def sources_of_configuration(trial: TrialCore, read: Collection[str], signed: Iterable[Path]) -> set[str]:
    """Of the files that were `read`, those that best account for what the `signed` ones lack."""
    lane, files = trial.lane, trial.files.inputs.files
    settings = (files[place] for place in settings_files(trial.sandbox.root) if place in files)
    stated = [*lane.command, *lane.args, *lane.setup, *lane.env.values(), lane.permission_mode or ""]
    known = "\n".join([*stated, *map(read_text, {*signed, *settings})])
    settings_parts = _parts(trial, _given(trial))
    parts = settings_parts | _parts(trial, _variables(trial).values())
    unknown = parts - _found_in(known, parts)
    # Prose may have a number, or a variable's value such as `main`, by chance.
    words = {part for part in unknown & settings_parts if not part.isdecimal()}
    found = {
        path: _found_in(read_text(Path(path)), words if path.endswith(".md") else unknown)
        for path in read
        if unknown
    }
    sections = {*_SECTION.findall(known)}
    sources = {path for path in read if _own_sections(Path(path)) & sections}
    while most := max((len(some & unknown) for some in found.values()), default=0):
        sources |= {path for path, some in found.items() if len(some & unknown) == most}
        unknown = unknown.difference(*(found[path] for path in sources))
    return sources


def whole_configuration(trial: TrialCore) -> set[str]:
    """Each flag, rule, limit, setting and variable that the build got, less the sandbox's own path."""
    arguments = _own_arguments(trial)
    flags = {word.partition("=")[0] for word in arguments if _FLAG.match(word)}
    given: dict[str, object] = {
        **_from_flags(arguments),
        "settings": _objects(trial),
        "variables": _variables(trial),
    }
    given |= {flag: flag_values(arguments, flag) for flag in _OTHER_FLAGS}
    return {part.replace(str(trial.sandbox.root), "") for part in (*flags, *_with_paths(given))}


def _with_paths(value: object) -> Iterator[str]:
    """Each plain value within this one, after the keys that lead to it."""
    if isinstance(value, dict):
        yield from (f"{key}: {part}" for key in value for part in _with_paths(value[key]))
    elif isinstance(value, list):
        yield from (part for entry in value for part in _with_paths(entry))
    else:
        yield str(value)


def _own_arguments(trial: TrialCore) -> list[str]:
    added = {*trial.surface.prepared.added_flags}
    return [word for word in trial.sandbox.arguments() if word not in added]


def _given(trial: TrialCore) -> list[str]:
    """The texts among the rules, limits and settings that the build got."""
    values = [value for some in _from_flags(_own_arguments(trial)).values() for value in some]
    texts = re.findall(r'"(?:[^"\\]|\\.)*"', json.dumps(_objects(trial)))
    return [*values, *map(json.loads, texts)]


def _from_flags(arguments: list[str]) -> dict[str, list[str]]:
    limits = {flag: flag_values(arguments, flag) for flag in _PLAIN_FLAGS}
    return {"deny": denied_by_flags(arguments), "allow": allowed_by_flags(arguments), **limits}


def _objects(trial: TrialCore) -> list[object]:
    """The build's settings, and the other JSON that it got in flags."""
    arguments = _own_arguments(trial)
    settings = (source.content for source in settings_in(trial.sandbox.root, arguments))
    return [*settings, *map(parse_object, flag_values(arguments, *_JSON_FLAGS))]


def _variables(trial: TrialCore) -> dict[str, str]:
    """Those that a command set, and that the build or a hook reads."""
    variables, usual = read_object(trial.sandbox.launch_variables), trial.surface.prepared.env
    changed = {name for name, value in variables.items() if value != usual.get(name)}
    return {name: variables[name] for name in read_by_build_or_hooks(trial, changed - {"PATH", "PWD", "_"})}


def _own_sections(path: Path) -> set[str]:
    """The sections of a package manager's file that no usual tool has. A switch there leaves no word."""
    if path.name == "package.json":
        return read_object(path).keys() - _OF_TOOLS
    is_toml = path.name in ("pyproject.toml", "Cargo.toml")
    return {
        *re.findall(r"(?m)^\[(?:tool|\w+\.metadata)\.([\w-]+)", read_text(path) if is_toml else "")
    } - _OF_TOOLS


def _parts(trial: TrialCore, values: Iterable[str]) -> set[str]:
    """Their words, and each rule's pattern: each word of that may be known, and the whole not."""
    texts = [value.replace(str(trial.sandbox.root), "") for value in values]
    patterns = {text.partition("(")[2].strip(" :*)") for text in texts}
    return {*_WORD.findall(" ".join(texts)), *patterns} - {""}


def _found_in(text: str, parts: set[str]) -> set[str]:
    words = {*_WORD.findall(text)}
    return {part for part in parts if part in words or (not _WORD.fullmatch(part) and part in text)}
