"""Finds the names of types, skills and tools that fit nothing, in rules, matchers and settings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from forkprobe.errors import suggest
from forkprobe.lane.config import misspellings
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import deny_rules, lane_hooks
from forkprobe.probing.hooks.code import code_of, is_stop_gate
from forkprobe.probing.hooks.common import is_guard
from forkprobe.probing.hooks.guard_scripts import MAY_TAKE_THE_CALL
from forkprobe.probing.hooks.runs import WORKER_EVENTS
from forkprobe.probing.skills import loadable_skills

WITH_ARGUMENTS = re.compile(r"\w+\([^()]*\)")
_ENDINGS = re.compile(r"[^|,(^]+\([^()]*\)")
"""A name with a choice of endings, as in `mcp__ops__(start|stop)`."""
_OTHER_SHELLS = re.compile(r"(?i)(run_?|execute_?)?(shell|terminal)(_?(command|cmd))?|(run|execute)_?command")
"""What other agents call the Bash tool."""
_FOR_ONE_NAME = re.compile(r"(Agent|Task|Skill)\(([\w-]+)\)")
_FOR_SEVERAL_TYPES = re.compile(r"(?:Agent|Task)\(([\w:{ -]+[,|*][^()]*|\*[^()]+)\)")
_BUNDLED_SKILLS = (
    *("batch", "claude-api", "code-review", "dataviz", "debug", "deep-research", "doctor", "init", "loop"),
    *("review", "run", "security-review", "simplify", "update-config", "verify"),
)
"""A build does not list one that `skillOverrides` turns off."""


def misnamed_in_rules(trial: TrialCore, rules: list[str], defined: list[str]) -> Iterator[Fault]:
    """The rules for a type or a skill that is not there, whose name nearly is that of one which is."""
    skills = [name for name, _ in loadable_skills(trial)]
    every_skill = [*skills, *_BUNDLED_SKILLS, *trial.recording.init.get("slash_commands", [])]
    types = [name for request in trial.main.requests[:1] for name in request.listed_types]
    for found in filter(None, map(_FOR_ONE_NAME.fullmatch, rules)):
        offered, known = (skills, every_skill) if found[1] == "Skill" else (types, [*types, *defined])
        right = found[2] not in known and misspellings.nearest(found[2], offered)
        if right and (meant := f"{found[1]}({right})") not in rules:
            yield (
                found[0],
                f"nothing is called `{found[2]}`, so the rule stops nothing; did you mean `{meant}`?",
            )


def several_types_in_one_rule(trial: TrialCore) -> Iterator[Fault]:
    """The rules with a list or a pattern of agent types, of which the build still offers one."""
    offered = [name for request in trial.main.requests[:1] for name in request.listed_types]
    for found in filter(None, map(_FOR_SEVERAL_TYPES.fullmatch, deny_rules(trial))):
        patterns = re.split(r"[\s,|{}]+", found[1])
        if left := [name for name in offered if any(fnmatchcase(name, one) for one in patterns)]:
            yield found[0], f"`{found[0]}` leaves `{left[0]}` on offer; give each type a rule of its own"


def misnamed_in_matchers(trial: TrialCore, tools: list[str], types: list[str]) -> Iterator[Fault]:
    """The near misses in a matcher whose other names fit. The hook fires, but never for that one."""
    for hook in lane_hooks(trial):
        names = tools if hook.is_for_tools else types if hook.event in WORKER_EVENTS else []
        if not any(map(hook.matches, names)):
            continue
        branches = [*WITH_ARGUMENTS.findall(hook.matcher), *re.split(r"[|,]", _ENDINGS.sub("", hook.matcher))]
        words = {b if WITH_ARGUMENTS.fullmatch(b) else b.strip("^$() ") for b in branches} - {*names}
        for word in sorted(words):
            name = _meant_by(replace(hook, matcher=word), names)
            if name and not hook.matches(name):
                right = f"{word.rstrip('_')}__.*" if name.startswith(f"{word.rstrip('_')}__") else name
                mend = f"write `{right}`" + (", with its arguments in `if`" if "(" in word else "")
                yield f"{hook.name}: {word}", f"`{word}` in the matcher of {hook.name} fits nothing; {mend}"


def _meant_by(branch: Hook, names: list[str]) -> str | None:
    """The tool or type that one branch of a matcher nearly names."""
    word = branch.matcher
    if WITH_ARGUMENTS.fullmatch(word):
        tool = word.partition("(")[0]
        return tool if tool in names and not any(map(branch.matches, names)) else None
    if branch.is_for_tools and _OTHER_SHELLS.fullmatch(word):
        return "Bash"
    if word.startswith("mcp__"):  # A rule may name a whole server so, and a matcher may not.
        return next((name for name in names if name.startswith(f"{word.rstrip('_')}__")), None)
    same = (name for name in names if word.lower() == name.rpartition(":")[2].lower())
    built_in = [name for name in names if branch.is_for_tools and not name.startswith("mcp__")]
    return next(same, None) or (misspellings.nearest(word, built_in) if word.isalpha() else None)


def guards_of_a_removed_editor(trial: TrialCore, offered: list[str]) -> Iterator[Fault]:
    """The guards of MultiEdit, where the build has only Edit and no guard sees that.

    One that never looks at the call bans the tool, which is then gone anyway.
    """
    guards = [hook for hook in lane_hooks(trial) if is_guard(trial, hook)]
    if "Edit" in offered and not any(guard.matches("Edit") for guard in guards):
        dead = (one for one in guards if one.matches("MultiEdit") and not any(map(one.matches, offered)))
        for guard in (one for one in dead if any(map(MAY_TAKE_THE_CALL.search, code_of(trial, one)))):
            yield guard.name, f"the build has no MultiEdit, so {guard.name} never fires; match `Write|Edit`"


def unknown_agent(name: object, types: list[str]) -> Iterator[Fault]:
    if isinstance(name, str) and name and types and name not in {*types, *(t.split(":")[-1] for t in types)}:
        yield "agent", f"`agent` names `{name}`, which is no agent type; {suggest(name, types)}"


def misnamed_in_overrides(trial: TrialCore, overrides: Mapping[str, object]) -> Iterator[Fault]:
    """The keys of `skillOverrides` that are nearly the name of a skill, which then stays as it is."""
    skills = [name for name, _ in loadable_skills(trial)]
    known = {*skills, *_BUNDLED_SKILLS}
    for key in (key for key, value in overrides.items() if key not in known and value != "on"):
        if (right := misspellings.nearest(key, skills)) and right not in overrides:
            yield key, f"`skillOverrides` has `{key}`, and no skill is called that; write `{right}`"


def ungated_by_old_name(trial: TrialCore, own: list[str], others: list[str]) -> Iterator[Fault]:
    """The names in a stop gate's matcher that no type has, while one of the lane's own types has no gate."""
    gates = [hook for hook in lane_hooks(trial) if is_stop_gate(trial, hook)]
    ungated = [name for name in own if not any(g.matches(name) and g.agent in (None, name) for g in gates)]
    names = [*own, *others]
    for gate in (gate for gate in gates if any(map(gate.matches, names))):
        for word in re.split(r"[|,]", gate.matcher.strip("^$()")):
            branch = replace(gate, matcher=word.strip())
            if not re.fullmatch(r"[\w:-]+", branch.matcher) or any(map(branch.matches, names)):
                continue
            said = f"`{branch.matcher}` in the matcher of {gate.name} is no agent type"
            if ungated and not _meant_by(branch, names):
                mend = "correct that name, or take it out"
                yield f"{gate.name}: {branch.matcher}", f"{said}, and `{ungated[0]}` has no gate; {mend}"
