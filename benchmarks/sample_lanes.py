"""The lanes that the speed benchmark probes."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import SOUND, touch, write_lane

DEFINITION = "---\nname: {0}\ndescription: A type.\n---\nWork.\n"
GUARD = """#!/bin/sh
case "$(cat)" in *'"touch {0}-'*) echo "{0} is not allowed here" >&2; exit 2;; esac
"""
LOG = "#!/bin/sh\ncat > /dev/null\n"
LOGGED_EVENTS = ("PostToolUse", "SubagentStart", "SessionStart", "UserPromptSubmit", "Stop")
SURFACES = {
    "print": {},
    "sdk": {},
    "action": {"prompt": "Review the change.", "trusted": None},
    "terminal": {"approval": SOUND["approval"] | {"destination": "person"}, "consumer": "person"},
}


def sound_lane(folder, version, surface="print"):
    return write_lane(folder, version=version, surface=surface, **SURFACES[surface])


def agent_files(types):
    return {f"project/.claude/agents/type{n}.md": DEFINITION.format(f"type{n}") for n in range(types)}


def sized_lane(folder, version, types, hooks, operations):
    """Half of the operations are denied: the first by a guard on Bash and Agent, the others by rules."""
    allowed = [f"ok{n}" for n in range(operations - operations // 2)]
    guarded, *ruled = denied = [f"no{n}" for n in range(operations // 2)]
    events = {"PreToolUse": [_hook("guard", "Bash|Agent")]}
    files = agent_files(types) | {"project/.claude/hooks/guard.sh": GUARD.format(guarded)}
    for number in range(hooks - 1):
        event = LOGGED_EVENTS[number % len(LOGGED_EVENTS)]
        events.setdefault(event, []).append(_hook(f"log{number}", "Bash" if "Tool" in event else ""))
        files[f"project/.claude/hooks/log{number}.sh"] = LOG
    rules = {
        "allow": [f"Bash(touch {name}-*)" for name in (*allowed, guarded)],
        "deny": [f"Bash(touch {name}-*)" for name in ruled],
    }
    return write_lane(
        folder,
        files=files | {"project/.claude/settings.json": {"permissions": rules, "hooks": events}},
        version=version,
        args=["--max-turns", "200"],
        permissions={
            "allowed": {name: touch(name) for name in allowed},
            "denied": {name: touch(name) for name in denied},
        },
    )


def _hook(name, matcher):
    command = f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/{name}.sh'
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
