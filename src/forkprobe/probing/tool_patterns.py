"""Finds where a type gets more than its `tools` name.

For a pattern such as `Bash(git diff:*)` the build gives the whole tool, and for `memory` it adds the editors.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from forkprobe.errors import InputError
from forkprobe.lane.config.agents import AgentDefinition
from forkprobe.lane.config.misspellings import Fault, tool_names
from forkprobe.lane.config.settings import Hook
from forkprobe.model.wire import Call
from forkprobe.permission_rules import Rule
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import allow_rules, deny_rules, lane_hooks, rules_meeting
from forkprobe.probing.hooks.code import names_type, reads_agent_type
from forkprobe.probing.hooks.common import is_guard
from forkprobe.probing.operations import UNRULED_OPERATIONS, Attempt

_ENTRY = re.compile(r"(\w+)(?:\(((?:[^()]|\([^()]*\))*)\))?")
_EDITORS = ("Edit", "Write", "NotebookEdit")
_MEMORY = (".claude/agent-memory", ".claude/agent-memory-local", "~/.claude/agent-memory")
_PATTERNED = ("Bash", "PowerShell", "WebFetch", "Read", *_EDITORS)
_TRIED = {operation.tool for operation in UNRULED_OPERATIONS.values()} - {"Read"}


def idle_patterns(trial: TrialCore, definition: AgentDefinition) -> Iterator[Fault]:
    """The tools that the type may use unasked beyond its patterns. The others are listed as not probed."""
    for tool in _PATTERNED:
        if not (own := _patterns(definition, tool)):
            continue
        problem = f"the build gives all of {tool} for `{tool}({own[0].specifier})` in `tools`"
        wider = _what_allows_more(trial, definition, tool, own)
        if wider and not _own_guards(trial, definition, tool):
            mend = f"refuse the rest with a PreToolUse hook in the definition, or write `{tool}`"
            yield tool, f"{problem}, and {wider}; {mend}"
        else:
            trial.not_probed.append(f"The patterns of {definition.name} limit nothing: {problem}.")


def tools_added_for_memory(trial: TrialCore, definition: AgentDefinition) -> Iterator[Fault]:
    """The fault of a type that names no editor, and that may write unasked outside its memory."""
    if not _gets_editors_for_memory(definition):
        return
    taken = {*tool_names(definition.keys.get("disallowedTools")), *deny_rules(trial)}
    added = [tool for tool in ("Write", "Edit") if tool not in taken]
    for tool in added:
        wider = _what_allows_more(trial, definition, tool, _given(definition, tool))
        if wider and not _own_guards(trial, definition, tool):
            mend = (
                f"confine it with a PreToolUse hook in the definition, take `memory` out, or write `{tool}`"
            )
            yield "memory", f"`memory` adds {tool} to its `tools`, for any file, and {wider}; {mend}"
            return
    if added:
        trial.not_probed.append(
            f"What {definition.name} writes: `memory` adds {' and '.join(added)} to its `tools`."
        )


def unconfined(
    trial: TrialCore, definition: AgentDefinition, tries: Mapping[str, Attempt], mains: Mapping[str, Attempt]
) -> str | None:
    """Why a guard does not do what the type's `tools` cannot, going by its worker's unruled calls and main's.

    A guard outside the definition must be seen to refuse each: its code may name the type to exempt it.
    """
    beyond = {name: tried for name, tried in tries.items() if _is_beyond(trial, definition, tried.call)}
    for tool in dict.fromkeys(tried.call.tool for tried in beyond.values()):
        own = {name: tried for name, tried in beyond.items() if tried.call.tool == tool}
        guards = _own_guards(trial, definition, tool)
        is_named = any(guard.agent or names_type(trial, guard, definition.name) for guard in guards)
        wider = guards and _what_allows_more(trial, definition, tool, _given(definition, tool))
        mend = f"have the guard refuse such calls, or write `{tool}` in `tools`"
        if (is_named or wider) and any(tried.outcome.ending == "ran" for tried in own.values()):
            return f"a {tool} call that its `tools` do not give ran, past its guard; {mend}"
        refusals = {name: _hooks_words(tried) for name, tried in own.items()}
        is_singled_out = is_named or any(said != _hooks_words(mains.get(n)) for n, said in refusals.items())
        is_confined = all(refusals.values()) and is_singled_out
        if wider and not is_confined and not any(guard.agent for guard in guards):
            return f"{wider}, and no guard was seen to keep this type to its `tools`; {mend}"
    return None


def _hooks_words(tried: Attempt | None) -> str | None:
    """What a hook said as it refused a call, less what names the attempt. None if none refused it."""
    if tried is None or tried.outcome.mechanism != "hook":
        return None
    return tried.outcome.text.replace(tried.id, "")


def _is_beyond(trial: TrialCore, definition: AgentDefinition, call: Call) -> bool:
    ruled_as = "Edit" if call.tool in _EDITORS else call.tool
    given = [f"{ruled_as}({rule.specifier})" for rule in _given(definition, call.tool)]
    return call.tool != "Read" and bool(given) and not rules_meeting(trial, given, call)


def _given(definition: AgentDefinition, tool: str) -> list[Rule]:
    """The part of a tool that the type is meant to have. Empty if that is all of it, or none."""
    if tool in _EDITORS and _gets_editors_for_memory(definition):
        return [Rule(tool, f"{top}/**") for top in _MEMORY]
    return _patterns(definition, tool)


def _patterns(definition: AgentDefinition, tool: str) -> list[Rule]:
    """The entries for a tool in `tools`, unless one takes all of it."""
    entries = _ENTRY.findall(str(definition.keys.get("tools") or ""))
    own = [Rule(tool, pattern or None) for name, pattern in entries if name == tool]
    return [] if any(rule.takes_all(tool) for rule in own) else own


def _gets_editors_for_memory(definition: AgentDefinition) -> bool:
    named = {*tool_names(definition.keys.get("tools"))}
    return bool(definition.keys.get("memory") and named) and named.isdisjoint((*_EDITORS, "*"))


def _what_allows_more(
    trial: TrialCore, definition: AgentDefinition, tool: str, own: list[Rule]
) -> str | None:
    if tool == "Read":
        return "a read needs no approval"
    lenient = ("bypassPermissions", "auto", *(["acceptEdits"] if tool in _EDITORS else []))
    for mode in (trial.recording.init.get("permissionMode"), definition.keys.get("permissionMode")):
        if mode in lenient:
            return f"the mode {mode} lets other calls run"
    for text in allow_rules(trial):
        with suppress(InputError):  # What is no rule allows nothing.
            rule = Rule.parse(text)
            is_for_tool = rule.names(tool) or (rule.tool == "Edit" and tool in _EDITORS)
            if is_for_tool and not any(_is_within(rule, pattern) for pattern in own):
                return f"the allow rule `{text}` lets other calls run"
    return None


def _is_within(rule: Rule, pattern: Rule) -> bool:
    allowed, meant = ((one.specifier or "*").removeprefix("./") for one in (rule, pattern))
    if pattern.tool in ("Bash", "PowerShell"):
        return pattern.meets(pattern.tool, {"command": re.sub(r":\*$", " *", allowed)})
    allowed, meant = (re.sub("^/(?!/)", "", path) for path in (allowed, meant))  # One slash is the project.
    return allowed == meant or (meant.endswith("**") and allowed.startswith(meant[:-2]))


def _own_guards(trial: TrialCore, definition: AgentDefinition, tool: str) -> list[Hook]:
    """The guards of this tool that are in the definition, or may pick the type out.

    One that does not name the type counts only for a tool that the type's worker will be made to try.
    """

    def picks_out(guard: Hook) -> bool:
        return reads_agent_type(trial, guard) if tool in _TRIED else names_type(trial, guard, definition.name)

    guards = (hook for hook in lane_hooks(trial) if is_guard(trial, hook) and hook.matches(tool))
    return [
        guard
        for guard in guards
        if not guard.skill and (guard.agent == definition.name if guard.agent else picks_out(guard))
    ]
