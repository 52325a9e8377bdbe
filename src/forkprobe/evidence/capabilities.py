"""The tools that a build offers, and which of them forkprobe has classified."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from forkprobe.evidence import content
from forkprobe.evidence.request import Request

DELEGATING = {
    "Agent": {
        *("description", "prompt", "subagent_type", "run_in_background", "model", "effort", "isolation"),
        *("mode", "name", "team_name"),
    },
    "SendMessage": {"to", "message", "summary", "notify_when_idle"},
    "Skill": {"skill", "args"},
    "Workflow": {"script", "scriptPath", "name", "title", "description", "args", "resumeFromRunId"},
}
"""The tools that start or resume a worker, each with its known parameters."""

SERVER_TOOLS = {
    *("ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool", "WaitForMcpServers"),
    "McpTaskCheck",
}
"""The build's own tools for MCP servers. Whether they are offered depends on when a server connects."""

PLAIN = {
    *("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Glob", "Grep", "LSP"),
    *("Bash", "PowerShell", "Monitor", "WebFetch", "WebSearch", "ToolSearch"),
    *("EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
    *("TaskOutput", "TaskStop", "ListAgents", "SubagentHandback"),
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup"),
    *("AskUserQuestion", "ReportFindings", "StructuredOutput", "EndConversation"),
    *("PushNotification", "SendUserFile", "SendUserMessage"),
    *SERVER_TOOLS,
}
"""The tools that start no worker."""


def is_of_the_build(tool: str) -> bool:
    """Whether a tool is the build's own, and not an MCP server's."""
    return not tool.startswith("mcp__")


@dataclass(frozen=True)
class Capabilities:
    """What a build offers its workers."""

    names: list[str]
    """The build's own tools and, as `Tool.parameter`, the parameters of those that delegate."""

    @classmethod
    def offered_in(cls, requests: Iterable[Request]) -> "Capabilities":
        """All that any of these requests offers."""
        names: set[str] = set()
        for request in requests:
            names.update(filter(is_of_the_build, request.tool_names))
            for tool in DELEGATING.keys() & request.tools.keys():
                names.update(f"{tool}.{parameter}" for parameter in _parameters(request.tools[tool]))
        return cls(sorted(names))

    @property
    def unclassified(self) -> list[str]:
        """The names that forkprobe does not know, and that may start workers which no probe sees."""
        parameters = {f"{tool}.{parameter}" for tool, known in DELEGATING.items() for parameter in known}
        return sorted({*self.names} - {*PLAIN, *DELEGATING, *parameters})


def _parameters(tool: Mapping[str, Any]) -> Iterable[str]:
    return content.mapping(content.mapping(tool.get("input_schema")).get("properties"))
