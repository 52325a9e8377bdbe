"""One run of a hook, and whether it went wrong."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from forkprobe.errors import InputError
from forkprobe.evidence.recording import Frame
from forkprobe.lane.config.reading import object_at, parse_object
from forkprobe.lane.config.settings import TOOL_EVENTS, Hook
from forkprobe.permission_rules import Folders, Rule

WORKER_EVENTS = ("SubagentStart", "SubagentStop")
_AWAITED = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", *WORKER_EVENTS)
"""The script cannot go on until these hooks have ended. Any other may be cut short by the run's end."""

COMPLAINT = re.compile(
    r"^\S*python[\d.]*: can't open file.*"
    r"|^\S+: (line )?\d+: (\d+: Bad file descriptor|[Ss]yntax error|cannot open|Can't open).*",
    re.MULTILINE,
)
"""An interpreter's own words. It exits 2 after them, which the build takes for a decision to block."""
_MISPLACED = ("permissionDecision", "additionalContext", "updatedInput")
_REFUSAL = re.compile(r'"(permissionDecision|decision)"\s*:\s*"(deny|block)"')
_PLACEHOLDER = re.compile(r"\$\{(CLAUDE_\w+|user_config\.\w+)\}")
_TRACEBACK = "Traceback (most recent call last)"


def is_command_of(hook: Hook, command: str, variables: Mapping[str, str] | None = None) -> bool:
    """Whether `command` is the hook's. The build may fill in placeholders such as ${CLAUDE_PLUGIN_ROOT}.

    One that is not among `variables` may stand for anything.
    """
    if "${" not in hook.command:
        return command == hook.command

    def filled(name: str) -> str:
        if not variables or name not in variables:
            return ".*"
        return f"(?:{'|'.join(map(re.escape, filter(None, (f'${{{name}}}', variables[name]))))})"

    parts = enumerate(_PLACEHOLDER.split(hook.command))
    pattern = "".join(filled(part) if number % 2 else re.escape(part) for number, part in parts)
    return bool(re.fullmatch(pattern, command, re.DOTALL))


def is_interpreter_error(text: str) -> bool:
    """Whether a shell or Python complains in `text` that it could not run a script."""
    return bool(COMPLAINT.search(text))


@dataclass(frozen=True)
class HookRun:
    """One run of a hook: what it was given, and what it answered."""

    command: str
    input: Frame
    stdout: str
    stderr: str
    status: int | None
    """None if it was ended from outside."""
    variables: dict[str, str] = field(default_factory=dict)
    """The values of the placeholders that a command may hold."""
    plugin: str | None = None
    inner_guards: dict[str, bool] = field(default_factory=dict)
    """For an SDK hook: each callback that ran in it and can refuse, and whether that one did."""

    @property
    def event(self) -> str:
        """The event that set it off, such as `PreToolUse`."""
        return str(self.input.get("hook_event_name"))

    @property
    def agent_id(self) -> str | None:
        """The subagent that it ran for, or None for main."""
        return self.input.get("agent_id")

    @property
    def call_id(self) -> str | None:
        """The tool call that it was shown, if its event names one."""
        return self.input.get("tool_use_id")

    def is_of(self, hook: Hook) -> bool:
        """Whether it is a run of this hook."""
        key = "tool_name" if self.event in TOOL_EVENTS else "agent_type"
        has_subject = self.event in (*TOOL_EVENTS, *WORKER_EVENTS)
        is_agents_stop = hook.agent and (hook.event, self.event) == ("SubagentStop", "Stop")
        return (
            (hook.event == self.event or bool(is_agents_stop))
            and is_command_of(hook, self.command, self.variables)
            and hook.plugin in (None, self.plugin)
            and hook.agent in (None, self.input.get("agent_type"))
            and (not has_subject or hook.matches(str(self.input.get(key))))
            and (hook.condition is None or self._meets(hook.condition))
        )

    def _meets(self, condition: str) -> bool:
        folders = Folders(str(self.input.get("cwd") or "/"))
        try:
            rule = Rule.parse(condition)
        except InputError:
            return False
        return rule.meets(str(self.input.get("tool_name")), object_at(self.input, "tool_input"), folders)

    @property
    def answer(self) -> Frame:
        """The JSON that it printed. Empty if it printed anything else."""
        return parse_object(self.stdout) or {}

    @property
    def refuses(self) -> bool:
        """Whether it denies a call or asks about it, on purpose and in a form that the build reads."""
        if self.event == "PermissionRequest":
            decision = object_at(object_at(self.answer, "hookSpecificOutput"), "decision")
            return self.status == 0 and decision.get("behavior") == "deny"
        if self.status == 2:
            return not (is_interpreter_error(self.stderr) or self.stderr.startswith(_TRACEBACK))
        answer, specific = self.answer, object_at(self.answer, "hookSpecificOutput")
        if self.status != 0 or (specific and specific.get("hookEventName") != self.event):
            return False
        ends_turn = answer.get("continue", answer.get("continue_")) is False  # The Python SDK's spelling.
        said = specific.get("permissionDecision") or answer.get("decision")
        return ends_turn or said in (("deny", "ask") if "permissionDecision" in specific else ("block",))

    @property
    def asks(self) -> bool:
        """Whether it leaves the call to an approver."""
        said = object_at(self.answer, "hookSpecificOutput").get("permissionDecision")
        return self.status == 0 and said == "ask"

    @property
    def message(self) -> str:
        """What it has to say to the model, by any way that the build reads."""
        context = object_at(self.answer, "hookSpecificOutput").get("additionalContext")
        return str(self.answer.get("reason") or context or COMPLAINT.sub("", self.stderr)).strip()

    @property
    def objects(self) -> bool:
        """Whether it tries to send a stopping worker back to work."""
        has_context = bool(object_at(self.answer, "hookSpecificOutput").get("additionalContext"))
        return self.status == 2 or self.answer.get("decision") == "block" or has_context

    def error(self, hook: Hook, call_ran: bool) -> str | None:
        """What went wrong, if anything did. `call_ran` is about the call that it was shown."""
        last_line = self.stderr.strip().rpartition("\n")[2][:200]
        said = f": {last_line}" if last_line else ""
        if self.status is None:
            return "it timed out" if self.event in _AWAITED and not hook.is_async else None
        if self.status not in (0, 2):
            return ("it raised" if hook.type == "callback" else f"it exited {self.status}") + said
        if self.status == 2 and (complaint := COMPLAINT.search(self.stderr)):
            return f"it blocks by accident: {complaint[0][:200]}"
        if self.event == "PreToolUse" and self.stderr.startswith(_TRACEBACK):
            return f"it crashed{said}"
        if misplaced := [key for key in _MISPLACED if key in self.answer]:
            return f"the build ignores `{misplaced[0]}` outside `hookSpecificOutput`"
        refuses = self.status == 2 or (_REFUSAL.search(self.stdout) and "tool_input" not in self.answer)
        if self.event == "PreToolUse" and refuses and call_ran:
            return "it refused a call, and the build ignored that and ran it"
        return None
