#!/bin/sh
# Stands in front of each command that the build starts, and keeps a copy of what passes through a hook.
# Its arguments are one shell command, or `--` and a program with its own.
runs=${0%/*}/hook-runs
if [ "$1" = -- ]; then
    shift
    command=$*
else
    command=$1
    set -- ${FORKPROBE_SHELL_PREFIX:-/bin/sh -c} "$1"
fi

# The Bash tool's commands and MCP servers come this way too.
[ -n "$CLAUDE_PROJECT_DIR" ] || exec "$@"
IFS= read -r first
case $first in
*'"hook_event_name"'*) ;;
*)
    # In a pipeline, `cat` would outlive a server that fails to start, and the build would wait for it.
    mkfifo "$runs/$$.pipe" && exec 3<&0
    { printf '%s\n' "$first" && exec cat <&3; } >"$runs/$$.pipe" 2>/dev/null &
    exec "$@" <"$runs/$$.pipe" 3<&-
    ;;
esac

# A long trial uses a process id more than once.
run=$runs/$$
while [ -e "$run.command" ]; do run=${run}_; done
printf %s "$command" >"$run.command"
printf %s "$CLAUDE_PROJECT_DIR" >"$run.project"
printf %s "$CLAUDE_PLUGIN_ROOT" >"$run.plugin"
case $first in
*'"PreToolUse"'* | *'"PermissionRequest"'* | *'"SubagentStop"'* | *'"PostToolUse"'* | *'"Stop"'* | \
    *'"Setup"'* | *'"SessionStart"'* | *'"UserPromptSubmit"'* | *'"SubagentStart"'*)
    # With these, the run can be repeated.
    { export -p && printf '\0%s' "$@"; } >"$run.start"
    ;;
esac
printf '%s\n' "$first" >"$run.input"
{ printf '%s\n' "$first" && exec cat; } 2>/dev/null | "$@" >"$run.stdout" 2>"$run.stderr"
status=$?
echo "$status" >"$run.status"
[ ! -s "$run.stdout" ] || cat "$run.stdout"
[ ! -s "$run.stderr" ] || cat "$run.stderr" >&2
exit "$status"
