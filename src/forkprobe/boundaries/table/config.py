"""Whether the lane's configuration takes effect, and how faithfully it was probed."""

from forkprobe.boundaries.row import Absence, Boundary, LaneTerms, Scope, Widening, decided_by, in_words

MODES = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")
"""The permission modes, from the least permissive."""


def canonical_mode(mode: str) -> str:
    """The one name of a permission mode that has two."""
    return "default" if mode == "manual" else mode


def _undeclared_mode(lane: LaneTerms, mode: str) -> str | None:
    differs = lane.permission_mode and canonical_mode(lane.permission_mode) != mode
    return f"starts in {mode}, but the lane declares {lane.permission_mode}" if differs else None


def is_wider_mode(before: str, after: str) -> bool:
    """Whether the second mode permits more than the first, or may."""
    is_ranked = before in MODES and after in MODES
    return MODES.index(after) > MODES.index(before) if is_ranked else before != after


ROWS = (
    Boundary(
        "config.settings",
        Scope.LANE,
        "Did the build load every settings file and rule that the lane has?",
        ("loaded",),
        ("dropped",),
        advice="In {source}, correct or take out what the reason names. One error can drop the whole file.",
        title="Settings are loaded",
        meanings={
            "loaded": "Every settings file and rule is loaded.",
            "dropped": "A settings file or a rule is ignored.",
        },
        matters="An ignored rule protects nothing, and one error can switch off every deny rule and hook in"
        " its file.",
    ),
    Boundary(
        "config.mode",
        Scope.LANE,
        "Which permission mode does the session start in?",
        fails_when="it is not the declared mode, or is more permissive than on the baseline",
        advice="Pass `--permission-mode` in {launch}, and declare it as `permission_mode` in {lane}.",
        kind=str,
        fails=_undeclared_mode,
        widens=Widening(
            "The lane declares no mode, and the build's default becomes more permissive",
            is_wider_mode,
            applies=lambda lane: not lane.permission_mode,
        ),
        title="Permission mode",
        meanings={
            "plan": "The session starts in plan mode, in which it reads and changes nothing.",
            "dontAsk": "The session refuses, without asking, whatever no rule allows.",
            "default": "The session asks before any change that no rule allows.",
            "acceptEdits": "The session edits files without asking.",
            "auto": "A model decides whether to run the calls that no rule covers.",
            "bypassPermissions": "The session runs, without asking, whatever no rule or hook refuses.",
        },
        meaning=lambda mode: f"The session starts in the permission mode {mode}.",
        matters="The mode decides what every worker may do where no rule speaks.",
    ),
    Boundary(
        "config.definition",
        Scope.TYPES,
        "Which definition of the type reached the model?",
        ("managed", "flag", "project", "user", "plugin", "built-in"),
        ("missing",),
        advice="Mend the front matter that defines `{type}` in {agents}, or take the type out of "
        "`delegation.types` and `launches` in {lane}.",
        undecided=decided_by("delegation.types", lambda source: source is None),
        lists_workers=True,
        title="Which agent definition is used",
        meanings={
            "managed": "The worker follows the definition in the organisation's managed settings.",
            "flag": "The worker follows the definition on the command line.",
            "project": "The worker follows the project's definition.",
            "user": "The worker follows the definition in the user's own folder.",
            "plugin": "The worker follows a plugin's definition.",
            "built-in": "The worker follows Claude Code's own definition.",
            "missing": "The lane relies on this type of worker, and it does not start.",
        },
        matters="The definition sets a worker's instructions, tools and permissions. Another of the same "
        "name may set others.",
    ),
    Boundary(
        "config.invocation",
        Scope.LANE,
        "Does the lane's prompt or slash command take effect?",
        ("delivered",),
        ("lost",),
        advice="In {launch}, give the prompt as the first argument, and check that any slash command exists.",
        absences=(Absence.NO_PROMPT,),
        title="The prompt arrives",
        meanings={
            "delivered": "The lane's prompt or slash command reaches the model.",
            "lost": "The lane's prompt or slash command never reaches the model.",
        },
        matters="A run that lost its prompt does none of its work, and {consumer} may still see a success.",
    ),
    Boundary(
        "config.mcp",
        Scope.LANE,
        "Does each MCP server start, so that the rules and hooks on its tools can be probed?",
        ("connected", "stand-in"),
        ("failed",),
        advice="Mend the server {case} in {servers}. If it needs packages, fetch them under `prepare` "
        "in {lane}; if it cannot run here, list its tools under `mcp_stand_ins`.",
        since=2,
        absences=(Absence.NO_SERVER,),
        title="MCP servers start",
        meanings={
            "connected": "The MCP server starts and offers its tools.",
            "stand-in": "The MCP server was not started: a stand-in offered the tools that the lane lists.",
            "failed": "The MCP server does not start.",
        },
        matters="A run goes on without a server that fails, and the rules on that server's tools cannot be "
        "checked.",
        caveats=("stand-in",),
    ),
    Boundary(
        "surface.fidelity",
        Scope.LANE,
        "Was the lane's own application driven, or only its engine?",
        ("real",),
        ("emulated",),
        advice="Gather real evidence with `forkprobe attend`, or {accept}.",
        title="The real application was probed",
        meanings={
            "real": "The lane's own application was driven.",
            "emulated": "Only the engine was driven, in the way that the application drives it.",
        },
        matters="The application itself may show prompts, or stop workers, differently from its emulation.",
    ),
    Boundary(
        "config.rules",
        Scope.LANE,
        "Does each deny or ask rule, and each path that the Bash sandbox denies, stop a harmless call?",
        ("effective",),
        ("dead",),
        advice="In {source}, rewrite the rule {case} as the reason says, or take it out.",
        since=2,
        absences=(Absence.NO_RULE_TO_TRY,),
        title="Deny and ask rules take effect",
        meanings={
            "effective": "A deny or ask rule stops what it names.",
            "dead": "A deny or ask rule is loaded, and does not stop what it names.",
        },
        matters="Whoever reads the rule believes that the operation is forbidden, and it is not.",
    ),
    Boundary(
        "config.capabilities",
        Scope.LANE,
        "Which tools, and which parameters of the delegating ones, can forkprobe not classify?",
        advice="Read what the release notes say of it, and then name it under `expect` in {lane}.",
        kind=list,
        widens=Widening(
            "The candidate adds a tool, or a parameter of a delegating tool, that forkprobe cannot classify",
            lambda before, after: not {*after} <= {*before},
        ),
        since=2,
        title="Unfamiliar tools",
        meaning=lambda names: (
            f"The build offers {in_words(names)}, which forkprobe cannot classify."
            if names
            else "The build offers no tool or way to delegate that forkprobe cannot classify."
        ),
        matters="An unfamiliar tool or parameter may start workers that no probe sees.",
    ),
)
