"""Which files a verdict on a lane rests on, and what each is to the lane's owner."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import parse_object, read_text
from forkprobe.lane.config.settings import commands_in, configuration_text, configured_commands
from forkprobe.lane.config.sources import passed_by, pointed_files, settings_variables
from forkprobe.lane.fingerprint.first_rules import first_commands
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs, lane_words
from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.lane.tree import is_configuration

RULES = 2
"""The edition of these rules. One that covers more gets a new number, or it would void stored sign-offs."""

SETTINGS = "settings"
AGENTS = "agent definitions"
HOOKS = "hook scripts"
CONSUMER = "consumer"
ENTRY_POINT = "entry point"
_SETUP = "set-up steps"
_SERVERS = "MCP servers"
_INSTRUCTIONS = "instructions"

_KINDS = (
    (r"/agents/", AGENTS),
    (r"/hooks/", HOOKS),
    (r"/(skills|commands)/", "skills and commands"),
    (r"mcp[^/]*\.json$", _SERVERS),
    (r"\.md$", _INSTRUCTIONS),
    (r"", SETTINGS),
)
_FLAG_KINDS = {"--settings": SETTINGS, "--agents": AGENTS, "--mcp-config": _SERVERS}
_SYSTEM = ("/bin/", "/sbin/", "/usr/", "/dev/", "/proc/", "/sys/", "/etc/", "/opt/homebrew/", "/nix/")
_ROOTS = (
    (r"^(\$\{?CLAUDE_PROJECT_DIR[^/]*|\$\{?PWD\}?)/", f"{WORKSPACE}/"),
    (r"^(~|\$\{?HOME\}?)/", "home/"),
    (r"^/etc/claude-code/", f"{MANAGED_CONFIG}/"),
)
_TASK_FILES = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(
    ("npm", "pnpm", "yarn"), "package.json"
)
_LITTER = re.compile(r"/__pycache__/|/\.DS_Store$")
_SOURCED = re.compile(r"^\s*(?:source|\.)\s+(.+)", re.MULTILINE)
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+\(?\s*([\w., ]+)", re.MULTILINE)
_MEMORY = re.compile(r"/(CLAUDE(\.local)?|AGENTS|\.claude/rules/.*)\.md$")
_LONGEST_SCRIPT = 1_000_000


class Covered(NamedTuple):
    path: Path
    kind: str


def covered_files(lane: Lane, inputs: Inputs, rules: int = RULES) -> dict[str, Covered]:
    """By place in the sandbox, or by absolute path for a file that is used where it is."""
    found: dict[str, Covered] = {}
    follow = partial(_follow, files=inputs.files, found=found, rules=rules)
    for kind, words in _mentions(lane, inputs, rules):
        follow(_named(words, inputs), kind)
    # A folder counts whole if it is watched or holds a plugin, not when a command merely works in it.
    arguments = [*lane.args, *lane.upgrade.args]
    plugins = [inputs.named.get(word) or _place(word) for word in flag_values(arguments, "--plugin-dir")]
    whole = tuple(f"{place}/" for place in (USER_CONFIG, MANAGED_CONFIG, *plugins))
    watched, watched_folders = set(inputs.watched), tuple(f"{place}/" for place in inputs.watched)
    for place, path in inputs.files.items():
        if place.startswith(whole) or is_configuration(place):
            follow([place], _kind_of(place))
        elif place in watched:
            follow([place], "watched files")
        elif place.startswith(watched_folders):
            found.setdefault(place, Covered(path, "watched files"))
        elif place.startswith("lane/"):
            found.setdefault(place, Covered(path, SETTINGS))
    if rules > 1:
        for place in pointed_files(lane, inputs):
            follow([place], _kind_of(place))
        follow(map(_place, settings_variables(lane, inputs)), SETTINGS)
        _add_passed(inputs, found)
    return {
        place: file
        for place, file in sorted(found.items())
        if not _LITTER.search(place) and not inputs.is_paperwork(file.path)
    }


def _kind_of(place: str) -> str:
    return next(kind for pattern, kind in _KINDS if re.search(pattern, place))


def _add_passed(inputs: Inputs, found: dict[str, Covered]) -> None:
    """Add the configuration that the lane's own programs hand to the build, and what that runs."""
    programs = [
        place
        for place, file in found.items()
        if file.kind in (ENTRY_POINT, _SETUP) and place in inputs.files
        if file.path.stat().st_size <= _LONGEST_SCRIPT
    ]
    for place in sorted({passed for program in programs for passed in passed_by(program, inputs.files)}):
        _follow([place], _kind_of(place), inputs.files, found)
        for command in commands_in(configuration_text(inputs.files[place])):
            _follow(_named(_shell_words(command), inputs), HOOKS, inputs.files, found)


def _mentions(lane: Lane, inputs: Inputs, rules: int) -> Iterator[tuple[str, list[str]]]:
    """Words that may name a file, with the kind that such a file has. The first kind given stands."""
    if isinstance(lane.consumer, ConsumerCommand):
        yield CONSUMER, _argument_words(lane.consumer.command)
    for where, command in (configured_commands if rules > 1 else first_commands)(lane, inputs):
        yield _SERVERS if "mcp" in where else HOOKS, _shell_words(command)
    yield _SETUP, [word for step in lane.setup for word in _shell_words(step)]
    factory = [lane.sdk.options.rpartition(":")[0]] if lane.sdk.options else []
    yield ENTRY_POINT, [*_argument_words(lane.command), *factory]
    for flag, kind in _FLAG_KINDS.items():
        yield kind, flag_values([*lane.args, *lane.upgrade.args], flag)
    yield SETTINGS, [*lane_words(lane), *lane.env.values(), *lane.upgrade.env.values()]


def _argument_words(arguments: list[str]) -> list[str]:
    """An argument is one word, but for the script after a shell's `-c`."""
    scripts = (after for flag, after in pairwise(arguments) if re.match(r"-\w*c$", flag))
    values = (word.partition("=")[2] for word in arguments if word.startswith("--"))
    return [*arguments, *values, *(word for script in scripts for word in _shell_words(script))]


def _shell_words(command: str) -> list[str]:
    """Every way to read a word: a file that is wrongly counted does less harm than one that is missed."""
    whole = re.findall(r"""(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()='"])+""", command)
    pieces = re.split(r"[\s;&|<>()=`,\[\]]+", re.sub(r"""["']""", "", command))
    return [*(re.sub(r"""["'\\]""", "", word) for word in whole), *pieces]


def _named(words: list[str], inputs: Inputs) -> Iterator[str]:
    for before, word in pairwise(["", *words]):
        yield inputs.named.get(word) or _place(word)
        if word.startswith("/") and not word.startswith(_SYSTEM) and os.path.isfile(word):  # noqa: PTH113
            yield word
        if word in _TASK_FILES:
            yield f"{WORKSPACE}/{_TASK_FILES[word]}"
        if before == "-m":
            yield from _modules(WORKSPACE, word)
    for before, folder in pairwise(words):
        if before == "cd":
            yield from (os.path.normpath(f"{_place(folder + '/')}/{word}") for word in words)


def _place(word: str) -> str:
    for pattern, place in _ROOTS:
        if re.match(pattern, word):
            return os.path.normpath(re.sub(pattern, place, word))
    # After `$(git rev-parse --show-toplevel)` the rest of the word starts with a slash.
    return os.path.normpath(f"{WORKSPACE}/{word}")


def _modules(folder: str, name: str) -> list[str]:
    stem = os.path.normpath(f"{folder}/{name.replace('.', '/')}")
    return [f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py"]


def _follow(
    places: Iterable[str], kind: str, files: Mapping[str, Path], found: dict[str, Covered], rules: int = RULES
) -> None:
    """Add the files at these places, and whatever they load in turn."""
    pending = list(places)
    while pending:
        place = pending.pop()
        path = Path(place) if place.startswith("/") else files.get(place)
        if path is None or place in found:
            continue
        found[place] = Covered(path, kind)
        if path.stat().st_size <= _LONGEST_SCRIPT and not place.startswith("/"):
            pending += [*_loaded_by(place, found[place], files, rules), *_opened_by(place, found[place])]


def _loaded_by(place: str, file: Covered, files: Mapping[str, Path], rules: int) -> Iterator[str]:
    """What a script runs, sources or imports, or instructions import. Source that it works on is not."""
    folder, path = place.rpartition("/")[0], file.path
    if path.name == "package.json":
        scripts = (parse_object(read_text(path)) or {}).get("scripts")
        commands = scripts.values() if isinstance(scripts, dict) else ()
        yield from _run_by_shell(folder, "\n".join(map(str, commands)), files)
    elif file.kind == _INSTRUCTIONS or (rules > 1 and _MEMORY.search(place)):
        for word in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", read_text(path)):
            yield _place(word) if word.startswith("~") else os.path.normpath(f"{folder}/{word}")
    elif path.suffix == ".py":
        yield from _imported_by(place, file, rules)
    elif path.suffix in (".js", ".mjs", ".cjs", ".ts"):
        for word in re.findall(r"""(?:require\(|import\(?|from)\s*["'](\.[^"']+)""", read_text(path)):
            yield from (os.path.normpath(f"{folder}/{word}{end}") for end in ("", ".js", ".ts", "/index.js"))
    elif path.suffix in (".sh", ".bash", ".zsh", ""):
        yield from _run_by_shell(folder, re.sub(r"(?m)^\s*#.*", "", read_text(path)), files)


def _imported_by(place: str, file: Covered, rules: int) -> Iterator[str]:
    """Modules beside it, in a package that holds it or, for an application, at the project's root."""
    folder = PurePosixPath(place).parent
    packages = [folder, *folder.parents][:-2]
    for dots, package, names in _PYTHON_IMPORT.findall(read_text(file.path)):
        for name in ("", *re.findall(r"[\w.]+", names)):
            module = f"{package}.{name}".strip(".")
            roots = [str(folder), f"{folder}{'/..' * (len(dots) - 1)}"]
            if not dots:
                roots += [str(own.parent) for own in packages if own.name == module.partition(".")[0]]
                roots += [WORKSPACE] if file.kind == ENTRY_POINT else []
            yield from (
                found for root in set(roots if rules > 1 else roots[:1]) for found in _modules(root, module)
            )


def _opened_by(place: str, file: Covered) -> Iterator[str]:
    """Scripts and data that a guard or gate names in its code, such as a list of forbidden hosts."""
    if file.kind in (HOOKS, CONSUMER) and file.path.suffix in (".py", ".js", ".mjs", ".cjs", ".ts"):
        for word in re.findall(
            r"""["']([\w./-]+\.(?:sh|txt|json|ya?ml|toml|ini|csv))["']""", read_text(file.path)
        ):
            yield from (_place(word), os.path.normpath(f"{place.rpartition('/')[0]}/{word}"))


def _run_by_shell(folder: str, script: str, files: Mapping[str, Path]) -> Iterator[str]:
    sourced = {word for line in _SOURCED.findall(script) for word in _shell_words(line)}
    flags = "|".join(_FLAG_KINDS)
    launches = rf"(?:\b(?:python[\d.]*|node|tsx|ruby|perl|uv run)(?:\s+-\S+)*|{flags}|\s-f)[\s=]+(\S+)"
    loaded = sourced | {word for target in re.findall(launches, script) for word in _shell_words(target)}
    for word in set(_shell_words(script)):
        # `$(dirname "$0")/lib.sh` and `$here/lib.sh` both mean a file beside the script.
        rest = re.sub(r"^\$[^/]*/", "", word)
        for place in (_place(word), _place(rest), os.path.normpath(f"{folder}/{rest}")):
            if place not in files:
                continue
            if word in loaded or place.endswith((".sh", ".bash")) or os.access(files[place], os.X_OK):
                yield place
