"""`trial.configuration`: what the build was given, and what it says that it loaded."""

from dataclasses import dataclass
from typing import Any

from forkprobe.boundaries.table import canonical_mode
from forkprobe.discovery.sdk import only_queries_with_string
from forkprobe.evidence import signs
from forkprobe.lane.config.flags import MANAGED_FLAG
from forkprobe.lane.config.plugins import enabled_plugins, is_loaded
from forkprobe.lane.config.reading import object_at, objects_in, parse_object, read_text
from forkprobe.lane.config.settings import (
    Hook,
    hooks_of,
    inline_or_file,
    label,
    rules_of,
    settings_files,
    settings_in,
)
from forkprobe.model.wire import Call
from forkprobe.probing import guards
from forkprobe.probing.core import TrialCore
from forkprobe.probing.definitions import unloaded_types
from forkprobe.probing.dropped_variables import dropped_variables
from forkprobe.probing.further import may_have_teams
from forkprobe.probing.hooks.matchers import SOMETIMES_OFFERED
from forkprobe.probing.ignored_parts import ignored_parts
from forkprobe.probing.prompts import CommandLine
from forkprobe.probing.rule_calls import RuleCall, add_skills_for_rules, may_have_deny_rules, rule_calls
from forkprobe.probing.servers import McpServer, servers_of
from forkprobe.probing.tracing.doubts import doubted_steps
from forkprobe.probing.tracing.ignored_files import doubt_about_ignored_files
from forkprobe.probing.turn_limit import may_limit_main
from forkprobe.probing.unreadable_plugins import doubted_plugins
from forkprobe.sandbox.environment import forced_variables


@dataclass(frozen=True)
class SettingsSource:
    """The settings of one file or flag, as it gives them or as the build loaded them."""

    name: str
    """`user`, `project`, `local`, `flag` or `managed`; `effective` for all of them merged."""
    label: str
    """The file or flag, as the lane's owner knows it."""
    content: dict[str, Any] | None
    """None if there is no JSON object."""

    def rules(self, kind: str) -> list[str]:
        """Its `allow`, `ask` or `deny` rules."""
        return rules_of(self.content or {}, kind)

    @property
    def hooks(self) -> list[Hook]:
        """Its hooks."""
        return hooks_of(self.content or {})


@dataclass(frozen=True)
class Configuration:
    """The flags, settings and plugins of one trial. What the build loaded needs `rig.ask_settings`."""

    _trial: TrialCore

    canonical_mode = staticmethod(canonical_mode)

    @property
    def command_line(self) -> CommandLine:
        """The lane's own arguments, from every start of the build."""
        return CommandLine(self._trial.recording.arguments)

    @property
    def sources(self) -> list[SettingsSource]:
        """The settings that the build is meant to load."""
        given = settings_in(self._trial.sandbox.root, self._trial.recording.arguments)
        return [SettingsSource(each.source, each.label, each.content) for each in given]

    @property
    def replaced_sources(self) -> list[SettingsSource]:
        """Each `--settings` and each `--managed-settings` but the last, which alone the build reads."""
        workspace = self._trial.sandbox.workspace
        return [
            SettingsSource(name, flag, parse_object(inline_or_file(value, workspace)))
            for name, flag in (("flag", "--settings"), ("managed", MANAGED_FLAG))
            for value in self.command_line.values(flag)[:-1]
        ]

    @property
    def only_queries_with_string(self) -> bool:
        """Whether the file of `sdk.options` starts its sessions only by calling `query()` with a string."""
        file = (self._trial.lane.sdk.options or "").rpartition(":")[0]
        sandbox = self._trial.sandbox
        path = sandbox.workspace / self._trial.files.inputs.point(file, sandbox.root)
        return path.is_file() and only_queries_with_string(path, read_text(path))

    @property
    def deny_rules(self) -> list[str]:
        """The deny rules in the lane's settings and flags."""
        return guards.deny_rules(self._trial)

    @property
    def may_have_deny_rules(self) -> bool:
        """Whether the lane may have a deny or ask rule. This is known before the launch."""
        return may_have_deny_rules(self._trial)

    @property
    def may_have_turn_limit(self) -> bool:
        """Whether main may have a turn limit. This is known before the launch."""
        return may_limit_main(self._trial)

    @property
    def may_have_teams(self) -> bool:
        """Whether the lane may turn on agent teams. This is known before the launch."""
        return may_have_teams(self._trial)

    @property
    def may_have_bash_sandbox(self) -> bool:
        """Whether the lane may turn on the build's Bash sandbox. This is known before the launch."""
        return self._trial.files.names_bash_sandbox

    def prepare_rule_calls(self) -> None:
        """Before the launch: add what the calls of `rule_calls` need."""
        add_skills_for_rules(self._trial)

    def rule_calls(self) -> list[RuleCall]:
        """In main's part: each deny or ask rule of the lane's, with a harmless call that it names."""
        return rule_calls(self._trial)

    @staticmethod
    def is_built_in_tool(name: str) -> bool:
        """Whether builds are known to have a tool of this name, or had one."""
        return name in (*SOMETIMES_OFFERED, "Task")

    def denies(self, call: Call) -> bool:
        """Whether one of the lane's deny rules applies to a call."""
        return bool(guards.rules_meeting(self._trial, self.deny_rules, call))

    @property
    def skipped_files(self) -> list[str]:
        """The settings files that `--setting-sources` keeps the build from reading."""
        read = {source.label for source in self.sources}
        return [name for name in map(label, settings_files(self._trial.sandbox.root)) if name not in read]

    @property
    def ignored_parts(self) -> dict[str, str]:
        """Each restriction or variable that the build ignores with no error, and what is wrong with it."""
        return ignored_parts(self._trial, self.effective.content or {})

    @property
    def doubted_files(self) -> dict[str, str]:
        """Each file or folder that cannot be probed as production has it, and why."""
        notes = self._trial.recording.noted("moved")
        moved = {name: doubt for note in notes for name, doubt in note["doubts"].items()}
        return self._trial.files.inputs.doubts | doubted_plugins(self._trial) | moved

    def doubted_steps(self) -> dict[str, str]:
        """Each set-up step that reads what the fingerprint lacks, and why. It needs `rig.trace_setup`."""
        return doubted_steps(self._trial)

    async def dropped_variables(self) -> dict[str, str]:
        """Each restricting variable in the settings' `env` that the build does not set, and why."""
        return await dropped_variables(self._trial)

    async def doubt_about_ignored_files(self, *, only_hooks: bool = False) -> str | None:
        """In place of `play`: why the lane is held, if it ends well without an ignored file that it uses."""
        return await doubt_about_ignored_files(self._trial, only_hooks=only_hooks)

    def loaded(self, name: str) -> SettingsSource:
        """What the build loaded from one source. Its `content` is None if that is nothing."""
        by_source = {source["source"]: source["settings"] for source in self._answer.get("sources", [])}
        builds_name = "policySettings" if name == "managed" else f"{name}Settings"
        return SettingsSource(name, builds_name, by_source.get(builds_name))

    @property
    def effective(self) -> SettingsSource:
        """The settings that the build goes by, merged."""
        return SettingsSource("effective", "effective", self._answer.get("effective"))

    @property
    def errors(self) -> list[str]:
        """What the build found wrong in the settings, each with its file and key."""
        root = f"{self._trial.sandbox.root}/"
        parts = (
            (label(str(error.get("file")).removeprefix(root)), error.get("path"), error.get("message"))
            for error in self._answer.get("errors") or []
        )
        return [": ".join(filter(None, each)) for each in parts]

    @property
    def allow_rules(self) -> list[str]:
        """The allow rules that count: an untrusted project's own do not."""
        return guards.allow_rules(self._trial)

    @property
    def trust_warning(self) -> str | None:
        """The build's warning that an untrusted workspace's rules do not count."""
        return signs.ignored_rules(self._trial.recording)

    @property
    def asks_for_trust(self) -> bool:
        """Whether the build went no further than asking a person to trust the workspace."""
        return not self._trial.recording.requests and signs.asks_for_trust(self._trial.recording)

    @property
    def lacked_prompt(self) -> bool:
        """Whether the build stopped because it was given no prompt."""
        return signs.lacked_a_prompt(self._trial.recording)

    @property
    def plugins(self) -> dict[str, bool]:
        """Each enabled plugin, as `name@marketplace`, and whether the build lists it as loaded."""
        sources = {str(plugin.get("source")) for plugin in self._listed("plugins")}
        return {name: is_loaded(name, sources) for name in enabled_plugins([self.effective.content or {}])}

    @property
    def plugin_errors(self) -> dict[str, str]:
        """What the build found wrong with each plugin."""
        return {str(e.get("plugin")): str(e.get("message")) for e in self._listed("plugin_errors")}

    @property
    def server_errors(self) -> list[tuple[str, str]]:
        """The name of each MCP server that the build skipped, and why."""
        return [(str(e.get("name")), str(e.get("message"))) for e in self._listed("mcp_server_errors")]

    @property
    def servers(self) -> list[McpServer] | None:
        """The lane's MCP servers, and what became of each. None if the build did not list them."""
        return servers_of(self._trial)

    @property
    def variables(self) -> dict[str, str]:
        """The lane's `env`, under the `env` of its SDK application and of each of its settings."""
        return guards.lane_variables(self._trial)

    @property
    def unloaded_types(self) -> dict[str, str]:
        """Each agent type that the lane defines and the build did not load, and what to look at."""
        return unloaded_types(self._trial)

    @property
    def forced_variables(self) -> list[str]:
        """A sentence for each variable that a trial sets and the lane does not, on what that may change."""
        own = self._trial.lane.env | object_at(self.effective.content, "env")
        return forced_variables(own, has_mode=bool(self.command_line.values("--permission-mode")))

    @property
    def _answer(self) -> dict[str, Any]:
        return self._trial.recording.settings or {}

    def _listed(self, key: str) -> list[dict[str, Any]]:
        return objects_in(self._trial.recording.init.get(key))
