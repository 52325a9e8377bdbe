"""Follows an application's permission prompts, which forkprobe cannot see, through a hook and the wire."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from forkprobe.evidence.approvals import Settlement, asked, settled
from forkprobe.evidence.recording import Frame, parse_frames
from forkprobe.evidence.request import blocks, strings, text_of
from forkprobe.model.actor import Actor
from forkprobe.sandbox.rig import Answer
from forkprobe.surfaces.attended.operator import Operator
from forkprobe.surfaces.base import PreparedTrial

_WHAT_TO_DO = {"grant": "Allow once", "decline": "Decline", "ignore": "Leave open"}


@dataclass(eq=False)
class _Prompt:
    note: Frame
    actor: Actor
    turns: int
    """How many requests its worker had made when it was raised."""
    answer: Answer
    is_planned: bool
    """Whether the probe is about this prompt, and does not merely run into it."""
    settlement: Settlement | None = None


class Prompts:
    """The permission prompts of one attended trial."""

    def __init__(self, prepared: PreparedTrial, operator: Operator) -> None:
        self._prepared = prepared
        self._operator = operator
        self._folder = prepared.sandbox.kit / "prompts"
        self._seen: dict[Path, _Prompt] = {}

    def install(self) -> str:
        """Add the hook. Returns the flag that loads it."""
        sandbox, plugin = self._prepared.sandbox, self._prepared.sandbox.kit / "attend-plugin"
        self._folder.mkdir(exist_ok=True)
        hook = {"type": "command", "command": f"exec cat > {shlex.quote(str(self._folder))}/$$"}
        hooks = {"hooks": {"PermissionRequest": [{"hooks": [hook]}]}}
        sandbox.write(plugin / ".claude-plugin/plugin.json", json.dumps({"name": "forkprobe-attend"}))
        sandbox.write(plugin / "hooks/hooks.json", json.dumps(hooks))
        self._prepared.additions.append("adds a PermissionRequest hook that only observes")
        return f"--plugin-dir={plugin}"

    @property
    def planned(self) -> list[_Prompt]:
        """The prompts that the probe is about."""
        return [prompt for prompt in self._seen.values() if prompt.is_planned]

    @property
    def was_disturbed(self) -> bool:
        """Whether a prompt that was to be left open has been declined."""
        return any(p.answer == "ignore" and p.settlement == "declined" for p in self._seen.values())

    def follow(self) -> None:
        """Tell the operator what to do with each new prompt, and note what became of the earlier ones."""
        for path in sorted(set(self._folder.iterdir()) - self._seen.keys()):
            for given in parse_frames([path.read_bytes()]):
                self._raise(path, given)
        for prompt in self._seen.values():
            if prompt.settlement is None and (result := _result(prompt)):
                ran = not result.get("is_error") or text_of(result).startswith("Exit code")
                self._settle(prompt, "granted" if ran else "declined")

    def close_open(self, settlement: Settlement) -> bool:
        """Settle the prompts that were left open. Returns whether there were any."""
        left = [p for p in self._seen.values() if p.answer == "ignore" and p.settlement is None]
        for prompt in left:
            self._settle(prompt, settlement)
        return bool(left)

    def name_requesters(self) -> None:
        """Take the operator's word that the prompts named their workers."""
        for prompt in self.planned:
            prompt.note["requester"] = prompt.actor.type

    def _raise(self, path: Path, given: Frame) -> None:
        script, rig = self._prepared.script, self._prepared.rig
        actor = next((a for a in script.actors.values() if a.agent_id == given.get("agent_id")), script.main)
        tool, shown = str(given.get("tool_name")), "\n".join(strings(given.get("tool_input")))
        answer = "grant" if tool == "AskUserQuestion" else rig.answer_to(shown)
        note = asked(f"prompt-{len(self._seen) + 1}", tool, given.get("tool_input"), None)
        is_planned = any(text in shown for text in rig.answers)
        self._seen[path] = _Prompt(note, actor, len(actor.requests), answer, is_planned)
        self._prepared.recording.notes.append(note)
        what = "Choose the first answer" if tool == "AskUserQuestion" else _WHAT_TO_DO[answer]
        self._operator.tell(f"  {what}: {tool} {shown.splitlines()[0][:200] if shown else ''} ({actor.path})")

    def _settle(self, prompt: _Prompt, settlement: Settlement) -> None:
        prompt.settlement = settlement
        self._prepared.recording.notes.append(settled(prompt.note["key"], settlement))


def _result(prompt: _Prompt) -> Frame | None:
    """The hook is not told the call's id, so the call is found by its tool and the text of its input."""
    requests = prompt.actor.requests
    if len(requests) <= prompt.turns:
        return None
    shown, earlier = set(strings(prompt.note["input"])), requests[prompt.turns - 1].results
    for block in (block for message in requests[-1].messages for block in blocks(message)):
        is_new_call = block.get("name") == prompt.note["tool"] and block.get("id") not in earlier
        if is_new_call and set(strings(block.get("input"))) <= shown:
            return requests[-1].results.get(block["id"])
    return None
