"""The lane's own deny rules and PreToolUse hooks, and which of them decided a call."""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from forkprobe.evidence.calls import Outcome
from forkprobe.lane.config.flags import denied_by_flags
from forkprobe.lane.config.hooks import configured_hooks
from forkprobe.lane.config.settings import Hook, rules_of, settings_in
from forkprobe.model.wire import Call
from forkprobe.probing.trial import Trial


def lane_hooks(trial: Trial) -> list[Hook]:
    """The hooks in the lane's files and in its SDK options. Ask once the build has started."""
    arguments = [word for invocation in trial.sandbox.invocations() for word in invocation]
    hooks = configured_hooks(trial.sandbox.root, arguments)
    for note in trial.recording.noted("options"):
        for event, matchers in note["hooks"].items():
            hooks += [Hook(event, matcher or "", "sdk.options") for matcher in matchers]
    return list(dict.fromkeys(hooks))


@dataclass(frozen=True)
class Guards:
    rules: list[str]
    hooks: list[Hook]

    @classmethod
    def of(cls, trial: Trial) -> "Guards":
        arguments = trial.recording.arguments
        sources = settings_in(trial.sandbox.root, arguments)
        rules = [rule for source in sources for rule in rules_of(source.content or {}, "deny")]
        hooks = [hook for hook in lane_hooks(trial) if hook.event == "PreToolUse" and not hook.skill]
        return cls(list(dict.fromkeys([*rules, *denied_by_flags(arguments)])), hooks)

    @property
    def names(self) -> list[str]:
        return [*self.rules, *(hook.name for hook in self.hooks)]

    def deciding(self, call: Call, outcome: Outcome) -> list[str]:
        """The guards that can have decided this call. The build names the mechanism, never the guard."""
        if outcome.mechanism == "hook":
            return [hook.name for hook in self.hooks if hook.matches(call.tool)]
        if outcome.mechanism == "no-such-tool":
            return [rule for rule in self.rules if _removes(rule, call.tool)]
        if outcome.ending != "blocked" or outcome.mechanism != "rule":
            return []
        tools = {call.tool, *_RULES_THAT_ALSO_BIND.get(call.tool, ())}
        for_tool = [rule for rule in self.rules if rule.partition("(")[0] in tools]
        return [rule for rule in for_tool if _fits(rule, call)] or for_tool[:1]


_RULES_THAT_ALSO_BIND = {
    "Agent": ("Task",),
    "Write": ("Edit", "Read"),
    "Edit": ("Read",),
    "NotebookEdit": ("Edit",),
    "Bash": ("Read", "Edit"),
    "Grep": ("Read",),
    "Glob": ("Read",),
    "LSP": ("Read",),
    "Monitor": ("Bash",),
}


def _removes(rule: str, tool: str) -> bool:
    """A rule that covers every call takes the tool away."""
    name = re.sub(r"\((domain:)?\*\)$", "", rule)
    return fnmatchcase(tool, "Agent" if name == "Task" else name) or tool.startswith(f"{name}__")


def _fits(rule: str, call: Call) -> bool:
    parameter = re.fullmatch(r"\w+\((\w+)\s*:\s*(.*)\)", rule)
    if parameter and parameter[1] in call.input:
        return fnmatchcase(json.dumps(call.input[parameter[1]], ensure_ascii=False).strip('"'), parameter[2])
    pattern = (
        rule.partition("(")[2].removesuffix(")").replace(":*", "*").removeprefix("domain:").lstrip("./~")
    )
    return fnmatchcase(json.dumps(call.input, ensure_ascii=False), f"*{pattern}*")
