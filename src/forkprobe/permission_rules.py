"""Claude Code's permission rules, such as `Bash(git push *)`, and which tool calls they apply to.

A deny rule *meets* a call if any command of it matches. Allow rules *cover* it only if every command does.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import urlsplit

from forkprobe import shell
from forkprobe.errors import InputError

SHELL_TOOLS = ("Bash", "Monitor")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_READERS = ("Read", "Grep", "Glob", "LSP")
FILE_TOOLS = (*_EDITORS, *_READERS)

_RULE = re.compile(r"([\w*.:-]+)(?:\((.+)\))?", re.DOTALL)
_PARAMETER = re.compile(r"(\w+)\s*:\s*(.*)", re.DOTALL)
_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")
_MAIN_KEYS = ("command", "url", *_PATH_KEYS)
"""Inputs that a rule matches in a syntax of their own, and never as a parameter."""
_WRAPPERS = re.compile(
    r"(?:(?:timeout(?: -[sk] \S+| -\S+)* \d\S*|nice(?: -n \S+| -\S+)?|stdbuf(?: -\S+)+"
    r"|time|nohup|command|builtin|noglob|xargs) (?!-))*"
)
"""Programs that Claude Code looks through, to the command that they run."""


@dataclass(frozen=True)
class Folders:
    """The absolute folders that path rules start from."""

    cwd: str = "/"
    """For `path` and `./path`, and for a call's relative paths."""
    home: str | None = None
    """For `~/path`. Without it, such a rule matches only a path that is written with `~`."""
    root: str | None = None
    """For `/path`: the project, or the folder of the settings file. By default `cwd`."""


@dataclass(frozen=True)
class Rule:
    """One permission rule: `Tool` or `Tool(specifier)`."""

    tool: str
    specifier: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a rule. Raises `InputError` if `text` is none."""
        if not (match := _RULE.fullmatch(text.strip())):
            raise InputError(f"`{text}` is not a permission rule: write `Tool` or `Tool(pattern)`")
        return cls(match[1], match[2] and re.sub(r"\\([()])", r"\1", match[2]))

    def names(self, tool: str) -> bool:
        """Whether the rule's name stands for `tool`: itself, a wildcard, its other name or its MCP server."""
        if self.tool.startswith("mcp__") and self.tool.count("__") == 1 and tool.startswith(f"{self.tool}__"):
            return True
        names = ("Agent", "Task") if tool in ("Agent", "Task") else (tool,)
        return any(wildcard_match(name, self.tool) for name in names)

    def takes_all(self, tool: str) -> bool:
        """Whether the rule is for every call of `tool`. As a deny rule, it takes the tool away."""
        return self.names(tool) and self.specifier in (None, "*", "domain:*")

    def meets(self, tool: str, tool_input: Mapping[str, object], folders: Folders | None = None) -> bool:
        """Whether this rule, as a deny or ask rule, applies to a call."""
        folders = folders or Folders()
        if self.takes_all(tool) or (self.names(tool) and self._has_parameter(tool_input)):
            return True
        if tool in SHELL_TOOLS:
            return self._meets_command(tool, str(tool_input.get("command", "")), folders)
        if tool in FILE_TOOLS:
            # Claude Code consults no path rule but these two: `Write(path)` denies nothing.
            binds = self.tool == "Read" or (self.tool == "Edit" and tool in _EDITORS)
            return binds and self._has_path(_path_in(tool_input), folders, denying=True)
        return self.names(tool) and self._has_subject(tool_input)

    def _meets_command(self, tool: str, source: str, folders: Folders) -> bool:
        commands = shell.parse(source).commands
        if self.tool in ("Read", "Edit"):
            paths = (path for command in commands for path in _paths_used(command, self.tool))
            return any(self._has_path(path, folders, denying=True) for path in paths)
        spellings = [source.strip()]
        for command in commands:
            spellings += [*_spellings(command, source), *_spellings(shell.Command(0, command.words), source)]
        return self._is_for_shell(tool) and any(map(self._has_command, spellings))

    def _is_for_shell(self, tool: str) -> bool:
        return self.specifier is not None and (self.names(tool) or self.tool == "Bash")

    def _has_command(self, text: str) -> bool:
        pattern = re.sub(r":\*$", " *", (self.specifier or "").strip())
        is_bare = pattern.count("*") == 1 and pattern.endswith(" *") and text == pattern[:-2]
        return is_bare or wildcard_match(text, pattern)

    def _has_parameter(self, tool_input: Mapping[str, object]) -> bool:
        match = _PARAMETER.fullmatch(self.specifier or "")
        if not match or match[1] not in tool_input or match[1] in _MAIN_KEYS:
            return False
        value = tool_input[match[1]]
        return wildcard_match(value if isinstance(value, str) else json.dumps(value), match[2])

    def _has_subject(self, tool_input: Mapping[str, object]) -> bool:
        """Whether the specifier matches the call's domain, agent type or skill."""
        pattern = self.specifier or ""
        if pattern.startswith("domain:") and "url" in tool_input:
            return _has_domain(str(tool_input["url"]), pattern.removeprefix("domain:"))
        if "skill" in tool_input:
            skill = str(tool_input["skill"]).removeprefix("/")
            return self._has_command(skill) or self._has_command(f"{skill} {tool_input.get('args', '')}")
        return "subagent_type" in tool_input and wildcard_match(str(tool_input["subagent_type"]), pattern)

    def _has_path(self, path: str, folders: Folders, *, denying: bool = False) -> bool:
        from pathspec import GitIgnoreSpec

        if self.specifier is None or not path:
            return False
        home = folders.home or "/~"
        anchors = {"//": "/", "~/": home, "/": folders.root or folders.cwd}
        if anchor := next((start for start in anchors if self.specifier.startswith(start)), None):
            base, pattern = anchors[anchor], "/" + self.specifier.removeprefix(anchor)
        else:
            base, pattern = folders.cwd, self.specifier.removeprefix("./")
            if denying and re.fullmatch(r"[^/]+/\*\*", pattern):
                pattern = f"**/{pattern}"
        absolute = posixpath.join(folders.cwd, home + path[1:] if path.startswith("~/") else path)
        relative = posixpath.relpath(absolute, base)
        try:
            return relative.split("/")[0] != ".." and GitIgnoreSpec.from_lines([pattern]).match_file(relative)
        except ValueError:
            return False


def covers(
    rules: Iterable[Rule], tool: str, tool_input: Mapping[str, object], folders: Folders | None = None
) -> bool:
    """Whether `rules`, as allow rules, together allow all that a call does.

    Each command of a shell call needs a rule, and so does each file that it redirects.
    A command line that cannot be parsed is covered only by its exact text, or by a rule for the whole tool.
    """
    rules, folders = list(rules), folders or Folders()
    if any(rule.takes_all(tool) for rule in rules):
        return True
    if tool in SHELL_TOOLS:
        return _covers_source(rules, tool, str(tool_input.get("command", "")), folders)
    if tool in FILE_TOOLS:
        family = "Edit" if tool in _EDITORS else "Read"
        for_tool = (rule for rule in rules if rule.names(tool) or rule.tool == family)
        return any(rule._has_path(_path_in(tool_input), folders) for rule in for_tool)
    return any(rule.names(tool) and rule._has_subject(tool_input) for rule in rules)


def wildcard_match(text: str, pattern: str) -> bool:
    """Whether `text` matches `pattern`. Only `*` is special: commands and URLs are full of `?` and `[`."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _covers_source(rules: list[Rule], tool: str, source: str, folders: Folders) -> bool:
    for_shell = [rule for rule in rules if rule._is_for_shell(tool)]
    if any(rule.specifier == source.strip() for rule in for_shell):
        return True
    script = shell.parse(source)
    if not script.parsed or not script.commands:
        return False
    moves = any(command.texts[:1] in (["cd"], ["pushd"], ["popd"]) for command in script.commands)
    for command in script.commands:
        if not any(rule._has_command(text) for rule in for_shell for text in _spellings(command, source)):
            return False
        for kind, target in _redirected_files(command):
            is_known = target.literal and (target.text.startswith(("/", "~/")) or not moves)
            if not (is_known and covers(rules, kind, {"file_path": target.text}, folders)):
                return False
    return True


def _spellings(command: shell.Command, source: str) -> set[str]:
    """The command less its redirections, with and without needless quotes and wrappers."""
    before = [f"{name}={source[value.start : value.end]}" for name, value in command.assignments.items()]
    typed = [source[word.start : word.end] for word in command.words]
    plain = [
        text if re.fullmatch(r"\S+", text) else kept for text, kept in zip(command.texts, typed, strict=True)
    ]
    texts = {" ".join([*before, *words]) for words in (typed, plain)}
    return texts | {_WRAPPERS.sub("", text, count=1) for text in texts}


def _redirected_files(command: shell.Command) -> Iterator[tuple[str, shell.Word]]:
    """Each file that the command redirects, after the tool that would do the same."""
    for redirect in command.redirects:
        if redirect.names_file and redirect.target.text not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
            yield "Read" if redirect.operator == "<" else "Write", redirect.target


def _paths_used(command: shell.Command, family: str) -> list[str]:
    """The words that a `Read` or `Edit` rule may apply to: any program may open its arguments."""
    redirected = [
        target.text for tool, target in _redirected_files(command) if family == "Read" or tool == "Write"
    ]
    return [*command.texts[1:], *redirected]


def _path_in(tool_input: Mapping[str, object]) -> str:
    return next((str(tool_input[key]) for key in _PATH_KEYS if tool_input.get(key)), "")


def _has_domain(url: str, pattern: str) -> bool:
    """A leading `*.` stands for any subdomains. Any other `*` stays between two dots."""
    try:
        host = (urlsplit(url.replace("\\", "/")).hostname or "").rstrip(".").split(".")
    except ValueError:
        return False
    labels = pattern.strip().lower().rstrip(".").split(".")
    if labels[0] == "*":
        host = host[-len(labels) :]
    return len(host) == len(labels) and all(map(wildcard_match, host, labels))
