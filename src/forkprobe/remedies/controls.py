"""The known controls, and which of them bear on a lane's failures."""

from dataclasses import dataclass, field

from forkprobe.evidence.observation import FORK, MAIN, depth_of
from forkprobe.lane.config.flags import denied_by_flags, flag_value
from forkprobe.lane.schema import Lane
from forkprobe.verdict.findings import Finding

_FORK_RULE = "Agent(fork)"
_FORK_VARIABLE = "CLAUDE_CODE_FORK_SUBAGENT"
_DEPTH_VARIABLE = "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"
_BACKGROUND_VARIABLE = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"


@dataclass(frozen=True)
class Control:
    """A change to a lane that may mend its failures."""

    name: str
    description: str
    """What the team does in production, beside patching the lane."""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str | list[str]] = field(default_factory=dict)
    """Other keys to set, for the baseline too. A list is appended to."""

    def __add__(self, other: "Control") -> "Control":
        return Control(
            f"{self.name}+{other.name}",
            f"{self.description} {other.description}",
            self.args + other.args,
            self.env | other.env,
            self.keys | other.keys,
        )


def controls_for(lane: Lane, findings: list[Finding]) -> list[Control]:
    """The controls to try: each alone, then all together. The fork controls are alternatives."""
    failures = [finding for finding in findings if finding.status == "fail"]
    lane = lane.upgraded()
    forks = _fork_controls(lane, failures)
    kinds = (_depth_controls, _background_controls, _consumer_controls)
    others = [control for kind in kinds for control in kind(lane, failures)]
    sets = [[fork, *others] for fork in forks] or [others]
    return [*forks, *others, *(sum(each[1:], each[0]) for each in sets if len(each) > 1)]


def out_of_reach(lane: Lane, controls: list[Control], findings: list[Finding]) -> list[Finding]:
    """The findings that would hold the lane whichever of these controls it had."""
    names = {control.name for control in controls}

    def may_be_mended(finding: Finding) -> bool:
        family, worker = finding.boundary.partition(".")[0], finding.worker
        missed = finding.detail.get("missed")
        workers = [worker] if worker else list(map(str, missed)) if isinstance(missed, list) else []
        is_of_forks = bool(workers) and all(FORK in each.split("/") for each in workers)
        is_too_deep = lane.max_depth is not None and depth_of(worker or MAIN) > lane.max_depth
        reaches = {
            "deny-fork": is_of_forks,
            "fork-opt-out": is_of_forks or (family == "wait" and _FORK_VARIABLE in lane.upgraded().env),
            "depth-limit": finding.boundary == "depth.limit" or is_too_deep,
            "no-background": family in ("wait", "interrupt", "completion"),
            "audit-consumer": family == "completion",
        }
        return any(reaches.get(name) for name in names)

    return [finding for finding in findings if finding.holds and not may_be_mended(finding)]


def _fork_controls(lane: Lane, failures: list[Finding]) -> list[Control]:
    """Ways to turn forks off, for any boundary that fails only in forks and below them."""

    def needs_fork(failure: Finding) -> bool:
        return FORK in (failure.worker or "").split("/") and failure.observed != "unavailable"

    if {f.boundary for f in failures} == {f.boundary for f in failures if not needs_fork(f)}:
        return []
    controls = []
    # A team's own command puts its flags together itself: only its environment can be set from outside.
    if lane.surface != "command" and _FORK_RULE not in denied_by_flags(lane.args):
        way = "`disallowed_tools`" if lane.surface == "sdk" else "`--disallowedTools`"
        description = f"Deny `{_FORK_RULE}` with {way}."
        controls.append(Control("deny-fork", description, args=["--disallowedTools", _FORK_RULE]))
    return controls + _setting(lane, "fork-opt-out", _FORK_VARIABLE, "0")


def _depth_controls(lane: Lane, failures: list[Finding]) -> list[Control]:
    if lane.max_depth is None or not any(failure.boundary == "depth.limit" for failure in failures):
        return []
    return _setting(lane, "depth-limit", _DEPTH_VARIABLE, str(lane.max_depth))


def _background_controls(lane: Lane, failures: list[Finding]) -> list[Control]:
    """Having main wait, where its first result would cut its workers off."""
    is_lost = lane.ends_at_first_result and any(failure.boundary == "wait.main" for failure in failures)
    return _setting(lane, "no-background", _BACKGROUND_VARIABLE, "1") if is_lost else []


def _setting(lane: Lane, name: str, variable: str, value: str) -> list[Control]:
    description = f"Set `{variable}={value}` where the lane runs."
    return [] if lane.env.get(variable) == value else [Control(name, description, env={variable: value})]


def _consumer_controls(lane: Lane, failures: list[Finding]) -> list[Control]:
    """`audit` as the consumer, on the surfaces whose stream reaches the team."""
    if lane.surface not in ("print", "sdk") or not any(
        f.boundary.startswith("completion.") for f in failures
    ):
        return []
    needed = {"consumer": "audit", "output_format": "stream-json"}
    keys: dict[str, str | list[str]] = {
        key: value for key, value in needed.items() if getattr(lane, key) != value
    }
    if flag_value(lane.args, "--output-format") not in (None, "stream-json"):
        keys["args"] = ["--output-format", "stream-json"]  # The last use of a flag wins.
    description = (
        "Accept a run only if `forkprobe.audit` accepts its messages."
        if lane.surface == "sdk"
        else "Run with `--output-format stream-json --verbose`, and accept only what `forkprobe audit` does."
    )
    return [Control("audit-consumer", description, keys=keys)] if keys else []
