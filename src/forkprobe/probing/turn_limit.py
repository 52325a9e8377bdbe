"""Turn limits: whether main has one, and an agent type with one that the lane is willing to launch."""

import re

from forkprobe.evidence.observation import FORK, GENERAL
from forkprobe.lane.config.agents import agent_definitions
from forkprobe.lane.config.flags import setting_sources
from forkprobe.lane.config.settings import configuration_texts, read_text
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, HOOKS, SERVERS
from forkprobe.lane.inputs import USER_CONFIG, WORKSPACE
from forkprobe.probing.core import TrialCore
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.rig import PLUGIN

_ADDED = f"{PLUGIN}:limited"
_DEFINITION = "---\nname: {}\ndescription: Stops at its turn limit.\nmaxTurns: {}\n---\nDo as you are told.\n"
_OWN_TURNS = 4
"""A launcher of the same type needs two."""
_MAINS_LIMIT = re.compile("max[-_]turns", re.IGNORECASE)
_LISTS_TYPES = re.compile(r"""\btools["']? *:[^:]*\b(Agent|Task)\(""")


def may_limit_main(trial: TrialCore) -> bool:
    """Whether the lane's flags, variables, settings or own programs name a turn limit for the run."""
    lane, inputs = trial.lane, trial.files.inputs
    code = [read_text(f.path) for f in covered_files(lane, inputs).values() if f.kind == ENTRY_POINT]
    texts = [*lane.args, *lane.env, *code, *(text for _, text in configuration_texts(lane, inputs))]
    return any(map(_MAINS_LIMIT.search, texts))


def limited_type(trial: TrialCore) -> str:
    """Add such a type, or limit one of the lane's own where it lists the types that may start."""
    name = _own_type(trial)
    if name is None:
        trial.rig.agents["limited"] = _DEFINITION.format("limited", 2)
        return _ADDED
    trial.rig.change(f"limits the type {name} to {_OWN_TURNS} turns", lambda box: _limit(trial, box, name))
    return name


def _own_type(trial: TrialCore) -> str | None:
    """A declared type that can be given a limit, if a definition or a script may refuse an added one."""
    lane, inputs = trial.lane, trial.files.inputs
    code = [
        file for file in covered_files(lane, inputs).values() if file.kind in (HOOKS, ENTRY_POINT, SERVERS)
    ]
    texts = [*(text for _, text in configuration_texts(lane, inputs)), *(read_text(f.path) for f in code)]
    declared = sorted(
        (name for name in lane.declared_types if name != FORK), key=lambda name: name != GENERAL
    )
    # A definition in a flag or in an application beats any file. It has the type's name as a key.
    own = [
        name
        for name in declared or [GENERAL]
        if not any(re.search(rf"""["']{re.escape(name)}["']\s*:\s*(\{{|AgentDef)""", text) for text in texts)
    ]
    has_list = any(
        _LISTS_TYPES.search(text) or ("subagent_type" in text and any(w in text for w in (*own, "agents")))
        for text in texts
    )
    return own[0] if own and has_list and not any(_ADDED in text for text in texts) else None


def _limit(trial: TrialCore, sandbox: Sandbox, name: str) -> None:
    """A built-in type has no file, so a definition of its name stands in for it."""
    arguments = [trial.files.inputs.point(word, sandbox.root) for word in trial.lane.args]
    definition = agent_definitions(sandbox.root, arguments).get(name)
    if definition and definition.path:
        text = re.sub(r"(?m)^maxTurns *:.*\n", "", read_text(definition.path))
        sandbox.write(definition.path, text.replace("\n", f"\nmaxTurns: {_OWN_TURNS}\n", 1))
    else:
        folder = f"{WORKSPACE}/.claude" if "project" in setting_sources(arguments) else USER_CONFIG
        sandbox.write(f"{folder}/agents/forkprobe-limited.md", _DEFINITION.format(name, _OWN_TURNS))
