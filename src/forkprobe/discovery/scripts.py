"""Entry points in shell scripts, Makefiles, package.json scripts and hooks."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.launches import find_launches
from forkprobe.discovery.repository import Repository
from forkprobe.lane.config.reading import object_at, objects_in
from forkprobe.lane.job.words import Word, stand_in

_SHEBANG = re.compile(r"#!.*\b((?:ba|z|da|k)?sh)\b")
_RULE = re.compile(r"^([\w./-]+)[^:=\n]*:(?!:?=).*\n((?:(?:\t(?:.*\\\n)*.*|#.*|)\n)+)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"\$(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\{[^}]*\}|.)")
_MAKE_EXPORT = re.compile(r"^export[ \t]+(\w+)[ \t]*[:?]*=[ \t]*([^#\n]*)", re.MULTILINE)


def script_entries(repository: Repository) -> Iterator[EntryPoint]:
    """One entry for each literal launch, or for each script that puts its launch together."""
    for path, text in repository.texts.items():
        try:
            if path.name in ("Makefile", "makefile", "GNUmakefile"):
                yield from _makefile(path, text)
            elif path.name == "package.json":
                yield from _package(path, text)
            elif path.parts[-2:] == (".claude", "settings.json"):
                yield from _hooks(path, text)
            elif path.suffix in (".sh", ".bash", ".zsh") or _SHEBANG.match(text):
                yield from _script(path, text)
        except json.JSONDecodeError as error:
            repository.skipped[path] = f"not valid JSON at line {error.lineno}"
        except RecursionError:
            repository.skipped[path] = "nested too deeply"


def _script(path: Path, text: str) -> list[EntryPoint]:
    shebang = _SHEBANG.match(text)
    shell = [] if shebang and os.access(path, os.X_OK) else [shebang[1] if shebang else "bash"]
    return _entries(text, EntryPoint(path.stem, path, 1), [*shell, path])


def _makefile(path: Path, text: str) -> Iterator[EntryPoint]:
    exports = {name: Word(value.strip(), "$" not in value) for name, value in _MAKE_EXPORT.findall(text)}
    for rule in _RULE.finditer(text + "\n"):
        target, recipe = rule.groups()
        recipe = _MAKE_VARIABLE.sub(lambda match: "$" if match[0] == "$$" else stand_in(match[0]), recipe)
        recipe = re.sub(r"(?m)(?<!\\\n)^\t[@+-]*", "", recipe)
        base = EntryPoint(f"make-{target}", path, text.count("\n", 0, rule.start(2)) + 1, folder=path.parent)
        yield from _entries(recipe, base, ["make", target], exports)


def _package(path: Path, text: str) -> Iterator[EntryPoint]:
    match json.loads(text):
        case {"scripts": dict(scripts)}:
            for name, script in scripts.items():
                base = EntryPoint(f"npm-{name}", path, folder=path.parent)
                yield from _entries(str(script), base, ["npm", "run", "--silent", name])


def _hooks(path: Path, text: str) -> Iterator[EntryPoint]:
    for event, groups in object_at(json.loads(text), "hooks").items():
        for hook in (hook for group in objects_in(groups) for hook in objects_in(group.get("hooks"))):
            base, command = (
                EntryPoint(f"hook-{event}", path, folder=path.parents[1]),
                str(hook.get("command")),
            )
            yield from _entries(command, base, ["sh", "-c", command])


def _entries(
    source: str, base: EntryPoint, command: list[str | Path], env: dict[str, Word] | None = None
) -> list[EntryPoint]:
    """One entry for each launch if all are literal; otherwise one that runs the whole as `command`."""
    launches = list(find_launches(source, base, env))
    if all(launch.literal for launch in launches):
        return [launch.entry for launch in launches]
    notes = [
        "Its `claude` command is put together at run time, so each trial runs it whole, in a sandbox. "
        "Add the arguments and variables that it needs to `command` and `env`.",
    ]
    if re.search(r"@anthropic-ai/claude-code|/claude\s", source) or command[0] == "npm":
        notes.append("It must start the build on trial: `claude` from PATH, or `$FORKPROBE_CLAUDE`.")
    first = launches[0].entry
    return [
        replace(base, line=first.line, version=first.version, surface="command", command=command, notes=notes)
    ]
