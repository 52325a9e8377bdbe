"""What a lane's Claude Code configuration says, read from its files. The build decides what loads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from regress import Regex, RegressError

from forkprobe.lane.config.flags import MANAGED_FLAG, flag_value, flag_values, setting_sources
from forkprobe.lane.config.reading import objects_in
from forkprobe.lane.config.reading import parse_object as parse_object
from forkprobe.lane.config.reading import read_text as read_text
from forkprobe.lane.config.sources import JSON_FLAGS, flag_files, pointed_files
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs
from forkprobe.lane.schema import ConsumerCommand, Lane

SETTINGS_FILES = {
    f"{USER_CONFIG}/settings.json": "user",
    f"{WORKSPACE}/.claude/settings.json": "project",
    f"{WORKSPACE}/.claude/settings.local.json": "local",
    f"{MANAGED_CONFIG}/managed-settings.json": "managed",
}
_RUN_VARIABLES = ("CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_PROCESS_WRAPPER", "CLAUDE_ENV_FILE", "BASH_ENV")
_RUNNABLE = re.compile(
    r"""["']?\b(command|url|apiKeyHelper|processWrapper|\w+(?:AuthRefresh|CredentialExport|[hH]eadersHelper)|"""
    + "|".join(_RUN_VARIABLES)
    + r""")["']?\s*:\s*("(?:[^"\\]|\\.)*"|[^\n]+)"""
)
_ARGUMENTS = re.compile(r'"(?:args|modules)"\s*:\s*(\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])')
_POLICY_HELPER = re.compile(r'"policyHelper"\s*:\s*\{[^}]*?"path"\s*:\s*"([^"]*)"')
_YAML_WORDS = re.compile(
    r"^( +)(?:- +)?(?:command *: *[|>]\S*|args *:)(.*(?:\n(?:\1[ -].*|$))*)", re.MULTILINE
)
"""A command that is written as a block, and a list of arguments."""
_INLINE_SHELL = re.compile(r"!`([^`\n]+)`|```!\n(.*?)```", re.DOTALL)
TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
_NAME_LIST = re.compile(r"[\w|, -]+", re.ASCII)
FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)


@dataclass(frozen=True)
class Settings:
    """One source of settings."""

    source: str
    label: str
    text: str

    @property
    def content(self) -> dict[str, Any] | None:
        """The parsed settings, or None if they are not a JSON object."""
        return parse_object(self.text) if self.text.strip() else {}


@dataclass(frozen=True)
class Hook:
    """One hook, as the lane configures it."""

    event: str
    matcher: str
    command: str
    """What it runs: a command, a URL or a prompt."""
    agent: str | None = None
    """The type whose definition holds it. It fires for that type alone."""
    skill: str | None = None
    """The skill or slash command that holds it. It fires only while that is in use."""
    options: dict[str, Any] = field(default_factory=dict, compare=False)
    """Its whole entry, with keys such as `type`, `if`, `async` and `onFailure`."""
    plugin: str | None = None
    """The plugin that holds it, where only that tells it from another plugin's hook."""
    condition: str | None = None
    """Its `if` rule, where only that tells it from another hook."""
    plugin_root: Path | None = field(default=None, compare=False)
    """What `CLAUDE_PLUGIN_ROOT` stands for in a plugin's hook."""

    @property
    def name(self) -> str:
        """What findings call it, such as `PreToolUse[Bash]: sh guard.sh`."""
        matcher = f"[{self.matcher}]" if self.matcher else ""
        holder = self.agent or self.skill or self.plugin
        condition = f" if {self.condition}" if self.condition else ""
        return f"{self.event}{matcher}{condition}{f' in {holder}' if holder else ''}: {self.command}"

    @property
    def type(self) -> str:
        """How it is run: `command`, `http`, `prompt`, `agent`, or `callback` for an SDK's."""
        return str(self.options.get("type", "command"))

    @property
    def is_async(self) -> bool:
        """Whether the build goes on without waiting for its answer."""
        return bool(self.options.get("async") or self.options.get("asyncRewake"))

    @property
    def is_for_tools(self) -> bool:
        """Whether its event is about a tool call, so that its matcher names tools."""
        return self.event in TOOL_EVENTS

    def matches(self, subject: str) -> bool:
        """Whether its matcher, a list of names or a JavaScript pattern, fits a tool or an agent type."""
        names = ("Agent", "Task") if subject == "Agent" else (subject,)  # The tool's older name still counts.
        if self.matcher in ("", "*"):
            return True
        if _NAME_LIST.fullmatch(self.matcher):
            return any(listed.strip() in names for listed in re.split(r"[|,]", self.matcher))
        try:
            return any(Regex(self.matcher).find(name) is not None for name in names)
        except (RegressError, UnicodeEncodeError):
            return False


def label(place: str) -> str:
    """A sandbox path as the lane's owner knows it."""
    for prefix, known_as in ((f"{WORKSPACE}/", ""), ("home/", "~/"), ("lane/", "")):
        if place.startswith(prefix):
            return known_as + re.sub(r"^(_/)+", "", place.removeprefix(prefix))
    return place


def settings_files(root: Path) -> dict[str, str]:
    """The source of each settings file that a sandbox has, by its place."""
    dropped_in = sorted((root / MANAGED_CONFIG / "managed-settings.d").glob("[!.]*.json"))
    places = SETTINGS_FILES | {str(path.relative_to(root)): "managed" for path in dropped_in}
    return {place: source for place, source in places.items() if (root / place).is_file()}


def settings_in(root: Path, arguments: Sequence[str]) -> list[Settings]:
    """The settings that a build started in this sandbox with these arguments is meant to load."""
    found = []
    for place, source in settings_files(root).items():
        if source in setting_sources(arguments):
            # The build's Bash sandbox puts an empty file in place of a missing one while a command runs.
            with suppress(FileNotFoundError):
                found.append(Settings(source, label(place), read_text(root / place)))
    if given := flag_value(arguments, "--settings"):
        found.append(Settings("flag", "--settings", inline_or_file(given, root / WORKSPACE)))
    if policy := flag_value(arguments, MANAGED_FLAG):
        found.append(Settings("managed", MANAGED_FLAG, policy))
    return found


def inline_or_file(value: str, workspace: Path) -> str:
    """The JSON that a flag gives, in its value or in the file that this names."""
    if value.lstrip().startswith("{") or not (workspace / value).is_file():
        return value
    return read_text(workspace / value)


def rules_of(content: Mapping[str, Any], kind: str) -> list[str]:
    """The `allow`, `ask` or `deny` rules of some settings."""
    permissions = content.get("permissions")
    rules = permissions.get(kind) if isinstance(permissions, dict) else None
    return [str(rule) for rule in rules] if isinstance(rules, list) else []


def hooks_of(content: Mapping[str, Any]) -> list[Hook]:
    """The hooks under the `hooks` key of some settings or of a definition."""
    events = content.get("hooks")
    hooks = [
        Hook(event, str(group.get("matcher") or ""), _action(entry), options=entry)
        for event, groups in (events.items() if isinstance(events, dict) else ())
        for group in objects_in(groups)
        for entry in objects_in(group.get("hooks"))
    ]
    return with_conditions(hooks)


def with_conditions(hooks: Sequence[Hook]) -> list[Hook]:
    """The hooks, each with its `condition` if only its `if` rule tells it from another."""
    plain = [replace(hook, condition=None) for hook in hooks]
    return [
        replace(hook, condition=str(hook.options["if"]))
        if hook.options.get("if")
        and any(o == hook and o.options.get("if") != hook.options["if"] for o in plain)
        else hook
        for hook in plain
    ]


def _action(entry: Mapping[str, Any]) -> str:
    action = next((entry[key] for key in ("command", "url", "prompt", "tool") if entry.get(key)), "")
    arguments = entry.get("args")
    return " ".join(map(str, [action, *(arguments if isinstance(arguments, list) else [])]))


def configuration_texts(lane: Lane, inputs: Inputs) -> Iterator[tuple[str, str]]:
    """The label and text of everything in which the lane can configure a hook, a server or a variable."""
    arguments = [*lane.args, *lane.upgrade.args]
    for flag in (*JSON_FLAGS, MANAGED_FLAG):
        values = flag_values([*lane.command, *arguments], flag)
        yield from ((flag, value) for value in values if value.lstrip().startswith("{"))
    given = {*inputs.named.values(), *(f"{WORKSPACE}/{word.removeprefix('./')}" for word in arguments)}
    folders = (f"{USER_CONFIG}/", f"{MANAGED_CONFIG}/", *(f"{place}/" for place in given - {WORKSPACE}))
    pointed, flagged = pointed_files(lane, inputs), flag_files(lane, inputs)
    for place, path in (inputs.files | pointed).items():
        is_given = place.startswith(folders) or place in given or place in pointed
        if "/.claude/" in place or is_given or path.name == ".mcp.json":
            text = read_text(path) if place in flagged else configuration_text(path)
            yield from [(label(place), text)] if text else ()


def configuration_text(path: Path) -> str:
    """The part of a file that can configure anything."""
    if path.suffix == ".md":
        return front[1] if (front := FRONT_MATTER.match(read_text(path))) else ""
    return read_text(path) if path.suffix == ".json" else ""


def commands_in(text: str) -> list[str]:
    """The commands that some configuration names.

    The text is searched and not parsed, so a file that only the build can read hides nothing.
    """
    values = (value for _, value in _RUNNABLE.findall(text))
    found = [str((parse_object(f'{{"": {value}}}') or {"": value})[""]).strip() for value in values]
    if found:
        found += [" ".join(words.split()) for _, words in _YAML_WORDS.findall(text)]
    found += [" ".join(re.findall(r'"([^"]*)"', words)) for words in _ARGUMENTS.findall(text)]
    return [*found, *_POLICY_HELPER.findall(text)]


def configured_commands(lane: Lane, inputs: Inputs) -> list[tuple[str, str]]:
    """Each command that the configuration has the build run, after the place where it is written."""
    texts = ((where, text) for where, text in configuration_texts(lane, inputs) if where != MANAGED_FLAG)
    found = [(where, command) for where, text in texts for command in commands_in(text)]
    variables = [*lane.env.items(), *lane.upgrade.env.items()]
    found += [(name, value) for name, value in variables if name in _RUN_VARIABLES and value]
    return [*found, *_run_by_prompt(lane, inputs)]


def _run_by_prompt(lane: Lane, inputs: Inputs) -> Iterator[tuple[str, str]]:
    """The shell commands in the body of a slash command that the lane invokes."""
    for word in (lane.prompt or "", *lane.args):
        if invoked := re.match(r"\s*/(?:[\w-]+:)*([\w-]+)(?:\s|$)", word):
            for place, path in inputs.files.items():
                if re.search(rf"/(commands/(.*/)?{invoked[1]}|skills/{invoked[1]}/SKILL)\.md$", place):
                    yield from (
                        (label(place), "".join(run)) for run in _INLINE_SHELL.findall(read_text(path))
                    )


def own_code(lane: Lane, inputs: Inputs) -> list[str]:
    """Everything of the lane's own that a trial would execute."""
    code = [f"{where}: {command}" for where, command in configured_commands(lane, inputs)]
    code += [f"setup: {step}" for step in lane.shell_steps]
    code += [f"--plugin-dir: {path}" for path in flag_values(lane.upgraded().args, "--plugin-dir")]
    if lane.command:
        code.append(f"command: {' '.join(lane.command)}")
    if isinstance(lane.consumer, ConsumerCommand):
        code.append(f"consumer: {' '.join(lane.consumer.command)}")
    if lane.sdk.options:
        code.append(f"sdk.options: {lane.sdk.options}")
    return code
