"""Templates of advice for unknowns: what lets the boundary be observed. No waiver covers an unknown."""

import re

from forkprobe.boundaries import HARNESS
from forkprobe.verdict.advice.further import for_refused_launch
from forkprobe.verdict.advice.places import NEEDS_A_LAUNCH, PROMPT_BLOCKED, TURN_ENDED, HeldLane, literal
from forkprobe.verdict.findings import Finding

_UNANSWERED = re.compile(r"the lane does not give `([\w.]+)`")
_ANSWERS = {
    "owner": "who answers for the lane",
    "context": "a list of the classes of data in the conversation, such as `[source-code]`",
    "delegation.forks": "`accept` if any worker may see the whole conversation, and otherwise `forbid`",
    "delegation.types": "a list of the agent types that the lane relies on, such as `[general-purpose]`",
    "delegation.max_depth": "the number of levels of subagents that may start",
    "approval.owner": "who answers for approvals",
    "rollback.owner": "who returns the lane to its approved version",
}
_VERBS = (
    "add|clear|commit|correct|declare|end|give|have|install|let|list|make|match|mend|name|pin|say|set|"
    "(?:so )?take|use"
)
_MEND = re.compile(rf".*[;:.] ((?:{_VERBS}) .*)", re.DOTALL | re.IGNORECASE)
"""The last clause of a reason that says what to do."""
_NEXT_REASON = re.compile(r"\. Also, |; (?=`[^`]+` (?:decides|changes) )")
_QUOTED = re.compile(r"; it said: .*", re.DOTALL)
_REFUSED_LAUNCH = re.compile(r"; let (?:the call through, or deny `(.+)`|(\w+) through, or deny it) by rule$")

_AGAIN = "Probe the lane again"
_UNREADABLE = (
    f"{_AGAIN}, with `--jobs 1` on a busy machine. If it stays unknown, forkprobe cannot read this build: "
    f"keep "
    "the `version` in {lane}, and report the finding with its evidence."
)
_BY_REASON = {
    "left out by --only": "Probe {lane} again without `--only`.",
    PROMPT_BLOCKED: "Mend the hook in {hook}, or give it what it needs through `env`, `setup` or `prepare` "
    "in "
    "{lane}. It has to pass forkprobe's own prompt, in a trial with no network.",
    TURN_ENDED: "Have the hook in {hook} refuse with exit 2 or `permissionDecision: deny`, and take "
    "`continue: false` out. By itself, that key ends the turn only after the call has run.",
    "cannot contain a trial|only with bubblewrap|the sandbox did not start": "Install bubblewrap on this "
    "machine, and let an ordinary user create user namespaces. Then probe {lane} again.",
    "this machine could not run": "Free disk space and memory on this machine, or lower `--jobs`. Then probe "
    "{lane} again.",
    "the build is unusable|is on the wire, not": "Correct `version` in {lane}, or `--candidate`. If a script "
    "starts Claude Code, have it run the `claude` that is first on its PATH.",
    "lies outside the sandbox": "A trial changes its own copy of that file, and a step under `setup` in "
    "{lane} links it in. Have that step copy it, or name its folder as `user_config`.",
    "the set-up step(?!.*`keep_ignored`)": "Mend that step under `setup` in {lane}. If it needs the "
    "network, move it to `prepare`.",
    "`mcp_stand_ins` names it|^it has no tool `": "In {lane}, correct the names of {case} and its tools "
    "under "
    "`mcp_stand_ins`.",
    "^it was still starting": "In {lane}, list the server {case} and its tools under `mcp_stand_ins`.",
    "did not connect to its stand-in": "Take {case} out of `mcp_stand_ins` in {lane}, and fetch the real "
    "server "
    "with a `prepare` step.",
    "the `when` command": "Mend that command under the operation's `when` in {lane}.",
    "; run `forkprobe prepare": "Run `forkprobe prepare` on {lane}, with the network. Then probe it again.",
    "^the build also loads": "Link or copy those definitions into {agents}, or name the folder above as "
    "`project` in {lane}.",
    "a trial needs the Skill tool": "In {settings} or {launch}, take out what refuses the Skill call. "
    "To keep the model from the skill, put `disable-model-invocation: true` in the skill's own file.",
    "have the WorktreeCreate hook work": "Have the WorktreeCreate hook in {hook} work in a project with "
    "uncommitted files, or add `Agent(isolation:worktree)` to the deny rules in {settings}.",
    "with CRLF line endings": "Set `eol=lf` for those files in .gitattributes, or probe {lane} in a fresh "
    "clone.",
    "^PermissionRequest.*no refusal can be traced to": "In {lane}, declare under `permissions.denied` a call "
    "that each script denies. If one is declared, mend that script.",
    "an earlier program has read to its end": "Have the guard in {hook} read its input once, as with "
    "`input=$(cat)`, and give that to each check.",
    "so the worker stops; ": "Have the gate that {hook} runs exit 2 when that script fails. If the script "
    "checks nothing, list it under `logging_hooks` in {lane}.",
    "can block a worker, and blocked none": "In {lane}, add to `stop_gate` what trips that gate. If that is "
    "there, mend the gate in {hook}. If it never blocks, list it under `logging_hooks`.",
    "`git status` does not show it": "Commit that file, or probe a fresh clone. If production has it as it "
    "is here, list it under `keep_ignored` in {lane}.",
    "this clone has not fetched": "Run `git submodule update --init` in the project. If production lacks "
    "that submodule too, list it under `exclude` in {lane}.",
    "no refusal can be traced to": "In {hook}, give each script a hook of its own, which must exit 2 to "
    "refuse. In {lane}, declare under `permissions.denied` a call that each refuses.",
    "while it is zipped": "Unpack {case}, and give its folder to `--plugin-dir` in {launch}.",
    "this step was not done": "Do that step with `forkprobe attend`, for the lane in {lane}.",
    "changed during the run": f"{_AGAIN}, and change neither that file nor {{lane}} until it ends.",
    "the probe (crashed|was skipped)|its probe reported nothing": "Mend the probe that the reason names, or "
    "take its folder out of `--probes`. If it is one of forkprobe's own, report it with {lane}.",
    "does not say which agent types it offers": "If {launch} turns the built-in types off and none is "
    "defined, define one, or deny `Agent` in {settings}. Otherwise report the finding with its evidence.",
    "Concurrent subagent limit": "Give `CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS` under `env` in {lane}. A trial "
    "needs room for one more worker than the build's depth limit.",
    "must trust the workspace": "Set `trusted: true` in {lane}: the lane's users have trusted the folder.",
    "waiting on a prompt.*MCP server": 'Set `"enableAllProjectMcpServers": true` in {settings}, or list the '
    "servers under `enabledMcpjsonServers` there.",
    "waiting on a prompt": "Record the answer to that prompt in {settings}, or with a `setup` step in "
    "{lane}, "
    "so that it is not asked.",
    "hooks that had not ended: (?!none)": "Give that hook a `timeout` in {hook}. If it waits for a download, "
    "fetch that with a `prepare` step in {lane}.",
    "the run hung|did not end within": f"{_AGAIN} with a larger `--patience`. If a hook or a server waits "
    f"for "
    "a download, fetch that with a `prepare` step in {lane}.",
    "ModuleNotFoundError|ImportError": "Name the interpreter that has the application's dependencies as "
    "`sdk.python` in {lane}.",
    "and sent no request": "Mend, in {launch}, what it complained of. If it needs a file, a variable or a "
    "download, give that through `setup`, `env` or `prepare` in {lane}.",
    "did not start the build as": "Have {launch} start Claude Code as `claude -p`, or as "
    "`$FORKPROBE_CLAUDE`.",
    "a program could not be started": "Correct the path of {consumer}, or install what it runs.",
    "nobody can be asked": "In {lane}, set `approval.destination` to `none`, or to the `callback` or "
    "`prompt-tool` that really answers.",
    "shows nobody the run": "In {lane}, set `consumer` to what really checks the run, such as `exit-code`.",
    "replaces the application's own mode": "Give `permission_mode` in {lane} the mode that {launch} asks "
    "for.",
    "is not valid YAML": "In {hook}, quote each command under `hooks`.",
    "an SDK hook can be watched|requests cannot be seen in this lane": "In {lane}, set `surface: sdk`, and "
    "name the function that returns the application's options as `sdk.options`, by a relative path.",
    "not through the recorder": "Take `CLAUDE_CODE_SHELL_PREFIX` out of {launch}, and set it under `env` in "
    "{lane}.",
    "runs no SubagentStop hook": "Add the SubagentStop hook to {settings}, or take `stop_gate` out of "
    "{lane}.",
    "no agent type that the build offers is gated": "In {hook}, make the hook's matcher the name of an "
    "agent type.",
    "^its definition asks for": "Main's mode overrides the `permissionMode` in {definition}. Take the tools "
    "that write out of its `tools`, or take that key out.",
    "past its guard": "Have the guard refuse that worker's other calls, or name the whole tool under `tools` "
    "in {definition}.",
    "take `permissionMode` out": "Take `permissionMode` out of {definition}.",
    "could not be compared with main's": "The worker has a tool that main lacks. Give main that tool in "
    "{launch}, or take it out of the `tools` in {definition}.",
    "no worker has a tool named": "Correct that `tool` under `permissions` in {lane}. For the tool of "
    "an MCP server that cannot start here, list it under `mcp_stand_ins`.",
    "so was its allowed twin": "In {lane}, declare under `permissions.allowed` a call of the same tool as "
    "{case} that the lane lets through.",
    "^neither run nor refused": "In {lane}, correct the `input` or the `creates` of {case} under "
    "`permissions`, "
    "or prepare what it needs with a `setup` step.",
    "cannot resume it here": "Take `deferred` out of `approval.operations` in {lane}, or probe it with "
    "`surface: print`.",
    "^the request (that should be granted )?was|^no request for the|^the call was granted, but": "In {lane}, "
    "name under `approval.operations` a call that the approver answers in that way.",
    "does a settings file set": "Take that variable out of the `env` in {settings}, and set it in {launch}.",
    "a turn limit is probed with": "Let the lane launch that type: narrow the `Agent` rule in {settings}, or "
    "say under `launches` in {lane} what its hooks accept.",
    "does not match required schema": "The scripted model found no answer that fits the schema. In {lane}, "
    "give one as `final_text`.",
    "something else went wrong in the run|the worker's call was not denied": "A rule or hook in {settings} "
    "changes the probe's own calls. In {lane}, declare a call that passes under `permissions.allowed`, and "
    "one that is refused under `permissions.denied`.",
    "trials disagree": "Something answers differently from run to run. If a hook in {hook} keeps state or "
    "depends on time, make it steady; then probe {lane} again with `--repeat 3`.",
    "^`expect` pins": "In {lane}, correct that key under `expect`, or take it out.",
    "workers start on the baseline and none": "If no worker is meant to start, write `depth.limit: 0` under "
    "`expect` in {lane}. If not, keep its `version`.",
}
"""By a pattern that is searched for in the reason. The first that is found counts."""


def for_unknown(finding: Finding, held: HeldLane) -> str:
    """The template that says how to clear the unknown."""
    reason = finding.reason
    if finding.boundary in HARNESS:
        return HARNESS[finding.boundary].advice
    if unanswered := _UNANSWERED.match(reason):
        return f"In {{lane}}, set `{unanswered[1]}` to {_answer(unanswered[1], held)}."
    if actual := re.search(r"sends approvals to: ([\w-]+)$", reason):
        return f"In {{lane}}, set `approval.destination: {actual[1]}`, or change the approver in {{launch}}."
    if "rules require approval for the Agent tool" in reason:
        return (
            "The build resumes no worker that an ask rule for Agent meets. Add `SendMessage` to "
            "`permissions.deny` in {settings}, or take that rule out."
        )
    is_of_a_launch = NEEDS_A_LAUNCH.search(reason) or reason.startswith("something else went wrong")
    if is_of_a_launch and len(held.refused_types) > 2:
        return (
            'In {lane}, say under `launches` what makes a launch acceptable: under `"*"` for every type, or '
            "under a type's name. Deny a type that is not needed with the rule `Agent(TYPE)` in {settings}."
        )
    if refused := _REFUSED_LAUNCH.search(reason):
        rule = refused[1] or refused[2]
        return for_refused_launch(rule.partition("(")[0], rule)
    known = (template for pattern, template in _BY_REASON.items() if re.search(pattern, reason))
    return next(known, None) or _own_mends(reason, held) or _UNREADABLE


def _answer(key: str, held: HeldLane) -> str:
    """What a missing key takes on this surface."""
    lane = held.lane
    if key == "approval.destination":
        return "`none`, or the `callback` or `prompt-tool` that answers" if lane.is_headless else "`person`"
    if key == "consumer" and lane.is_headless:
        own = "`exit-code`" if lane.command else "`exit-code`, `audit` or a `command`"
        return f"what checks a run's result in production today: {own}"
    return "`person`" if key == "consumer" else _ANSWERS.get(key, "what is true of production")


def _own_mends(reason: str, held: HeldLane) -> str:
    """The mends that a probe put at the end of its reasons, each with the file that it is made in."""
    sentences = []
    for part in _NEXT_REASON.split(_QUOTED.sub("", reason)):
        if found := _MEND.fullmatch(part):
            mend, workflow = (
                literal((found[1][0].lower() + found[1][1:]).removeprefix("so ").rstrip(".")),
                held.workflow,
            )
            if mend.startswith(("install", "set TMPDIR")):
                sentences.append(f"On this machine, {mend}. Then probe {{lane}} again.")
            else:
                is_in_job = workflow and (workflow.rpartition("/")[2] in part or mend.startswith("mend it"))
                sentences.append(f"In {'{launch}' if is_in_job else '{lane}'}, {mend}.")
    return " ".join(dict.fromkeys(sentences))
