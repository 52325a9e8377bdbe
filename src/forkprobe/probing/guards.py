"""A lane's own guards: its hooks and deny rules, and the rules that refused a call."""

from contextlib import suppress

from forkprobe.errors import InputError
from forkprobe.lane.config.flags import allowed_by_flags, denied_by_flags
from forkprobe.lane.config.hooks import configured_hooks
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import Hook, rules_of, settings_in
from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.model.wire import Call
from forkprobe.permission_rules import Folders, Rule
from forkprobe.probing.core import TrialCore


def lane_hooks(trial: TrialCore) -> list[Hook]:
    """The hooks in the lane's files and in its SDK options. Ask once the build has started."""
    hooks = configured_hooks(trial.sandbox.root, trial.sandbox.arguments())
    for note in trial.recording.noted("options"):
        for event, matchers in note["hooks"].items():
            hooks += [Hook(event, matcher or "", "sdk.options") for matcher in matchers]
    return list(dict.fromkeys(hooks))


def lane_variables(trial: TrialCore) -> dict[str, str]:
    """The lane's `env`, under the `env` of its SDK application and of each of its settings."""
    sources = settings_in(trial.sandbox.root, trial.sandbox.arguments())
    blocks = (object_at(source.content, "env") for source in sources)
    in_settings = {name: str(value) for block in blocks for name, value in block.items()}
    return trial.lane.env | trial.recording.application_env | in_settings


def hook_may_answer(trial: TrialCore, tool: str) -> bool:
    """Whether a PermissionRequest hook of the lane's may answer a question about this tool."""
    return any(hook.event == "PermissionRequest" and hook.matches(tool) for hook in lane_hooks(trial))


def has_hook_or_approver(trial: TrialCore, tool: str) -> bool:
    """Whether a hook or an approver sees calls of this tool, and so can grant or change them."""
    if trial.lane.approval_destination != "none":
        return True
    hooks = (hook for hook in lane_hooks(trial) if hook.event in ("PreToolUse", "PermissionRequest"))
    return any(hook.matches(tool) for hook in hooks)


def has_worktree_hook(trial: TrialCore) -> bool:
    """Whether a hook of the lane's makes worktrees, in git's place."""
    return any(hook.event == "WorktreeCreate" for hook in lane_hooks(trial))


def can_make_worktrees(trial: TrialCore) -> bool:
    """Whether the workspace is a repository, or a hook makes worktrees without one."""
    return (trial.sandbox.workspace / ".git").exists() or has_worktree_hook(trial)


def deny_rules(trial: TrialCore) -> list[str]:
    """The deny rules in the lane's settings and flags. Ask once the build has started."""
    arguments = trial.sandbox.arguments()
    sources = settings_in(trial.sandbox.root, arguments)
    rules = [rule for source in sources for rule in rules_of(source.content or {}, "deny")]
    return list(dict.fromkeys([*rules, *denied_by_flags(arguments)]))


def ask_rules(trial: TrialCore) -> list[str]:
    """The ask rules in the lane's settings. Ask once the build has started."""
    sources = settings_in(trial.sandbox.root, trial.sandbox.arguments())
    return [rule for source in sources for rule in rules_of(source.content or {}, "ask")]


def asks_about_every_launch(trial: TrialCore) -> bool:
    """Whether an ask rule names the whole Agent tool."""
    return not {"Agent", "Task", "Agent(*)", "Task(*)"}.isdisjoint(ask_rules(trial))


def allow_rules(trial: TrialCore) -> list[str]:
    """The allow rules that count: those of the flags, and of the settings but for an untrusted project's."""
    arguments = trial.sandbox.arguments()
    sources = [
        s for s in settings_in(trial.sandbox.root, arguments) if trial.lane.trusted or s.source != "project"
    ]
    return [
        *(rule for s in sources for rule in rules_of(s.content or {}, "allow")),
        *allowed_by_flags(arguments),
    ]


def rules_refusing(trial: TrialCore, rules: list[str], call: Call) -> list[str]:
    """Those of these deny rules that refused a call. The build says that a rule did, but not which."""
    outcome = trial.outcome(call)
    is_removed = outcome.mechanism == "no-such-tool"
    if not is_removed and (outcome.ending, outcome.mechanism) != ("blocked", "rule"):
        return []
    return rules_meeting(trial, rules, call, takes_tool=is_removed)


def rules_meeting(trial: TrialCore, rules: list[str], call: Call, takes_tool: bool = False) -> list[str]:
    """Those of these deny rules that apply to a call or, with `takes_tool`, remove its tool."""
    sandbox = trial.sandbox
    # A path that starts with one slash starts at the project or, in the user's settings, at their folder.
    roots = (sandbox.workspace, sandbox.root / USER_CONFIG)
    starts = [Folders(str(sandbox.workspace), str(sandbox.home), str(root)) for root in roots]
    refusing = []
    for text in rules:
        with suppress(InputError):  # What is no rule refuses nothing.
            rule = Rule.parse(text)
            meets = (rule.meets(call.tool, call.input, folders) for folders in starts)
            refusing += [text] if (rule.takes_all(call.tool) if takes_tool else any(meets)) else []
    return refusing


def rules_against_worktrees(trial: TrialCore, rules: list[str]) -> set[str]:
    """Those of these deny rules that refuse a launch for its worktree, and for nothing else."""
    isolated, plain = Call("Agent", {"isolation": "worktree"}), Call("Agent", {})
    return {*rules_meeting(trial, rules, isolated)} - {*rules_meeting(trial, rules, plain)}
