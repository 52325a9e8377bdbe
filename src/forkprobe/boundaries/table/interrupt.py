"""Whether stopping a run stops its workers."""

from forkprobe.boundaries.row import Boundary, Scope, stop_controls


def _interrupt(name: str, scope: Scope, who: str, title: str) -> Boundary:
    return Boundary(
        f"interrupt.{name}",
        scope,
        f"Does each stop control end {who}, in a model call and in a shell command?",
        ("stopped",),
        ("running", "orphaned"),
        advice="Stop the run with a control that reaches every worker, and name that under `stop` in "
        "{lane}. Or {accept}.",
        cases=stop_controls,
        title=title,
        meanings={
            "stopped": "Stopping the run stops the worker.",
            "running": "The worker keeps working after it was told to stop.",
            "orphaned": "The worker's command keeps running after Claude Code has exited.",
        },
        matters="A worker that outlives the stop can go on changing files and using {context}, unwatched.",
    )


ROWS = (
    _interrupt("child", Scope.CHILD, "a child", "Stopping a subagent"),
    _interrupt(
        "nested", Scope.NESTED_DEPTHS, "default and background nested workers", "Stopping a nested worker"
    ),
)
