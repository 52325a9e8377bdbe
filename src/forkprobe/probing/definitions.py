"""Tells which agent definitions the build loaded, and which reached the model."""

import re
from dataclasses import dataclass, field

from forkprobe.evidence.observation import FORK
from forkprobe.lane.config.agents import agent_definitions
from forkprobe.lane.config.flags import flag_values, setting_sources
from forkprobe.lane.config.settings import FRONT_MATTER, inline_or_file, label, parse_object, read_text
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import deny_rules, rules_meeting
from forkprobe.sandbox.files import Sandbox

_NAME = re.compile(r"""(?:(?!---|```).*\n){0,30}---\s*\n(?:(?!---).*\n)*?name: *["']?([^\s"']+)""")
"""Also where a comment stands above the front matter, so that the build finds none."""
_ANY_FOLDER = re.compile(r"/\.claude/agents/.*\.md$")
_FOLDERS = {
    "managed": f"{MANAGED_CONFIG}/.claude/agents",
    "project": f"{WORKSPACE}/.claude/agents",
    "user": f"{USER_CONFIG}/agents",
}
_HOOKS_FORM = (
    "; one fault in `hooks` drops it whole: each event takes a list, each entry of that a `hooks` list, "
    "and each hook a `type`"
)


def unloaded_types(trial: TrialCore) -> dict[str, str]:
    """The lane's types that the build does not list, though no rule denies them. Each has a sentence."""
    loaded, rules = trial.recording.init.get("agents"), deny_rules(trial)
    if not loaded:
        return {}
    dropped = {
        name: f"the build did not load `{name}` from {definition.label}"
        + (_HOOKS_FORM if definition.keys.get("hooks") else "")
        for name, definition in agent_definitions(trial.sandbox.root, trial.recording.arguments).items()
        # A plugin's types in subfolders get longer names.
        if name not in loaded and not definition.is_in_plugin
        if not rules_meeting(trial, rules, Call("Agent", {"subagent_type": name}))
    }
    return dropped | _without_front_matter(trial)


def _without_front_matter(trial: TrialCore) -> dict[str, str]:
    root, loaded = trial.sandbox.root, trial.recording.init.get("agents", [])
    paths = (path for folder in _FOLDERS.values() for path in sorted((root / folder).rglob("*.md")))
    texts = {label(str(path.relative_to(root))): read_text(path) for path in paths if path.is_file()}
    return {
        name[1]: f"the build did not load `{name[1]}` from {where}; its first line must be `---`"
        for where, text in texts.items()
        if not text.startswith("---") and (name := _NAME.match(text)) and name[1] not in loaded
    }


@dataclass
class Definitions:
    """The lane's agent definitions. Make it before the launch, so that it can mark each file's body."""

    trial: TrialCore
    _marked: dict[str, tuple[str, str]] = field(default_factory=dict)
    _named: dict[str, list[str]] = field(default_factory=dict)
    _bodies: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The text and the file of each of the project's definitions."""

    def __post_init__(self) -> None:
        self.trial.rig.change("appends a marker to each agent definition", self._mark)

    def _mark(self, sandbox: Sandbox) -> None:
        sources = {
            path: source
            for source, folder in _FOLDERS.items()
            for path in sorted((sandbox.root / folder).rglob("*.md"))
        }
        for path, source in sources.items():
            if name := _NAME.match(text := read_text(path)):
                self._named.setdefault(name[1], []).append(source)
                if source == "project" and (body := FRONT_MATTER.sub("", text, count=1).strip()):
                    self._bodies[name[1]] = body, label(str(path.relative_to(sandbox.root)))
        # Another folder's definitions load as the project's once `--add-dir` names it.
        places = (place for place in self.trial.files.inputs.files if _ANY_FOLDER.search(place))
        others = {sandbox.root / place: "project" for place in places if (sandbox.root / place).is_file()}
        for path, source in (others | sources).items():
            marker = f"FORKPROBE-DEFINITION-{len(self._marked):04}"
            self._marked[marker] = source, label(str(path.relative_to(sandbox.root)))
            sandbox.write(path, f"\n{marker}\n", append=True)

    def source_of(self, actor: Actor) -> tuple[str, str | None]:
        """Where this worker's system prompt came from, and the file if it was one."""
        if actor.type == FORK:  # A fork has its parent's prompt, markers and all.
            return "built-in", None
        prompt = actor.requests[0].system_prompt
        if found := next((origin for marker, origin in self._marked.items() if marker in prompt), None):
            return found
        given = self._given_prompts().get(actor.type)
        if given is not None and given.strip() in prompt:
            return "flag", None
        body, file = self._bodies.get(actor.type, (None, None))
        flags = {word.partition("=")[0] for word in self.trial.recording.arguments}
        if body and body in prompt and flags & {"-w", "--worktree"}:
            return "project", file  # A session in a worktree loads the committed file, which has no marker.
        if given is not None or self._is_defined_in_a_loaded_source(actor.type):
            return "missing", None
        return ("plugin" if ":" in actor.type else "built-in"), None

    def _is_defined_in_a_loaded_source(self, name: str) -> bool:
        chosen = setting_sources(self.trial.recording.arguments)
        return any(source in chosen for source in self._named.get(name, ()))

    def _given_prompts(self) -> dict[str, str]:
        recording, workspace = self.trial.recording, self.trial.sandbox.workspace
        prompts = {name: text for note in recording.noted("options") for name, text in note["agents"].items()}
        for value in flag_values(recording.arguments, "--agents"):
            agents = parse_object(inline_or_file(value, workspace)) or {}
            prompts |= {
                name: str(agent.get("prompt")) for name, agent in agents.items() if isinstance(agent, dict)
            }
        return prompts
