"""Writes a commented lane file for each entry point."""

import glob
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import jinja2
import yaml

from forkprobe.discovery.configuration import denied_operations
from forkprobe.discovery.downloads import online_servers, preparation
from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.repository import Pin, Repository
from forkprobe.discovery.secrets import PLACEHOLDER, redact
from forkprobe.errors import InputError
from forkprobe.lane.job.pins import OLDEST_SUPPORTED, is_too_old
from forkprobe.lane.secrets import is_secret_name
from forkprobe.text import printable

_INHERITED = (
    "CLAUDE.md",
    ".claude/agents",
    ".claude/commands",
    ".claude/skills",
    ".claude/rules",
    ".mcp.json",
)
_SHORT_LINE = 90
_SHORTEST_SECRET = 6
"""A shorter value of a secret-looking variable is a switch, and would match by chance elsewhere."""


@dataclass(frozen=True)
class Draft:
    """A lane file for an entry point."""

    path: Path
    entry: EntryPoint
    origin: str
    """The entry point's file and line, from the repository's root."""
    written: bool
    """False if the file was there already, and was left as it is."""


def write_lanes(
    repository: Repository, entries: list[EntryPoint], out: Path, version: str | None = None
) -> list[Draft]:
    """Write each lane that `out` lacks. `version` is the baseline of those that have no pin of their own."""
    writer = _Writer(repository, out.resolve(), version)
    try:
        out.mkdir(parents=True, exist_ok=True)
        return [writer.write(out / f"{name}.yaml", entry) for name, entry in _named(entries)]
    except OSError as error:
        raise InputError(f"{error.filename or out}: cannot write lanes there: {error.strerror}") from None


def _named(entries: list[EntryPoint]) -> Iterator[tuple[str, EntryPoint]]:
    """Namesakes from different files are told apart by folder, and then by number."""
    sources = Counter(name for name, _ in {(entry.name, entry.source) for entry in entries})
    taken = set()
    for entry in entries:
        name = f"{entry.source.parent.name}-{entry.name}" if sources[entry.name] > 1 else entry.name
        stem = re.sub(r"\W+", "-", name.lower()).strip("-")[:60] or "lane"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        taken.add(free := next(name for name in numbered if name not in taken))
        yield free, entry


class _Writer:
    def __init__(self, repository: Repository, folder: Path, version: str | None) -> None:
        self._repository = repository
        self._folder = folder
        self._version = version
        self._build_pins = repository.build_pins()
        self._sdk_pins = repository.sdk_pins()
        self._has_large_git = repository.has_large_git_folder()
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, ""),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {"printable": printable, "json": json.dumps}
        self._template = environment.get_template("lane.yaml.j2", globals={"pair": _pair})

    def write(self, path: Path, found: EntryPoint) -> Draft:
        """Write the lane for `found`, unless `path` is taken."""
        entry = found if found.job else _without_secrets(found)
        entry.notes += self._left_above(entry.folder)
        origin = self._shown(entry.source) + (f":{entry.line}" if entry.line else "")
        text = self._template.render(entry=entry, origin=origin, **self._keys(entry))
        is_new = not any(os.path.lexists(path.with_suffix(suffix)) for suffix in (".yaml", ".yml"))
        if is_new:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        return Draft(path, entry, origin, is_new)

    def _keys(self, entry: EntryPoint) -> dict[str, Any]:
        project = entry.folder or self._repository.root
        sdk_pin = next(iter(self._usable(self._sdk_pins, entry)), None) if entry.surface == "sdk" else None
        sdk = {
            "version": sdk_pin and sdk_pin.version,
            "options": entry.factory and f"{self._relative(entry.factory[0])}:{entry.factory[1]}",
            "read": entry.sdk_read,
            "prompt": entry.sdk_prompt,
        }
        bulky = [path for path in self._repository.bulky if path.is_relative_to(project)]
        if self._has_large_git and project == self._repository.root and not entry.user_config:
            bulky.append(project / ".git")
            entry.notes.append(
                "`.git` is large, and is left out. If a hook runs git, add `setup: [git init]`."
            )
        needed = "node_modules" if entry.needs_node_modules else None
        named = [project / word for word in entry.args if os.path.isfile(project / word)]  # noqa: PTH113
        # The fingerprint covers a job's step and Claude Code's own files, without their layout.
        is_covered = entry.job or (entry.name == "terminal" and entry.line is None)
        watched = (
            [] if is_covered else [path for path in (entry.source, *entry.watch, *named) if path.is_file()]
        )
        agents = entry.user_config / "agents" if entry.user_config else project / ".claude/agents"
        types = ["general-purpose", *self._repository.agent_types(agents), *_flag_types(entry.args)]
        version, basis = (
            ("bundled", "The build that the pinned SDK bundles.") if sdk_pin else self._baseline(entry)
        )
        defaults = {name: text for name, text in entry.job_values.items() if text and redact(text) == text}
        return {
            "job": entry.job and f"{self._relative(entry.source)}#{entry.job}",
            "job_values": defaults,
            "open_values": [name for name in entry.job_values if name not in defaults],
            "version": version,
            "basis": basis,
            "project": None if entry.user_config else self._relative(project),
            "user_config": entry.user_config and self._relative(entry.user_config),
            "denied": denied_operations(self._repository, entry),
            "prepare": preparation(self._repository, project),
            "online_servers": online_servers(self._repository, project),
            "exclude": [_exclusion(path.relative_to(project)) for path in bulky if path.name != needed],
            "watch": list(dict.fromkeys(glob.escape(self._relative(path)) for path in watched)),
            "args": [] if entry.job else [self._anchored(word, project) for word in entry.args],
            "command": [self._relative(word) if isinstance(word, Path) else word for word in entry.command],
            "sdk": {key: value for key, value in sdk.items() if value},
            "types": list(dict.fromkeys(types)),
        }

    def _left_above(self, project: Path | None) -> list[str]:
        """The build also reads the folders above its own, and a sandbox has none."""
        root = self._repository.root
        above = [folder for folder in (project or root).parents if folder.is_relative_to(root)]
        paths = [folder / name for folder in above for name in _INHERITED if (folder / name).exists()]
        listed = ", ".join(f"`{self._shown(path)}`" for path in paths)
        note = f"Production also loads {listed}, from above `project`. Bring them in with a `setup` step."
        return [note] if paths else []

    def _baseline(self, entry: EntryPoint) -> tuple[str, str]:
        """The version, and where it is from."""
        version, basis = self._pinned(entry)
        if basis.startswith("Pinned") and is_too_old(version):
            return (
                OLDEST_SUPPORTED,
                "CHECK: an older build is pinned, but this is the oldest that is supported.",
            )
        return version, basis

    def _pinned(self, entry: EntryPoint) -> tuple[str, str]:
        if entry.version:
            return entry.version, f"Pinned in {self._shown(entry.source)}."
        # The action installs a build of its own, whatever the repository pins.
        if entry.surface != "action" and (pins := self._usable(self._build_pins, entry)):
            others = ", ".join(sorted({pin.version for pin in pins} - {pins[0].version}))
            also = f" CHECK: the repository also pins {others}." if others else ""
            if not self._is_own(pins[0], entry):
                also += " CHECK: that is another folder's pin."
            return pins[0].version, f"Pinned in {self._shown(pins[0].source)}.{also}"
        if self._version:
            return self._version, "Given with --version."
        return "bundled", "CHECK: no pinned version was found. Change this to the one that production runs."

    def _usable(self, pins: list[Pin], entry: EntryPoint) -> list[Pin]:
        """The entry point's own pins, the nearest first. Others count only without `--version`."""
        own = [pin for pin in pins if self._is_own(pin, entry)]
        own.sort(key=lambda pin: (pin.source != entry.source, -len(pin.source.parts)))
        return own + [pin for pin in pins if pin not in own and not self._version]

    def _is_own(self, pin: Pin, entry: EntryPoint) -> bool:
        """Whether the pin is in the entry point's folder or one above, or in a file that names its script."""
        is_above = any(
            path and path.is_relative_to(pin.source.parent) for path in (entry.source, entry.folder)
        )
        is_script = entry.source.name != "package.json"
        return is_above or (is_script and self._shown(entry.source) in self._repository.read(pin.source))

    def _anchored(self, word: str, project: Path) -> str:
        """A path such as `../docs` would be read from the lane's folder first, so give the way from there."""
        is_ambiguous = word.strip("./") and not word.startswith("/") and os.path.lexists(self._folder / word)
        return self._relative(project / word) if is_ambiguous else word

    def _relative(self, path: Path) -> str:
        relative = os.path.relpath(path, self._folder)
        return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._repository.root))


def _without_secrets(entry: EntryPoint) -> EntryPoint:
    secret = {name: text for name, text in entry.env.items() if is_secret_name(name) or redact(text) != text}
    known = [text for text in secret.values() if len(text) >= _SHORTEST_SECRET]
    clean = replace(
        entry,
        env={name: redact(text, known) for name, text in entry.env.items() if name not in secret},
        args=[redact(word, known) for word in entry.args],
        command=[redact(word, known) if isinstance(word, str) else word for word in entry.command],
        prompt=entry.prompt and redact(entry.prompt, known),
        notes=list(dict.fromkeys(entry.notes)),
    )
    if secret:
        clean.notes.append(f"Left out of `env`, as secret: {', '.join(f'`{name}`' for name in secret)}.")
    if (clean.args, clean.command, clean.prompt) != (entry.args, entry.command, entry.prompt):
        clean.notes.append(f"{PLACEHOLDER} stands for text that looked like a credential.")
    return clean


def _exclusion(folder: Path) -> str:
    """A glob with no slash matches at any depth, where `target` may be source."""
    return f"/{folder}" if str(folder) in ("target", ".git") else str(folder)


def _flag_types(args: list[str]) -> list[str]:
    try:
        defined = [json.loads(value) for flag, value in pairwise(args) if flag == "--agents"]
    except ValueError:
        return []
    return [name for agents in defined if isinstance(agents, dict) for name in agents]


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        """Write text of several lines as a block, and quote what is not printable."""
        is_block = "\n" in text.strip() and not text.endswith("\n\n") and text.replace("\n", "").isprintable()
        style = "|" if is_block else None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _pair(key: str, value: object) -> str:
    """`key: value` as YAML. A short list or mapping stays on one line."""
    flow = None if isinstance(value, list | dict) and len(str(value)) < _SHORT_LINE else False
    text = yaml.dump(
        {key: value}, Dumper=_Dumper, default_flow_style=flow, allow_unicode=True, width=sys.maxsize
    )
    return text.removesuffix("\n")
