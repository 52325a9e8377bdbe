"""Finds the places that one file runs, sources, imports or opens."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Protocol

from forkprobe.lane import script_patterns, scripts
from forkprobe.lane.computed_names import (
    SCRIPT_ENDING,
    computed_scripts,
    computes_a_name,
    scripts_chosen_at_run_time,
    scripts_of_a_loop,
)
from forkprobe.lane.config.reading import parse_object, read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, HOOKS, INSTRUCTIONS, PROGRAMS, Covered
from forkprobe.lane.fingerprint.python_modules import PythonModules, loaded_with, module_places
from forkprobe.lane.inputs import MANAGED_CONFIG, WORKSPACE

_ROOTS = (
    (r"^(\$\{?CLAUDE_PROJECT_DIR[^/]*|\$\{?PWD\}?)/", f"{WORKSPACE}/"),
    (r"^(~|\$\{?HOME\}?)/", "home/"),
    (r"^/etc/claude-code/", f"{MANAGED_CONFIG}/"),
)
MEMORY = re.compile(r"/(CLAUDE(\.local)?|AGENTS|\.claude/rules/.*)\.md$")
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")
JAVASCRIPT_ENDINGS = ("", *(start + end for start in ("", "/index") for end in (*_JAVASCRIPT, ".json")))
"""What may follow the name of a module in its file's path."""
_LIST = re.compile(r"/(?!(settings[^/]*|hooks)\.json$)[^/]+\.(json|ya?ml|toml|ini|conf|txt|li?st)$")
_SCRIPT_NAME = re.compile(rf"[\w./-]+{SCRIPT_ENDING}")
_DATA_NAME = re.compile(r"""["']([\w./-]+\.(?:sh|txt|json|ya?ml|toml|ini|csv))["']""")
MANIFEST = re.compile(
    r"/((yarn|uv|poetry|pdm|pixi|Pipfile|Cargo|Gemfile|Podfile|composer|bun|deno|flake|mix|pubspec)\.lockb?"
    r"|(package|pnpm)-lock\.\w+|requirements[\w.-]*\.txt|go\.(mod|sum)|(composer|package)\.json|(Gem|Make)file"
    r"|pom\.xml|(pyproject|Cargo)\.toml|setup\.cfg)$"
)
"""Such a file tells what kind of project this is. Its content changes with ordinary commits."""
_OF_A_TOOL = re.compile(
    r"/(Dockerfile|(docker-)?compose\.ya?ml|([tj]sconfig|biome|deno|turbo|nx)\.jsonc?|(tox|pytest)\.ini"
    r"|\.(eslint|prettier)rc[.\w]*|\w+\.config\.[mc]?[jt]s|build\.gradle(\.kts)?|setup\.py|CMakeLists\.txt)$"
)
_FILE_TEST = re.compile(r"""(?:\[|\btest|&&|\|\|)(?: +!)? +-f +["']?([^\s"';&|]+)["']?""")
_QUOTED_MANIFEST = re.compile(
    r"""["'](package(-lock)?\.json|pnpm-lock\.yaml|(pyproject|Cargo)\.toml|requirements\.txt)["']"""
)
"""A guard more likely protects such a file than reads it. A trace shows if it does read it."""
_BEFORE_A_PATH = re.compile(
    r"(?i)((open|read\w*|require|load\w*|join\w*|resolve|path|url)\(([^()\n]|\(\))*| / |\w = )$"
)
TASK_FILES = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(("npm", "pnpm", "yarn"), "package.json")
"""The file in which each task runner finds its commands."""
_RECIPE_MARKS = re.compile(r"(?m)^[ \t]+[@+-]+(?=[\w$./\"]+/)|(?<=[ \t])@(?=\w)|\$[({](CURDIR|PWD)[)}]/")
"""What a recipe may put before a program's path, and a shell would take for part of it."""


class Reader(Protocol):
    """A way to read shell and Python source: `scripts` or `script_patterns`."""

    def step_words(self, step: str) -> list[str]: ...
    def possible_paths(self, source: str) -> list[str]: ...
    def loaded_paths(self, source: str) -> set[str]: ...
    def imports(self, source: str) -> Iterator[tuple[int, str, Iterable[str]]]: ...


def reader_for(rules: int) -> Reader:
    """How this edition of the fingerprint's rules reads source."""
    if rules >= 3:
        return scripts
    return script_patterns


def place_of(word: str) -> str:
    """The place in the sandbox that a word of a command would name."""
    for pattern, place in _ROOTS:
        if re.match(pattern, word):
            return os.path.normpath(re.sub(pattern, place, word))
    # After `$(git rev-parse --show-toplevel)` the rest of the word starts with a slash.
    return os.path.normpath(f"{WORKSPACE}/{word}")


def is_task_file(path: Path) -> bool:
    """Whether a task runner, such as make, reads its commands from this file."""
    return path.name in TASK_FILES.values() or path.suffix in (".mk", ".just")


def loaded_by(
    place: str, file: Covered, files: Mapping[str, Path], modules: PythonModules, rules: int
) -> Iterator[str]:
    """The places that a script or instructions may load. Source that a script only works on is left out."""
    folder, path = place.rpartition("/")[0], file.path
    if path.name == "package.json":
        tasks = (parse_object(read_text(path)) or {}).get("scripts")
        commands = tasks.values() if isinstance(tasks, dict) else ()
        yield from _run_by_shell(folder, "\n".join(map(str, commands)), files, rules)
    elif file.kind == INSTRUCTIONS or (rules > 1 and MEMORY.search(place)):
        for word in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", read_text(path)):
            yield place_of(word) if word.startswith("~") else os.path.normpath(f"{folder}/{word}")
    elif path.suffix == ".py":
        yield from _imported_by(place, file, modules, rules)
    elif path.suffix in _JAVASCRIPT:
        endings = JAVASCRIPT_ENDINGS if rules >= 3 else ("", ".js", ".ts", "/index.js")
        for word in re.findall(r"""(?:require\(|import\(?|from)\s*["'](\.[^"']+)""", read_text(path)):
            yield from (os.path.normpath(f"{folder}/{word}{end}") for end in endings)
    elif rules >= 3 and is_task_file(path):
        yield from _run_by_shell(folder, _RECIPE_MARKS.sub("", _uncommented(path)), files, rules)
    elif path.suffix in (".sh", ".bash", ".zsh", ""):
        yield from _run_by_shell(folder, _uncommented(path), files, rules)
        if rules >= 3 and file.kind in PROGRAMS:
            yield from modules.started_by(_uncommented(path))
    if rules >= 3 and file.kind == HOOKS:
        yield from _started_by_name(place, path, files)
    if rules >= 3 and file.kind == ENTRY_POINT and path.suffix == ".py" and f"{folder}/__init__.py" in files:
        yield from (os.path.normpath(f"{folder}/{word}") for word in _DATA_NAME.findall(read_text(path)))
    yield from _opened_by(folder, file, rules)


def _uncommented(script: Path) -> str:
    return re.sub(r"(?m)^\s*#.*", "", read_text(script))


def _started_by_name(place: str, path: Path, files: Mapping[str, Path]) -> Iterator[str]:
    folder, text = place.rpartition("/")[0], read_text(path)
    if _LIST.search(place) or path.suffix in (".py", *_JAVASCRIPT):
        yield from _listed_beside(folder, text)
    if not _LIST.search(place):
        yield from computed_scripts(text, folder, files)
        yield from scripts_of_a_loop(text, folder, files)
        yield from scripts_chosen_at_run_time(text, folder, files) if computes_a_name(text) else ()


def _listed_beside(folder: str, text: str) -> Iterator[str]:
    """The scripts that a hook's code or list names in its own folder. It more likely protects others."""
    for word in _SCRIPT_NAME.findall(text) if folder != WORKSPACE else ():
        places = (place_of(word), os.path.normpath(f"{folder}/{word}"))
        yield from (place for place in places if place.startswith(f"{folder}/"))


def _imported_by(place: str, file: Covered, modules: PythonModules, rules: int) -> Iterator[str]:
    """Modules beside it, in a package that holds it or, for an application, at the project's root.

    A program's other imports may come from any folder, through an install, `PYTHONPATH` or `sys.path`.
    """
    folder, source = PurePosixPath(place).parent, read_text(file.path)
    packages = [folder, *folder.parents][:-2]
    for dots, package, names in reader_for(rules).imports(source):
        for name in ("", *names):
            module = f"{package}.{name}".strip(".")
            roots = [str(folder), f"{folder}{'/..' * (dots - 1)}"]
            if not dots:
                roots += [str(own.parent) for own in packages if own.name == module.partition(".")[0]]
                roots += [WORKSPACE] if file.kind == ENTRY_POINT else []
                if file.kind in PROGRAMS and not modules.is_in(roots, module.partition(".")[0]):
                    roots += modules.folders_with(module, or_packages="sys.path" in source)
            for root in set(roots if rules > 1 else roots[:1]):
                yield from (loaded_with if rules >= 3 else module_places)(root, module)


def _opened_by(folder: str, file: Covered, rules: int) -> Iterator[str]:
    """Scripts and data that a guard or gate names in its code, such as a list of forbidden hosts."""
    if file.kind in (HOOKS, CONSUMER) and file.path.suffix in (".py", *_JAVASCRIPT):
        text = read_text(file.path)
        if rules >= 3 and file.kind == HOOKS:
            text = _QUOTED_MANIFEST.sub(_if_a_path, text)
        for word in _DATA_NAME.findall(text):
            yield from (place_of(word), os.path.normpath(f"{folder}/{word}"))


def _if_a_path(name: re.Match[str]) -> str:
    return name[0] if _BEFORE_A_PATH.search(name.string[: name.start()][-200:]) else ""


def _run_by_shell(folder: str, script: str, files: Mapping[str, Path], rules: int) -> Iterator[str]:
    reader = reader_for(rules)
    loaded = reader.loaded_paths(script) - (_only_tested(script) if rules >= 3 else set())
    for word in set(reader.possible_paths(script)):
        # `$(dirname "$0")/lib.sh` and `$here/lib.sh` both mean a file beside the script.
        rest = re.sub(r"^\$[^/]*/", "", word)
        for place in (place_of(word), place_of(rest), os.path.normpath(f"{folder}/{rest}")):
            if place not in files:
                continue
            if word in loaded or place.endswith((".sh", ".bash")) or os.access(files[place], os.X_OK):
                yield place


def _only_tested(script: str) -> set[str]:
    """The words that name a tool's file, where the script only asks whether it is there."""
    words = {word for word in _FILE_TEST.findall(script) if tells_of_a_tool(f"/{word}")}
    rest = _FILE_TEST.sub(" ", script)
    return {word for word in words if word.rpartition("/")[2] not in rest}


def tells_of_a_tool(path: str) -> bool:
    """Whether a file, by being there, shows which tools a project uses."""
    return bool(MANIFEST.search(path) or _OF_A_TOOL.search(path))
