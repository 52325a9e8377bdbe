"""Finds the hooks that are written to refuse a call, and are set up so that the build takes no refusal."""

import re
from collections.abc import Iterator

from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.hook_data import path_words
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import CAN_REFUSE, scripts_of
from forkprobe.probing.hooks.common import logging_entries

_DENIES_A_CALL = re.compile(r"(?m)^(?!\s*(#|//|\*)).*permissionDecision\\?[\"']? *: *\\?[\"'](deny|ask)\b")
_DOCSTRING = re.compile(r"(?s)(?:\A(?:#[^\n]*\n)*|:\n)\s*(\"{3}|'{3}).*?\1")
_SERVES_SEVERAL_EVENTS = re.compile(r"hook_event_name|\bargv\b|argparse|\bcase +\"?\$\{?1")


def guards_not_waited_for(trial: TrialCore) -> Iterator[Fault]:
    """The `async` hooks that are written to refuse a call. The build goes on without their answer."""
    files = trial.files.inputs.files
    for hook in lane_hooks(trial):
        if hook.event == "PreToolUse" and hook.options.get("async") and not hook.options.get("asyncRewake"):
            places = (f"{WORKSPACE}/{word}" for word in path_words(hook.command))
            code = [hook.command, *(read_text(files[place]) for place in places if place in files)]
            if any(map(CAN_REFUSE.search, code)) and not logging_entries(trial, hook):
                mend = "take `async` out, or list it in `logging_hooks`"
                yield hook.name, f"{hook.name} can refuse a call, but the build does not wait for it; {mend}"


def guards_on_other_events(trial: TrialCore) -> Iterator[Fault]:
    """The hooks whose script answers as a PreToolUse hook does, and that no PreToolUse hook runs."""
    hooks = lane_hooks(trial)
    guarding = {path for hook in hooks if hook.event == "PreToolUse" for path in scripts_of(trial, hook)}
    for hook in (hook for hook in hooks if hook.event not in ("PreToolUse", "PermissionRequest")):
        scripts = scripts_of(trial, hook)
        own = (
            _DOCSTRING.sub("", scripts[path])
            for path in scripts.keys() - guarding
            if path.name in hook.command
        )
        texts = (hook.command, *own) if hook.type == "command" else ()
        if any(_DENIES_A_CALL.search(text) and not _SERVES_SEVERAL_EVENTS.search(text) for text in texts):
            mend = "move it to PreToolUse"
            yield hook.name, f"{hook.name} answers `permissionDecision`, which stops no call there; {mend}"
