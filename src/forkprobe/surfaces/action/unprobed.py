"""Says which parts of the action no trial runs, and which of a lane's words the action itself loses."""

from collections.abc import Iterator

from forkprobe.lane.schema import Lane
from forkprobe.surfaces.action.options import ClaudeArgs, mode_arguments

_ALWAYS = (
    "The action's GitHub MCP servers, and any rule or hook on their tools: they need GitHub.",
    "The action's token set-up, trigger and actor checks, git credentials, comments and plugin installation: "
    "they need GitHub.",
    "The base branch's configuration, which the action restores on a pull request: trials use the project's.",
    "The runner's own way to cancel a job: a stop control signals the step's process group.",
)
_TAG_MODE = (
    "The prompt that the action writes in tag mode, and the rule for its push script: they come from GitHub. "
    "With no `prompt`, trials have that mode's `acceptEdits` and its other allowed tools."
)


def unprobed_parts(lane: Lane) -> Iterator[str]:
    """One sentence for each part, with the reason."""
    yield from _ALWAYS
    if mode_arguments(lane):
        yield _TAG_MODE
    if lane.trusted:
        yield "Whether the job trusts its workspace, as `trusted` says: the action does not do that for it."
    # Each word is given whole, or a secret in it could not be found and blanked.
    given = ClaudeArgs.read(lane.upgraded().args)
    for word in given.stray:
        yield f"The word '{word}' in `claude_args`: the action drops it, as the value of no long flag."
    for flag, value in given.replaced:
        yield f"`{flag} {value}` in `claude_args`: the action drops it for another `{flag}`."
    if not "".join(given.flags.get("--mcp-config", ["{"])).lstrip().startswith("{"):
        yield (
            "Whether the job gets the `--mcp-config` file: the action drops it whenever it adds a server of "
            "its own, as in tag mode. Servers that are given as JSON are kept."
        )
