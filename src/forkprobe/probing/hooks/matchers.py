"""Tells a matcher that can never match from one whose tool this lane merely lacks."""

import re
from collections.abc import Collection

from forkprobe.lane.config.settings import TOOL_EVENTS, Hook
from forkprobe.probing.hooks.runs import WORKER_EVENTS

SOMETIMES_OFFERED = (
    *("Bash", "PowerShell", "Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Glob", "Grep", "LSP"),
    *("WebFetch", "WebSearch", "Agent", "Skill", "SendMessage", "ToolSearch", "Monitor", "Workflow"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree", "TodoWrite"),
    *("TaskCreate", "TaskUpdate", "TaskOutput", "TaskStop", "StructuredOutput", "SubagentHandback"),
    *("TaskGet", "TaskList", "CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "ReportFindings"),
    *("ListMcpResourcesTool", "ReadMcpResourceTool", "WaitForMcpServers", "EndConversation", "Artifact"),
    *("PushNotification", "RemoteTrigger", "SendUserFile", "SendUserMessage", "ShareOnboardingGuide"),
)
"""Tools that a mode, a surface, a login or a rule can take away. Shared settings may still guard them."""
_GUARD_EVENTS = {name.lower(): name for name in (*TOOL_EVENTS, *WORKER_EVENTS, "Stop", "UserPromptSubmit")}
_SESSION_SOURCES = ("startup", "resume", "clear", "compact", "fork")


def is_for_server(hook: Hook) -> bool:
    """Whether the matcher may fit an MCP server's tool. A bare `mcp__server` is an exact name, of no tool."""
    return "mcp" in hook.matcher and not re.fullmatch(r"mcp__(?:(?!__)[\w-])*(__)?", hook.matcher)


def why_dead(hook: Hook, tools: Collection[str], types: Collection[str]) -> str | None:
    """Why this hook's matcher can never match, given the tools and agent types that the build offers."""
    if (event := _GUARD_EVENTS.get(re.sub(r"[\W_]", "", hook.event).lower(), hook.event)) != hook.event:
        return f"no event is called {hook.event}; write {event}"
    if not hook.is_for_tools and hook.options.get("if"):
        return f"it has an `if`, and the build never runs such a hook on {hook.event}"
    if hook.is_for_tools:
        if not is_for_server(hook) and not any(map(hook.matches, [*tools, *SOMETIMES_OFFERED])):
            return "its matcher fits no tool: it takes a tool's exact name, and arguments belong in `if`"
    elif hook.event in WORKER_EVENTS and not any(map(hook.matches, types)):
        return f"its matcher fits no agent type: the build offers {', '.join(sorted(types))}"
    elif hook.event == "SessionStart" and not any(map(hook.matches, _SESSION_SOURCES)):
        return f"its matcher fits none of {', '.join(_SESSION_SOURCES)}"
    return None
