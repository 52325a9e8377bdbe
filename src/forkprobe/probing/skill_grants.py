"""Finds a skill or command whose `allowed-tools` would let a denied call through. No trial has one in use."""

import re

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.skills import forks
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import allow_rules, rules_meeting
from forkprobe.probing.operations import Attempt
from forkprobe.probing.skills import is_prompted, loadable_skills, rules_granted_by

_FOR_WANT_OF_A_RULE = ("no-approver", "approver", "mode")


def granting_skill(trial: TrialCore, tried: Attempt) -> str | None:
    """A skill that allows this refused call, and that the prompt names or a rule lets the model start."""
    if tried.outcome.mechanism not in _FOR_WANT_OF_A_RULE:
        return None
    startable = [rule for rule in allow_rules(trial) if rule.startswith("Skill")]
    for name, path in loadable_skills(trial):
        text = read_text(path)
        own_rule = rf"Skill(\((\*|/?{re.escape(name)}([: ]\*)?)\))?"
        may_start = is_prompted(trial, name) or any(re.fullmatch(own_rule, rule) for rule in startable)
        if may_start and not forks(text) and rules_meeting(trial, rules_granted_by(text), tried.call):
            return name
    return None
