"""Judges each script of a hook that runs several guards. The build sees only the hook's one answer."""

import re
from collections.abc import Iterable
from pathlib import Path

from forkprobe.boundaries.row import joined
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import CAN_REFUSE, scripts_of
from forkprobe.probing.hooks.runs import HookRun

_OWN_WORDS = re.compile(r"""(echo|printf) +["']?\w+\W+\w+\W+\w+[^\n;]*>&2|Reason["']\s*:\s*["']\w""")
"""A refusal with a message of the script's own, and not one that it passes on."""
_EACH_IN_A_FOLDER = re.compile(
    r"""\bfor +\w+ +in [^\n;]*?([\w.-]+)["']?/\*|\brun-parts [^\n;]*?([\w.-]+)/?["']?(?:$|[;\n])"""
    r"""|([\w.-]+)["']\)*\.(?:glob|iterdir)\("""
)


def unheard_scripts(trial: TrialCore, hook: Hook, runs: Iterable[HookRun]) -> str | None:
    """Why a script of this hook is not known to refuse anything. None if each was heard, or it has one.

    A refusal is a script's if it has three words in a row that no other of these scripts has.
    """
    phrases = {path: _phrases(text) for path, text in _guard_scripts(trial, hook).items()}
    if len(phrases) < 2:
        return None
    heard = set[Path]()
    for said in {run.stderr + run.stdout for run in runs if run.refuses and run.is_of(hook)}:
        owners = ([path for path in phrases if phrase in phrases[path]] for phrase in _phrases(said))
        heard |= {paths[0] for paths in owners if len(paths) == 1}
    unheard = sorted(path.name for path in phrases.keys() - heard)
    if not unheard:
        return None
    return (
        f"it runs {len(phrases)} guards, and no refusal can be traced to {joined(unheard)} (a script that "
        "reads the hook's input leaves none for the next); give each script a hook of its own, and declare "
        "under `permissions.denied` a call that each refuses"
    )


def _guard_scripts(trial: TrialCore, hook: Hook) -> dict[Path, str]:
    """The programs that can refuse a call, less one that only runs the others."""
    texts = scripts_of(trial, hook)
    code = "\n".join([hook.command, *texts.values()])
    folders = {"".join(names) for names in _EACH_IN_A_FOLDER.findall(code)}
    listed = [path for path in trial.files.inputs.files.values() if folders and path.parent.name in folders]
    programs = {path: read_text(path) for path in listed}
    programs |= {p: text for p, text in texts.items() if text.startswith("#!") or p.name in hook.command}
    programs = {path: text for path, text in programs.items() if CAN_REFUSE.search(text)}
    if len(listed) > 1:  # Whatever runs each of a folder only passes their answers on.
        programs = {path: text for path, text in programs.items() if not _EACH_IN_A_FOLDER.search(text)}
    return {
        path: text
        for path, text in programs.items()
        if _OWN_WORDS.search(text) or not any(p.name in text for p in programs if p.name != path.name)
    }


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return set(zip(words, words[1:], words[2:], strict=False))
