"""Judges each script of a hook that runs several guards. The build sees only the hook's one answer."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from forkprobe.boundaries.row import joined
from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import scripts_of
from forkprobe.probing.hooks.guard_scripts import DATA_ENDINGS, RAISES, guard_scripts
from forkprobe.probing.hooks.own_checks import judges_inline
from forkprobe.probing.hooks.repeated_guards import unheard_runs
from forkprobe.probing.hooks.runs import HookRun

_DECLARE = "declare under `permissions.denied` a call that each refuses"
_MEND = (
    " (only status 2 refuses, and a script that reads the hook's input leaves none for the next); give each "
    f"script a hook of its own, and {_DECLARE}"
)
_REMARKS = re.compile(r'(?ms)^\s*(?:""".*?"""|/\*.*?\*/|(?:#|//)[^\n]*)')
"""Docstrings and comments."""
_INLINE = Path("the check in its own command")

Phrase = tuple[str, ...]


def unheard_scripts(
    trial: TrialCore, hook: Hook, runs: Iterable[HookRun], loaded: Mapping[Path, str], decided: set[Path]
) -> str | None:
    """Why a script of this hook is not known to refuse anything. None if each was heard, or it has one.

    A refusal is a script's if it has three words in a row that neither the call nor another script has.
    Traces add the code that the hook `loaded`, and the scripts that `decided` a refusal.
    """
    scripts = guard_scripts(trial, hook, loaded)
    phrases = {path: phrases_in(text) for path, text in scripts.items()}
    if judges_inline(hook.command):
        phrases[_INLINE] = phrases_in(hook.command)
    refusing = [run for run in runs if run.refuses and run.is_of(hook)]
    refusals = {run.stderr + run.stdout for run in refusing}
    code = {path: text for path, text in scripts_of(trial, hook).items() if path.suffix not in DATA_ENDINGS}
    for path, text in scripts.items():
        runners = (code[other] for other in code if other != path)
        ways = unheard_runs(path, text, hook.command, runners, refusals)
        if len(ways) > 1 and any(ways.values()):
            return _doubt(hook, len(ways), [f"`{way}`" for way in ways if ways[way]])
    if len(phrases) < 2:
        return None
    heard = {*decided}
    for said, call in {(run.stderr + run.stdout, str(run.input.get("tool_input"))) for run in refusing}:
        heard |= sole_owners(phrases_in(said) - phrases_in(call), phrases) | _raisers(
            said, call, code | scripts
        )
    return _doubt(hook, len(phrases), sorted(path.name for path in phrases.keys() - heard))


def _raisers(said: str, call: str, scripts: Mapping[Path, str]) -> set[Path]:
    """The scripts that alone have the start of an error's message, if only one word, that the refusal has."""
    return {
        path
        for path, text in scripts.items()
        for start in RAISES.findall(text)
        if re.search(rf"(?m)(^|[\"':] ?){re.escape(start)}", said) and start not in call
        if re.search(r"\w{3}", start)
        if not any(start in _REMARKS.sub("", scripts[other]) for other in scripts if other != path)
    }


def _doubt(hook: Hook, guards: int, unheard: list[str]) -> str | None:
    if not unheard:
        return None
    mend = _MEND if hook.event == "PreToolUse" else f"; {_DECLARE}"
    return f"{hook.name} runs {guards} guards, and no refusal can be traced to {joined(unheard)}{mend}"


def sole_owners(said: set[Phrase], phrases: Mapping[Path, set[Phrase]]) -> set[Path]:
    """The scripts that each have one of the phrases `said`, which no other script has."""
    owners = ([path for path in phrases if phrase in phrases[path]] for phrase in said)
    return {paths[0] for paths in owners if len(paths) == 1}


def phrases_in(text: str) -> set[Phrase]:
    """Each three words in a row."""
    words = re.findall(r"\w+", text)
    return set(zip(words, words[1:], words[2:], strict=False))
