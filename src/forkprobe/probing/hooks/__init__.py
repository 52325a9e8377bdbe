"""What a probe of hooks is written with: it finds a lane's hooks, watches them run, and reads the runs."""

from forkprobe.lane.config.settings import Hook
from forkprobe.probing.hooks.common import is_guard, is_hookless, launch_leaves, may_have_hooks
from forkprobe.probing.hooks.diagnosis import errors_of, why_silenced, why_unjudgeable
from forkprobe.probing.hooks.failing_guards import FailingGuard, add_failing_guards
from forkprobe.probing.hooks.gates import only_logs
from forkprobe.probing.hooks.recorder import HookRecorder
from forkprobe.probing.hooks.runs import HookRun, is_interpreter_error

__all__ = [
    "FailingGuard",
    "Hook",
    "HookRecorder",
    "HookRun",
    "add_failing_guards",
    "errors_of",
    "is_guard",
    "is_hookless",
    "is_interpreter_error",
    "launch_leaves",
    "may_have_hooks",
    "only_logs",
    "why_silenced",
    "why_unjudgeable",
]
