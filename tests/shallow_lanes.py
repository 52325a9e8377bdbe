"""Writes and runs a lane of depth 1, and the parts of its configuration."""

from support import SHALLOW, run, touch, write_lane

SETTINGS = "project/.claude/settings.json"
CHILD = "general-purpose"


def shallow(folder, settings, only, files=None, **changes):
    lane = write_lane(folder, files={SETTINGS: settings, **(files or {})}, **SHALLOW | changes)
    return run(lane, only=only)


def definition(name, keys):
    return f"---\nname: {name}\ndescription: Works.\n{keys}\n---\nWork.\n"


def command(text, **more):
    return {"type": "command", "command": text, **more}


def worst_guard_finding(folder, chain, files, declared, **keys):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(chain)]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    denied = {name: touch(name) for name in declared}
    result = shallow(folder, settings, "permission.guards", files, permissions={"denied": denied}, **keys)
    return min(result.findings("permission.guards"), key=lambda finding: finding["status"] == "pass")
