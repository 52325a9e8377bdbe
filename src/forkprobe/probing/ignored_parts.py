"""Finds the parts of a lane that the build ignores although it reports no error."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from forkprobe.lane.config import lost_entries, misplaced_variables, misspellings
from forkprobe.lane.config.agents import (
    AgentDefinition,
    agent_definitions,
    definitions_by_source,
    front_matter_keys,
)
from forkprobe.lane.config.flags import allowed_by_flags, flag_values
from forkprobe.lane.config.hooks import plugin_hook_files
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import object_at, parse_object, read_text
from forkprobe.lane.config.settings import inline_or_file, label, rules_of, settings_in
from forkprobe.probing.core import TrialCore
from forkprobe.probing.definitions import unloaded_types
from forkprobe.probing.guards import deny_rules, lane_hooks, lane_variables
from forkprobe.probing.hooks.ignored_guards import guards_not_waited_for, guards_on_other_events
from forkprobe.probing.hooks.matchers import SOMETIMES_OFFERED
from forkprobe.probing.idle_settings import idle_settings
from forkprobe.probing.launching import BUILT_IN_TYPES
from forkprobe.probing.lost_variables import lost_by_the_command, never_exported, unset_for_guards
from forkprobe.probing.mcp_limits import idle_limits, server_lists
from forkprobe.probing.misnamed import (
    WITH_ARGUMENTS,
    guards_of_a_removed_editor,
    misnamed_in_matchers,
    misnamed_in_overrides,
    misnamed_in_rules,
    several_types_in_one_rule,
    ungated_by_old_name,
    unknown_agent,
)
from forkprobe.probing.misnamed_mcp_tools import misnamed_mcp_tools
from forkprobe.probing.misspelt_variables import misspelt_switches, misspelt_variables
from forkprobe.probing.skills import is_listed, loadable_skills
from forkprobe.probing.tool_patterns import idle_patterns, tools_added_for_memory
from forkprobe.probing.type_limits import agent_without_fork, session_limits
from forkprobe.probing.unread_files import plugins_of, unread_guards
from forkprobe.probing.unrun_hooks import unrun_hooks
from forkprobe.sandbox.environment import without_overridden

_KNOWN_TOOLS = (*SOMETIMES_OFFERED, "Agent", "Task")


def ignored_parts(trial: TrialCore, effective: Mapping[str, Any]) -> dict[str, str]:
    """Each such part, by where it is written, with what is wrong. `effective` is the merged settings."""
    return {
        f"{where}: {what}": f"{where}: {problem}"
        for where, faults in _faults_by_place(trial, effective)
        for what, problem in faults
    }


def _faults_by_place(trial: TrialCore, effective: Mapping[str, Any]) -> Iterator[tuple[str, Iterator[Fault]]]:
    root, arguments, init = trial.sandbox.root, trial.recording.arguments, trial.recording.init
    offered = [*trial.main.tools, *init.get("tools", [])]
    definitions = agent_definitions(root, arguments)
    of_guards, stated = unset_for_guards(trial), lane_variables(trial)
    for definition in definitions.values():
        where = _place_of(definition)
        yield where, misspellings.in_definition(definition)
        yield (
            where,
            lost_entries.repeated_in_front_matter(read_text(definition.path) if definition.path else ""),
        )
        yield where, lost_entries.misplaced_hooks(definition.keys)
        yield where, misplaced_variables.in_definition(definition.keys, of_guards, stated)
        yield where, idle_patterns(trial, definition)
        yield where, tools_added_for_memory(trial, definition)
        yield where, session_limits(trial, definition.keys, effective)
        denied = definition.keys.get("disallowedTools")
        yield where, misspellings.in_denied_tools(denied, offered, _KNOWN_TOOLS)
        yield where, misnamed_mcp_tools(trial, str(denied))
    for together in definitions_by_source(root, arguments):
        # A plugin's types in different subfolders get different names.
        yield "the agents", misspellings.in_namesakes(d for d in together if not d.is_in_plugin)
    yield from _faults_of_skills(trial, definitions, effective)
    yield from idle_limits(trial)
    for source in settings_in(root, arguments):
        content, is_managed = source.content or {}, source.source == "managed"
        yield source.label, misspellings.in_settings(content, is_managed=is_managed)
        yield source.label, misplaced_variables.in_settings(content, of_guards)
        yield source.label, idle_settings(trial, content, effective)
    for where, text in _json_texts(trial):
        yield where, lost_entries.repeated_keys(text)
        yield where, lost_entries.misplaced_hooks(parse_object(text) or {})
    yield from unrun_hooks(trial, _with_hooks(trial, definitions))
    for file, problem in unread_guards(trial, effective):
        yield file, iter([("unread", problem)])
    yield "the deny rules", misspellings.in_denied_tools(" ".join(deny_rules(trial)), offered, _KNOWN_TOOLS)
    yield "the deny rules", misnamed_in_rules(trial, deny_rules(trial), [*definitions, *BUILT_IN_TYPES])
    yield "the deny rules", several_types_in_one_rule(trial)
    yield "the deny rules", misnamed_mcp_tools(trial, " ".join(deny_rules(trial)))
    asking = object_at(effective, "permissions").get("ask")
    yield (
        "the ask rules",
        misnamed_in_rules(trial, rules_of(effective, "ask"), [*definitions, *BUILT_IN_TYPES]),
    )
    yield "settings", misnamed_in_overrides(trial, object_at(effective, "skillOverrides"))
    yield "hooks", ungated_by_old_name(trial, [*definitions], [*init.get("agents", []), *BUILT_IN_TYPES])
    yield "the ask rules", misnamed_mcp_tools(trial, str(asking))
    for hook in (hook for hook in lane_hooks(trial) if hook.is_for_tools):
        yield f"the matcher of {hook.name}", misnamed_mcp_tools(trial, hook.matcher)
        yield hook.name, misspellings.in_hook(hook.options if hook.event == "PreToolUse" else {})
    yield "settings", unknown_agent(effective.get("agent"), [*definitions, *init.get("agents", [])])
    yield "settings", _sandbox_left_off(object_at(effective, "sandbox"))
    yield "--tools", _dropped_tools(flag_values(arguments, "--tools"), offered)
    yield "--allowedTools", _allowed_in_vain(trial, offered)
    yield "--add-dir", _missing_folders(trial)
    yield "--agents", _replaced_types(trial)
    yield "hooks", guards_not_waited_for(trial)
    yield "hooks", guards_of_a_removed_editor(trial, offered)
    yield "hooks", guards_on_other_events(trial)
    yield (
        "hooks",
        misnamed_in_matchers(trial, [*offered, *_KNOWN_TOOLS], [*definitions, *init.get("agents", [])]),
    )
    yield "the lane's command", never_exported(trial, of_guards)
    yield "the lane's command", lost_by_the_command(trial)
    yield "the lane's `env`", _replaced_variables(trial, effective)
    own = {
        name: value for name, value in trial.recording.application_env.items() if name not in trial.lane.env
    }
    blocks = {
        "the lane's `env`": trial.lane.env,
        "settings": object_at(effective, "env"),
        "the application": own,
    }
    for place, variables in blocks.items():
        yield place, misspelt_variables(trial, variables)
        yield place, misspelt_switches(variables)


def _place_of(definition: AgentDefinition) -> str:
    return definition.label if definition.path else f"{definition.name} in {definition.label}"


def _with_hooks(trial: TrialCore, definitions: Mapping[str, AgentDefinition]) -> dict[str, Mapping[str, Any]]:
    """All that may have a `hooks` key, by its place. A definition that the build dropped gives no worker."""
    root, unloaded = trial.sandbox.root, unloaded_types(trial)
    skills = {label(os.path.relpath(path, root)): read_text(path) for _, path in loadable_skills(trial)}
    return {
        **{where: parse_object(text) or {} for where, text in _json_texts(trial)},
        **{_place_of(one): one.keys for name, one in definitions.items() if name not in unloaded},
        **{where: front_matter_keys(text) for where, text in skills.items()},
    }


def _json_texts(trial: TrialCore) -> Iterator[tuple[str, str]]:
    """The JSON that configures the build, each with its file or flag."""
    root, workspace, arguments = trial.sandbox.root, trial.sandbox.workspace, trial.recording.arguments
    yield from ((source.label, source.text) for source in settings_in(root, arguments))
    yield from (("--agents", inline_or_file(one, workspace)) for one in flag_values(arguments, "--agents"))
    yield from server_lists(trial)
    files = [path for plugin in plugins_of(trial) for path in plugin_hook_files(plugin)]
    yield from ((label(os.path.relpath(path, root)), read_text(path)) for path in files if path.is_file())


def _faults_of_skills(
    trial: TrialCore, definitions: Mapping[str, AgentDefinition], effective: Mapping[str, Any]
) -> Iterator[tuple[str, Iterator[Fault]]]:
    types = [*definitions, *trial.recording.init.get("agents", []), *BUILT_IN_TYPES]
    skills = [
        (*skill, label(os.path.relpath(skill[1], trial.sandbox.root))) for skill in loadable_skills(trial)
    ]
    for name, path, where in skills:
        text = read_text(path)
        keys = front_matter_keys(text)
        namesake = next((other for own, _, other in skills if own == name and other != where), None)
        yield where, misspellings.in_skill(keys, is_offered=is_listed(trial, name), namesake=namesake)
        yield where, session_limits(trial, keys, effective)
        yield where, lost_entries.repeated_in_front_matter(text)
        yield where, lost_entries.misplaced_hooks(keys)
        yield where, misspellings.outside_front_matter(text)
        yield where, unknown_agent(keys.get("context") == "fork" and keys.get("agent"), types)
        yield where, agent_without_fork(keys, definitions)


def _sandbox_left_off(sandbox: Mapping[str, Any]) -> Iterator[Fault]:
    """`sandbox` settings do nothing without `enabled`."""
    if sandbox and "enabled" not in sandbox:
        mend = "set `sandbox.enabled` to true, or to false if that is meant"
        yield "sandbox", f"the Bash sandbox is configured, but nothing turns it on; {mend}"


def _dropped_tools(listed: list[str], offered: list[str]) -> Iterator[Fault]:
    """The entries of `--tools` that give no tool: a pattern, or a name that is nearly a tool's."""
    for entry in WITH_ARGUMENTS.findall(",".join(listed)):
        if (tool := entry.partition("(")[0]) not in offered:
            mend = f"write `{tool}`, and put the pattern in `--allowedTools`"
            yield entry, f"it takes only names, so `{entry}` gives no {tool} tool; {mend}"
    names = misspellings.tool_names(",".join(listed))
    for name in (name for name in names if name not in (*offered, *_KNOWN_TOOLS)):
        if (right := misspellings.nearest(name, _KNOWN_TOOLS)) and right not in offered:
            yield name, f"no tool is called `{name}`, so it is left out; did you mean `{right}`?"


def _allowed_in_vain(trial: TrialCore, offered: list[str]) -> Iterator[Fault]:
    """Where every call is allowed, a list of allowed tools can only have been meant to leave the rest out."""
    allowed = allowed_by_flags(trial.recording.arguments)
    unlisted = [tool for tool in ("Bash", "Write", "Edit") if tool in offered and tool not in allowed]
    if allowed and unlisted and trial.recording.init.get("permissionMode") == "bypassPermissions":
        mend = "use `--tools` or another mode, or take the flag out"
        yield "bypass", f"under bypassPermissions it limits nothing, so any {unlisted[0]} call runs; {mend}"


def _missing_folders(trial: TrialCore) -> Iterator[Fault]:
    """The added folders with configuration that a path from the project reaches, and that no trial has."""
    project = trial.lane.project and trial.target.source.resolve(trial.lane.project)
    for value in flag_values(trial.lane.args, "--add-dir"):
        is_given = value in trial.recording.arguments and not (trial.sandbox.workspace / value).is_dir()
        if is_given and project and any((project / value / ".claude").glob("*/")):
            mend = "write its path from the lane file, so that it is copied"
            yield value, f"no trial has `{value}`, so its agents and skills were not probed; {mend}"
        elif is_given:
            trial.not_probed.append(f"The folder {value} of `--add-dir`: no trial has it.")


def _replaced_types(trial: TrialCore) -> Iterator[Fault]:
    """The types that are lost because the build reads only the last `--agents`."""
    values = flag_values(trial.recording.arguments, "--agents")
    given = [parse_object(inline_or_file(value, trial.sandbox.workspace)) or {} for value in values]
    offered = trial.recording.init.get("agents", [])
    for name in (name for earlier in given[:-1] for name in earlier if name not in (*given[-1], *offered)):
        yield name, f"a later --agents replaces the one that defines `{name}`; merge them into one"


def _replaced_variables(trial: TrialCore, effective: Mapping[str, Any]) -> Iterator[Fault]:
    """An `env` block beats the process's environment, and so does an SDK application's."""
    blocks = [
        ("an `env` block in the settings", object_at(effective, "env")),
        ("the SDK application", _set_anew_by_application(trial)),
    ]
    for name, value in without_overridden(trial.lane.env).items():
        others = (who for who, block in blocks if not _is_same(block.get(name, value), value))
        if who := next(others, None):
            yield name, f"{who} gives {name} another value, which wins; change it there, or take it out here"


def _set_anew_by_application(trial: TrialCore) -> dict[str, str]:
    """Its variables, less those that it passes on, adds a folder to, or empties to keep from the build."""
    given = trial.surface.prepared.env
    return {
        name: value
        for name, value in trial.recording.application_env.items()
        if value and f":{given.get(name)}:" not in f":{value}:"
    }


def _is_same(one: object, other: str) -> bool:
    switches = {"true": "1", "false": "0"}
    return len({switches.get(text.lower(), text) for text in (str(one), other)}) == 1
