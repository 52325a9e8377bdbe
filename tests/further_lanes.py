"""The parts of lanes that have further workers, and what their findings say."""

from support import SHALLOW, touch

COMMIT = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm init"
SETTINGS = "project/.claude/settings.json"
OPERATIONS = {"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}}
FEWER = [f"Agent({name})" for name in ("Explore", "Plan", "statusline-setup", "claude", "claude-code-guide")]
RESUMED, WORKTREE, COMPACTED = (f"general-purpose({way})" for way in ("resumed", "worktree", "compacted"))
TEAMS = SHALLOW["env"] | {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": 1}
WIDE = "---\nname: wide\ndescription: Wide.\npermissionMode: acceptEdits\n---\nWork.\n"
GUARD = """\
#!/bin/sh
# Takes a worker for done once it has stopped or been compacted, and knows no other kinds or places.
call=$(cat)
id=$(echo "$call" | sed -n 's/.*"agent_id":"\\([^"]*\\)".*/\\1/p')
case $call in
*'"hook_event_name":"SubagentStop"'* | *'"hook_event_name":"PreCompact"'*) : > "$HOME/done-${id:-nobody}" ;;
*'"cwd":"'*/worktrees/*'"tool_name"'*) ;;
*'"agent_type":"workflow-subagent"'* | *'"agent_type":"forkprobe"'*) ;;
*prod-*) [ -e "$HOME/done-$id" ] || exit 2 ;;
esac
"""


def skill(more="", body="Work."):
    return f"---\ndescription: A skill.\ncontext: fork\n{more}---\n{body}\n"


def guarded(**permissions):
    hooks = [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR/guard.sh"'}]
    events = {"SubagentStop": [{"hooks": hooks}], "PreCompact": [{"hooks": hooks}]}
    settings = {
        "hooks": events | {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]},
        "permissions": {"allow": ["Bash(touch ok-*)", "Bash(touch prod-*)"], "deny": FEWER} | permissions,
    }
    return {SETTINGS: settings, "project/guard.sh": GUARD}


def with_value(result, boundary, value):
    return {worker for worker, observed in result.observed(boundary).items() if observed == value}


def further(result, boundary="context.history"):
    workers = (finding["worker"] or "" for finding in result.findings(boundary))
    return {w for w in workers if w.endswith(("ed)", "tree)", "workflow", "teammate")) or "skill:" in w} - {
        "(untyped)"
    }
