"""What a hook may answer, as far as its code shows. Its runs show only what it answered to some calls."""

import os
import re
import sys
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from forkprobe.lane.config.settings import Hook
from forkprobe.lane.fingerprint.coverage import files_run_by
from forkprobe.lane.node_packages import NODES_OWN, packages_in
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import hook_may_answer, lane_hooks
from forkprobe.probing.hooks.exits import read_code
from forkprobe.probing.target import TargetFiles

CAN_REFUSE = re.compile(
    r"(?i:exit(_?code)?|\breturn)[ (=:]+2\b|permissionDecision|decision\W+(block|deny)\b"
    r"|behavior\W+deny\b"
    r"|continue\W+[fF]alse|exit(\(|Code *=)[^\n]*(\bor|\belse|[?:]) +2\b|(?i:block|deny)\w* *= *2\b"
    r"|\bexit[ (]+[\"${]*[\w.]*(?i:block|deny|refuse|reject)"
)
MEANS_TO_REFUSE = re.compile(
    r"""(?i)[:=] *\\?["'](deny|denied|block|blocked|reject)\\?["']|["'](deny|block|blocked)\\?["'] *: *true"""
)
"""An answer in another program's format, which the build ignores."""
_FAILS_FOR_A_CALL = re.compile(r"(?s)tool_input.*\bexit[ (]+1\b")
_AS_A_REFUSAL = r"""\\?["']?]? *[:=] *\\?["'](deny|ask|block)\\?["']\s*[,;}\n]"""
_CAN_ALLOW = re.compile(
    rf"""["'](allow|approve)\\?["']|(permissionDecision|["'{{,] *decision)\b(?!{_AS_A_REFUSAL})"""
)
"""Any decision that is not spelt out as a refusal."""
_PASSED_ON = re.compile(r"(?m)^(?!.*\b(grep|jq|test)\b|.*\[ ).*\|\| *exit 2\b")
_DENIES_A_REQUEST = re.compile(r"(?m)^(?!\s*(#|//)).*(?i:behaviou?r|decision)\W+deny\b")
_MAY_BE_A_DENIAL = re.compile(r"""(?m)^(?!\s*(#|//)).*(?<!\[)(?<!get\()["']deny\\?["'](?! *:)""")
_BEHAVIOUR = re.compile(r"\bbehavior\b\W*(\w*)")
_REFUSES_AS_A_GUARD = re.compile(r"(?im)^(?!\s*(#|//)|.*usage).*(exit(_?code)?[ (=]+2|decision\W+block)\b")
"""The build ignores these answers on PermissionRequest."""
_CONFIGURATION = re.compile(r"settings(\.local)?\.json|\.claude/agents|\.mcp\.json")
_AGENT_TYPE = re.compile(r"(?i)agent_?type")
_CONDITION = re.compile(
    r"(?m)^(?!\s*(?:#|//)).*(?:\b(?:(?:el)?if|case|grep|test)\b|&&|\|\| *(?:exit|return)).*"
)
_NAMED_FIELD = re.compile(
    r"""(?im)^\s*(?:(?:const|let|var|local) +)?(\w+) *=[^(\[\n]*(?:[(\[][^(\[\n]*)?["'.]agent_?(id|type)"""
)
"""A variable that holds the field itself, and not something that is looked up by it."""
_ONLY_ASSIGNS = re.compile(
    r"(?m)^.*(?:(?::|\bthen|\{|&&)\s*\w+ *\+?=(?!=)|\bif\b.*\belse\b(?! *(?:exit|$))).*"
)
_IS_EMPTY = (
    r"(?:\bnot|!|-[nz]) *[\w.(\[\"'${]*(?:NAME)\b|\b(?:NAME)[\"')\]]*(?::$| \{)"
    r"|\b(?:NAME)\W* [!=]?==? [\"']?(?:main|lead|none|null|undefined|[\"'])"
    r"|\b(?:NAME)\W* is (?:not )?none|\b(?:NAME)[\"'] (?:not )?in\b"
)
_BRANCH = re.compile(r"--show-current|--abbrev-ref|symbolic-ref")
_IMPORT = re.compile(r"(?m)^\s*(?:from +(?=\S+ +import\b)|import +(?!\w+ +(?!as\b)\w))(\w+)")
_COMMENT = r"""(?<![^\s;])#|//(?! *(?:empty|null|false|\\?"|\.\w))"""
"""In jq, `//` gives a default."""
_CAN_CHANGE = re.compile(r"(?i)updated_?input")


def scripts_of(trial: TrialCore, hook: Hook) -> dict[Path, str]:
    """The text of each file that a hook's command names, and of those that they load in turn."""
    plugin = os.path.relpath(hook.plugin_root, trial.sandbox.root) if hook.plugin_root else None
    return _scripts(trial.files, hook.command, plugin)


def code_of(trial: TrialCore, hook: Hook) -> list[str]:
    """A hook's command, and the text of each of its scripts."""
    return [hook.command, *scripts_of(trial, hook).values()]


@lru_cache(maxsize=64)
def _scripts(files: TargetFiles, command: str, plugin: str | None) -> dict[Path, str]:
    return {path: read_code(path) for path in files_run_by(command, files.inputs, plugin)}


def named_as_loggers(names: Collection[str], entries: Collection[str]) -> set[str]:
    """The scripts that an entry of `logging_hooks` spells out, or a lone script that one fits."""
    named = set[str]()
    for entry in filter(str.strip, entries):
        words = re.findall(r"[\w.-]+", entry)
        spelt = {name for name in names if name in words}
        spelt = spelt or {name for name in names if Path(name).stem in words}
        named |= spelt or {name for name in names if len(names) == 1 and _fits(entry, name)}
    return named


def _fits(entry: str, name: str) -> bool:
    return name in entry or entry in name


def runs_another_guard(trial: TrialCore, hook: Hook, entries: Collection[str]) -> bool:
    """Whether these `logging_hooks` name one script of a hook's command, and a second means to refuse."""
    own = {path.name: text for path, text in scripts_of(trial, hook).items() if path.name in hook.command}
    others = (own[name] for name in own.keys() - named_as_loggers(own, entries))
    names_a_script = any(_fits(entry, name) for entry in entries for name in own)
    signs = (CAN_REFUSE, MEANS_TO_REFUSE, _FAILS_FOR_A_CALL)
    return names_a_script and any(sign.search(text) for text in others for sign in signs)


def spells_out_a_denial(trial: TrialCore, hook: Hook) -> bool:
    """Whether a PermissionRequest hook's code has an answer that is meant to deny."""
    scripts = {path: text for path, text in scripts_of(trial, hook).items() if path.suffix != ".json"}
    others = [other.command for other in lane_hooks(trial) if other.event != hook.event]
    is_shared = any(path.name in hook.command and path.name in other for path in scripts for other in others)
    forms = [_DENIES_A_REQUEST] if is_shared else [_DENIES_A_REQUEST, _REFUSES_AS_A_GUARD]
    code = "\n".join([hook.command, *scripts.values()])
    if {*_BEHAVIOUR.findall(code)} != {"allow"}:  # One that can only allow may still read the deny rules.
        forms.append(_MAY_BE_A_DENIAL)
    return any(form.search(code) for form in forms)


def spells_out_a_block(trial: TrialCore, hook: Hook) -> bool:
    """Whether a SubagentStop hook's code has an answer that blocks, and `stop_gate` is not empty."""
    recipe = trial.lane.stop_gate
    if recipe and not (recipe.files or recipe.env or recipe.message):
        return False
    code = (text for path, text in scripts_of(trial, hook).items() if path.suffix != ".json")
    return any(map(CAN_REFUSE.search, (hook.command, *code)))


def is_listed_as_logger(trial: TrialCore, hook: Hook) -> bool:
    """Whether an entry of `logging_hooks` is a part of the hook's command."""
    return any(entry.strip() and entry in hook.command for entry in trial.lane.logging_hooks)


def is_named_by_a_hook(trial: TrialCore, word: str) -> bool:
    """Whether the command or the code of any hook has this word, such as a key or a file's name."""
    for hook in lane_hooks(trial):
        code = (text for path, text in scripts_of(trial, hook).items() if path.suffix not in (".md", ".json"))
        if any(word in text for text in (hook.command, *code)):
            return True
    return False


def of_hooks_that_schedule(trial: TrialCore) -> str:
    """The code of each hook on launches that sets `run_in_background` and may read the task, unescaped."""
    hooks = (hook for hook in lane_hooks(trial) if hook.is_for_tools and hook.matches("Agent"))
    texts = ("\n".join(code_of(trial, hook)) for hook in hooks if can_change_input(trial, hook))
    reading = (
        text for text in texts if "run_in_background" in text and re.search("prompt|description", text)
    )
    return re.sub(r"\\[bs]?", "", "\n".join(reading))


def is_stop_gate(trial: TrialCore, hook: Hook) -> bool:
    """Whether a SubagentStop hook's code can send a worker back, and `logging_hooks` does not list it."""
    return (
        hook.event == "SubagentStop"
        and spells_out_a_block(trial, hook)
        and not is_listed_as_logger(trial, hook)
    )


def names_configuration(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's code names a file of Claude Code's, which it may write."""
    return any(map(_CONFIGURATION.search, code_of(trial, hook)))


def reads_agent_type(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's code looks at the type of the worker that it fires for."""
    return any(map(_AGENT_TYPE.search, code_of(trial, hook)))


def asks_if_subagent(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's code has a condition on `agent_id`, or on whether there is an `agent_type`.

    One that only sets a variable, such as a label for a message, does not count.
    """
    code = "\n".join(code_of(trial, hook))
    named = _NAMED_FIELD.findall(code)
    ids, types = (
        "|".join([f"agent_?{field}", *(name for name, of in named if of.lower() == field)])
        for field in ("id", "type")
    )
    asks = re.compile(rf"(?i)\b(?:{ids})\b|{_IS_EMPTY.replace('NAME', types)}")
    return any(map(asks.search, _CONDITION.findall(_ONLY_ASSIGNS.sub("", code))))


def reads_branch(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's code asks git for the current branch."""
    return any(map(_BRANCH.search, code_of(trial, hook)))


def names_type(trial: TrialCore, hook: Hook, name: str) -> bool:
    """Whether a hook's code looks at the worker's type, and has this one's name outside a comment."""
    named = re.compile(rf"(?m)^(?!\s*(#|//)).*(?<![\w/-]){re.escape(name)}(?![\w/-])")
    code = code_of(trial, hook)
    return reads_agent_type(trial, hook) and any(map(named.search, code))


def names_tool(trial: TrialCore, hook: Hook, tool: str) -> bool:
    """Whether a hook's code has a tool's name in quotes, or bare where no sentence or comment is."""
    bare = rf"^((?!{_COMMENT}).)*((?<![\w/-])(?<!\w ){tool}(?![\w/.,-]| +\w)|\bin +{tool}[|)])"
    named = re.compile(rf"""(["']){tool}\1|{bare}""", re.MULTILINE)
    return any(map(named.search, code_of(trial, hook)))


def can_allow(trial: TrialCore, hook: Hook) -> bool:
    """Whether a PreToolUse hook may let a call through that would need an approval."""
    return _may_answer(trial, hook, _CAN_ALLOW)


def can_be_granted(trial: TrialCore, tool: str) -> bool:
    """Whether an approver or a hook may grant a call of this tool."""
    if trial.lane.approval_destination != "none" or hook_may_answer(trial, tool):
        return True
    guards = (hook for hook in lane_hooks(trial) if hook.event == "PreToolUse" and hook.matches(tool))
    return any(can_allow(trial, hook) for hook in guards)


def can_change_input(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook may have a call made with another input."""
    return _may_answer(trial, hook, _CAN_CHANGE)


def _may_answer(trial: TrialCore, hook: Hook, answer: re.Pattern[str]) -> bool:
    if hook.type != "command" or hook.command == "sdk.options":
        return True
    code = code_of(trial, hook)
    # Code that shows no refusal leaves the answer to a program that cannot be read.
    is_logger = is_listed_as_logger(trial, hook) and not _loads_a_package(trial, hook)
    is_read = is_logger or any(CAN_REFUSE.search(_PASSED_ON.sub("", text)) for text in code)
    return not is_read or any(map(answer.search, code))


def _loads_a_package(trial: TrialCore, hook: Hook) -> bool:
    """Whether a hook's scripts import code that is neither the lane's nor their language's own."""
    scripts = scripts_of(trial, hook)
    own = {*sys.stdlib_module_names, *(name for path in scripts for name in (path.stem, path.parent.name))}
    imported = {name for path in scripts if path.suffix == ".py" for name in _IMPORT.findall(scripts[path])}
    return bool(imported - own) or any(packages_in(text) - NODES_OWN for text in scripts.values())
