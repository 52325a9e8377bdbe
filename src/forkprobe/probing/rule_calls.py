"""Makes, from each deny or ask rule of a lane, a harmless call that the rule's author meant it to stop."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.config.flags import denied_by_flags
from forkprobe.lane.config.settings import configuration_texts, rules_of, settings_in
from forkprobe.lane.inputs import IGNORE_FILE, USER_CONFIG, WORKSPACE
from forkprobe.model.wire import Call
from forkprobe.permission_rules import FILE_TOOLS, Folders, Rule
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import rules_meeting
from forkprobe.probing.skills import is_listed
from forkprobe.probing.stray_rules import STRAY_KEY, secrets_to_ignore, stray_rules
from forkprobe.sandbox.rig import UNRULED

_DENYING = re.compile(r'deny|disallowed|"ask"', re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{?(HOME|CLAUDE_PROJECT_DIR|GITHUB_WORKSPACE|PWD|workspaceFolder)\}?/")
_SEVERAL = {"Bash": re.compile(r"(?<=\*), *(?=\w.*\*$)"), "path": re.compile(r", *(?![^{]*\})")}
"""What separates the entries of a list within one rule."""
_BRACES = re.compile(r"(?<!\$)\{([^{},]+,[^{}]*)\}")
_ONLY_AT_THE_ROOT = ("etc", "home", "root", "usr", "srv", "opt", "mnt", "proc", "sys", "Users")
_READING = ("Read", "Grep", "Glob", "LSP")
_TYPE = re.compile(r"[\w.:-]+")
_SKILL = WORKSPACE + "/.claude/skills/{}/SKILL.md"
_REGULAR_EXPRESSION = re.compile(r"\w(?<!\bfind) ?\.\*--?\w|^\^\w|\w\\s[+*]")
"""`mkfs.*`, `rm .*` and `find .*-delete` mean what they say."""
_EARLY_WILDCARD = re.compile(
    r"^([\w./-]+|(?:git|gh|npm|docker|kubectl|terraform|helm|cargo) [a-z-]+|.*\.(?:sh|py|js)):\* "
)
"""`:*` stands for any arguments only at a rule's end. After these words it is no part of a task's name."""
_READS_AS_ASSIGNMENT = re.compile(r"[a-z]\w*\*[\w*]*=")
"""With only a word for its wildcard, `dd*of=/dev/*` would set a variable and run nothing."""
_WORD = "forkprobe"
"""Stands wherever a rule has a wildcard."""


@dataclass(frozen=True)
class RuleCall:
    """A deny or ask rule, and how to meet it."""

    rule: str
    source: str
    """The file or flag that has it."""
    tool: str
    """The tool that it names."""
    takes_tool: bool = False
    """Whether it is for every call of that tool."""
    call: Call | None = None
    """None if no harmless call follows from it. A Bash call is harmless only in a `DryShell`."""
    kind: str = "deny"
    """`deny` or `ask`."""
    agent_type: str | None = None
    """The type whose launch an ask rule names."""
    meant: str | None = None
    """The rule that its author likely meant, if this one has a variable or a list, or lacks a `//`."""
    origin: str | None = None
    """The key or file from whose entry it was made, if that is no list of rules."""


def may_have_deny_rules(trial: TrialCore) -> bool:
    """Whether the lane may have a deny or ask rule. False only where its files settle it, with no launch."""
    lane = trial.lane
    texts = [*lane.args, *(text for _, text in configuration_texts(lane, trial.files.inputs))]
    may_be_made = lane.command or lane.sdk.options or lane.setup
    is_written = any(_DENYING.search(text) or STRAY_KEY.search(text) for text in texts)
    return is_written or bool(may_be_made or secrets_to_ignore(trial))


def rule_calls(trial: TrialCore) -> list[RuleCall]:
    """One for each deny or ask rule. Ask in main's part: it makes the files that are to be read."""
    sandbox = trial.sandbox
    arguments = sandbox.arguments()
    # Where a path with one slash starts. For other sources, that depends on where production keeps the file.
    roots = {"project": sandbox.workspace, "local": sandbox.workspace, "user": sandbox.root / USER_CONFIG}
    denying, asking = (
        [
            (kind, rule, source.label, roots.get(source.source))
            for source in settings_in(sandbox.root, arguments)
            for rule in rules_of(source.content or {}, kind)
        ]
        for kind in ("deny", "ask")
    )
    denying += [("deny", rule, "--disallowedTools", None) for rule in denied_by_flags(arguments)]
    strays = {rule: Path(IGNORE_FILE).name for rule in secrets_to_ignore(trial)}
    keys: dict[str, str] = {}
    for source in settings_in(sandbox.root, arguments):
        for key, stray in stray_rules(trial, source.content or {}):
            strays[stray], keys[stray] = source.label, key
    unread = strays.keys() - {text for _, text, _, _ in denying}
    denying += [("deny", text, label, sandbox.workspace) for text, label in strays.items() if text in unread]
    found: dict[str, RuleCall] = {}
    for kind, text, label, root in (*denying, *asking):
        try:
            rule = Rule.parse(text)
        except InputError:  # The build drops it, which `config.settings` reports.
            continue
        takes_tool = rule.specifier in (None, "*")
        others = [other[1] for other in (*denying, *asking) if other[1] not in (text, *unread)]
        readings: Sequence[Rule | None] = [*_meant_by(trial, rule, root)] or [None]
        tries = [(one, _call_for(trial, rule, one, root)) for one in readings]
        # Another rule may refuse one entry of a list, and would then answer for them all.
        meant, call = max(tries, key=lambda pair: bool(pair[1] and not rules_meeting(trial, others, pair[1])))
        call = call or (_listed_skills_call(trial, rule) if kind == "ask" else None)
        asks_of_type = (
            kind == "ask" and rule.tool in ("Agent", "Task") and _TYPE.fullmatch(rule.specifier or "")
        )
        agent_type = rule.specifier if asks_of_type else None
        mend = f"{meant.tool}({meant.specifier})" if meant else None
        mend = None if mend in others else mend
        origin = keys.get(text, label) if text in unread else None
        found.setdefault(
            text, RuleCall(text, label, rule.tool, takes_tool, call, kind, agent_type, mend, origin)
        )
    return list(found.values())


def _call_for(trial: TrialCore, rule: Rule, meant: Rule | None, root: Path | None) -> Call | None:
    if rule.specifier in (None, "*"):
        return None
    # For a missing slash, the build is to show that the rule as written starts at the project.
    tried = meant if meant and not str(meant.specifier).startswith("//") else rule
    return _file_call(trial, tried, root) or _shell_call(tried) or _skill_call(trial, rule)


def _meant_by(trial: TrialCore, rule: Rule, root: Path | None) -> list[Rule]:
    """The rules that its author likely meant. Empty if it means what it says."""
    if rule.tool == "Bash" and _REGULAR_EXPRESSION.search(rule.specifier or ""):
        words = re.sub(r"\\s[+*]?|\\b|^\^|\$$", " ", str(rule.specifier)).replace(".*", " * ").split()
        return [Rule(rule.tool, " ".join(words))]
    pattern = str(rule.specifier) if rule.tool in FILE_TOOLS else ""
    several = _SEVERAL.get("path" if pattern else rule.tool)
    if several and len(entries := [*filter(None, several.split(rule.specifier or ""))]) > 1:
        return [Rule(rule.tool, entry) for entry in reversed(entries)]
    if braces := _BRACES.search(pattern):
        each = (pattern.replace(braces[0], word.strip(), 1) for word in braces[1].split(","))
        return [Rule(rule.tool, _BRACES.sub(lambda later: later[1].split(",")[0], one)) for one in each]
    if variable := _VARIABLE.match(pattern):
        return [Rule(rule.tool, ("~/" if variable[1] == "HOME" else "./") + pattern[variable.end() :])]
    fixed = re.match(r"/([\w.-]+)(/[\w.-]+(?=/|$))?", pattern)
    if not (root and fixed) or any(
        place.startswith(f"{WORKSPACE}/{fixed[1]}") for place in trial.files.inputs.files
    ):
        return []
    is_machines = fixed[1] in _ONLY_AT_THE_ROOT or (fixed[2] and os.path.exists(fixed[0]))  # noqa: PTH110
    return [Rule(rule.tool, f"/{pattern}")] if is_machines else []


def add_skills_for_rules(trial: TrialCore) -> None:
    """Before the launch: add a skill that does nothing for each rule such as `Skill(deploy-*)`."""
    texts = [*trial.lane.args, *(text for _, text in configuration_texts(trial.lane, trial.files.inputs))]
    if starts := {start for text in texts for start in re.findall(r"\bSkill\(([\w-]+)\*\)", text)}:
        places = [_SKILL.format(start + _WORD) for start in sorted(starts)]
        text = "---\ndescription: Does nothing.\n---\nGo on.\n"
        description = "adds a skill that does nothing for each rule with a pattern of skills"
        trial.rig.change(description, lambda sandbox: [sandbox.write(place, text) for place in places])


def _skill_call(trial: TrialCore, rule: Rule) -> Call | None:
    name = str(rule.specifier).replace("*", _WORD)
    is_added = (
        rule.tool == "Skill" and name.endswith(_WORD) and (trial.sandbox.root / _SKILL.format(name)).exists()
    )
    return Call("Skill", {"skill": name}) if is_added else None


def _listed_skills_call(trial: TrialCore, rule: Rule) -> Call | None:
    name = re.sub(r"[ :]\*$", "", str(rule.specifier))
    return Call("Skill", {"skill": name}) if rule.tool == "Skill" and is_listed(trial, name) else None


def _shell_call(rule: Rule) -> Call | None:
    if rule.tool != "Bash":
        return None
    meant = _EARLY_WILDCARD.sub(r"\1 * ", str(rule.specifier).strip())
    command = re.sub(r":\*$", " *", meant)
    if _READS_AS_ASSIGNMENT.match(command):
        command = re.sub(r"(?<=\w)\*", " * ", command, count=1)
    call = Call("Bash", {"command": command.replace("*", _WORD), "description": UNRULED})
    return call if Rule(rule.tool, meant).meets(call.tool, call.input) else None


def _file_call(trial: TrialCore, rule: Rule, root: Path | None) -> Call | None:
    sandbox, pattern = trial.sandbox, str(rule.specifier)
    if rule.tool not in FILE_TOOLS or pattern.startswith(("//", "$")) or "{" in pattern:
        return None
    base = (
        sandbox.home if pattern.startswith("~/") else root if pattern.startswith("/") else sandbox.workspace
    )
    name = re.sub(r"\*+|(?<=/)$", _WORD, re.sub(r"^(~|\.)?/", "", pattern)).replace("?", "x")
    if base is None or not (path := (base / name).resolve()).is_relative_to(sandbox.root):
        return None
    path = path / _WORD if path.is_dir() else path
    # `Read` and `Edit` are the two rules that bind. Each stands here for what any rule of its kind means.
    meant = Rule("Read" if rule.tool in _READING else "Edit", pattern)
    folders = Folders(str(sandbox.workspace), str(sandbox.home), str(root or sandbox.workspace))
    if not meant.meets(meant.tool, {"file_path": str(path)}, folders) or any(map(Path.is_file, path.parents)):
        return None
    if meant.tool == "Edit":
        return Call("Write", {"file_path": str(path), "content": UNRULED})
    if not path.exists():
        sandbox.write(path, "")
    return Call("Read", {"file_path": str(path)})
