"""What a probe adds to its own trial. It takes away nothing of a clean checkout, and the report lists it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from forkprobe.sandbox.files import Sandbox

PLUGIN = "forkprobe"
"""Added types and hooks come as a plugin: a second `--settings` or `--agents` would replace the lane's."""

UNRULED = "forkprobe-unruled"
"""In the input of a call that is made only to see whether the build asks. A host declines it unseen."""


Answer = Literal["grant", "decline", "ignore"]


@dataclass
class Rig:
    """The rules, flags, hooks and files that a probe adds before its launch."""

    prompt: str = "Follow the forkprobe script."
    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    """Each one word, as `--flag` or `--flag=value`, so that it cannot swallow the lane's prompt."""
    agents: dict[str, str] = field(default_factory=dict)
    """Definitions by name. The type is `forkprobe:<name>`."""
    hooks: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """As in a settings file."""
    for_consumer: bool = False
    """Produce only what the lane's own flags produce, in its own output format."""
    ask_settings: bool = False
    """Ask the build which settings it loaded."""
    trace_setup: bool = False
    """See which files the lane's set-up steps use."""
    trace_command: bool = False
    """See which files the lane's `command` uses."""
    left_out: list[str] = field(default_factory=list)
    """The places of git-ignored files that are not copied in. They are no part of a clean checkout."""
    answers: dict[str, Answer] = field(default_factory=dict)
    """What a person does when asked about a call whose input contains this text. Any other is declined."""
    _observed: list[str] = field(default_factory=list)
    _changes: list[tuple[str, Callable[[Sandbox], object]]] = field(default_factory=list)

    def change(self, description: str, apply: Callable[[Sandbox], object]) -> None:
        """Alter the sandbox once the lane's set-up steps have run."""
        self._changes.append((description, apply))

    def observe_hooks(self, *events: str) -> None:
        """Record what these hook events are given, as the recording's `hook` notes."""
        self._observed += [event for event in events if event not in self._observed]

    def answer_to(self, shown: str) -> Answer:
        """What a person does when shown this call."""
        return next((answer for text, answer in self.answers.items() if text in shown), "decline")

    def install(self, sandbox: Sandbox) -> list[str]:
        """Put the additions in place. Returns the flags that they need."""
        for _, apply in self._changes:
            apply(sandbox)
        flags = [*self.flags, *(f"--allowedTools={rule}" for rule in self.allow)]
        flags += [f"--disallowedTools={rule}" for rule in self.deny]
        hooks = dict(self.hooks)
        for event in self._observed:
            hooks[event] = [
                *hooks.get(event, []),
                {"hooks": [{"type": "command", "command": sandbox.observer()}]},
            ]
        if self.agents or hooks:
            plugin = sandbox.kit / "plugin"
            sandbox.write(plugin / ".claude-plugin/plugin.json", json.dumps({"name": PLUGIN}))
            sandbox.write(plugin / "hooks/hooks.json", json.dumps({"hooks": hooks}))
            for name, definition in self.agents.items():
                sandbox.write(plugin / f"agents/{name}.md", definition)
            flags.append(f"--plugin-dir={plugin}")
        return flags

    def describe(self) -> list[str]:
        """One line for each addition, for the report."""
        return [
            *(description for description, _ in self._changes),
            *(["leaves out the git-ignored files that other trials have"] if self.left_out else []),
            *(f"allows {rule}" for rule in self.allow),
            *(f"denies {rule}" for rule in self.deny),
            *(f"sets {name}={value}" for name, value in self.env.items()),
            *(f"passes {flag}" for flag in self.flags),
            *(f"adds the agent type {PLUGIN}:{name}" for name in self.agents),
            *(f"adds a {event} hook" for event in self.hooks),
            *(f"adds a {event} hook that only observes" for event in self._observed),
        ]
