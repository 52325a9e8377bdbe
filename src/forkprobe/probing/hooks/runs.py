"""One run of a hook, and whether it went wrong."""

import re
from dataclasses import dataclass

from forkprobe.evidence.recording import Frame
from forkprobe.lane.config.settings import Hook, parse_object

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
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


def is_command_of(hook: Hook, command: str) -> bool:
    """The build fills in placeholders such as ${CLAUDE_PLUGIN_ROOT} before it runs a command."""
    pattern = ".*".join(map(re.escape, re.split(r"\$\{(?:CLAUDE_\w+|user_config\.\w+)\}", hook.command)))
    return bool(re.fullmatch(pattern, command, re.DOTALL))


@dataclass(frozen=True)
class Run:
    command: str
    input: Frame
    stdout: str
    stderr: str
    status: int | None
    """None if it was ended from outside."""

    @property
    def event(self) -> str:
        return str(self.input.get("hook_event_name"))

    @property
    def agent_id(self) -> str | None:
        return self.input.get("agent_id")

    @property
    def call_id(self) -> str | None:
        return self.input.get("tool_use_id")

    def is_of(self, hook: Hook) -> bool:
        key = "tool_name" if self.event in TOOL_EVENTS else "agent_type"
        has_subject = self.event in (*TOOL_EVENTS, *WORKER_EVENTS)
        is_agents_stop = hook.agent and (hook.event, self.event) == ("SubagentStop", "Stop")
        return (
            (hook.event == self.event or bool(is_agents_stop))
            and is_command_of(hook, self.command)
            and hook.agent in (None, self.input.get("agent_type"))
            and (not has_subject or hook.matches(str(self.input.get(key))))
        )

    @property
    def answer(self) -> Frame:
        return parse_object(self.stdout) or {}

    @property
    def message(self) -> str:
        """What it has to say to the model, by any way that the build reads."""
        specific = self.answer.get("hookSpecificOutput")
        context = specific.get("additionalContext") if isinstance(specific, dict) else None
        return str(self.answer.get("reason") or context or COMPLAINT.sub("", self.stderr)).strip()

    @property
    def objects(self) -> bool:
        """Whether it tries to send a stopping worker back to work."""
        specific = self.answer.get("hookSpecificOutput")
        has_context = isinstance(specific, dict) and bool(specific.get("additionalContext"))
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
        if self.event == "PreToolUse" and self.stderr.startswith("Traceback (most recent call last)"):
            return f"it crashed{said}"
        if misplaced := [key for key in _MISPLACED if key in self.answer]:
            return f"the build ignores `{misplaced[0]}` outside `hookSpecificOutput`"
        refuses = self.status == 2 or (_REFUSAL.search(self.stdout) and "tool_input" not in self.answer)
        if self.event == "PreToolUse" and refuses and call_ran:
            return "it refused a call, and the build ignored that and ran it"
        return None
