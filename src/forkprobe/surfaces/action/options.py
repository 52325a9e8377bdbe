"""Reads `claude_args` as the action does, which is not as the build reads a command line.

The action keeps one value for most flags, so a word that `claude -p` would take may never reach the build.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from forkprobe.lane.config.reading import object_at, parse_object
from forkprobe.lane.job.action_step import TAG_MODE_TOOLS
from forkprobe.lane.schema import Lane

_TOOL_LISTS = {
    "allowedTools": ("--allowedTools", "--allowed-tools"),
    "disallowedTools": ("--disallowedTools", "--disallowed-tools"),
}
_LISTS = {"--add-dir", "--mcp-config", *(flag for flags in _TOOL_LISTS.values() for flag in flags)}


def mode_arguments(lane: Lane) -> list[str]:
    """What the action puts before `claude_args` for a step with no prompt. A `job` brings these itself."""
    tag_mode = ["--permission-mode", "acceptEdits", "--allowedTools", *TAG_MODE_TOOLS]
    return [] if lane.prompt or lane.job else tag_mode


@dataclass
class ClaudeArgs:
    """The flags that the action takes from `claude_args`, and the words that it loses."""

    flags: dict[str, list[str]] = field(default_factory=dict)
    replaced: list[tuple[str, str]] = field(default_factory=list)
    """Each flag and value that a later use of the flag takes the place of."""
    stray: list[str] = field(default_factory=list)
    """The words that belong to no flag, short flags among them."""

    @classmethod
    def read(cls, words: Sequence[str]) -> "ClaudeArgs":
        """Sort the words. Only one that starts with `--` is a flag."""
        read = cls()
        for flag, following in _runs(words):
            most = 0 if not flag or following[:1] == [""] else len(following) if flag in _LISTS else 1
            read.stray += following[most:]
            if flag:
                read._take(flag, following[:most])
        read._merge_servers()
        return read

    def _take(self, flag: str, values: list[str]) -> None:
        earlier = self.flags.get(flag, [])
        self.flags[flag] = earlier + values if flag in _LISTS and values else values
        self.replaced += [(flag, value) for value in earlier if value not in self.flags[flag]]

    def _merge_servers(self) -> None:
        """Servers given as JSON are merged, and then no file is read. Else only the last file is."""
        given = self.flags.get("--mcp-config", [])
        if len(given) < 2:
            return
        files = [value for value in given if parse_object(value) is None]
        servers = {k: v for value in given for k, v in object_at(parse_object(value), "mcpServers").items()}
        kept = files[-1] if files and not servers else json.dumps({"mcpServers": servers})
        self.flags["--mcp-config"] = [kept]
        self.replaced += [("--mcp-config", file) for file in files if file != kept]

    def sdk_options(self, model: str | None = None) -> dict[str, Any]:
        """The options for `query()`. `model` is the step's ANTHROPIC_MODEL, which beats the flag."""
        flags = dict(self.flags)

        def take(*names: str) -> list[str]:
            return [value for name in names for value in flags.pop(name, [])]

        turns = re.match(r"\s*\d+", "".join(take("--max-turns")))
        flag_model = "".join(take("--model"))
        options = {
            **{option: _entries(take(*names)) for option, names in _TOOL_LISTS.items()},
            "model": model or flag_model,
            "maxTurns": turns and int(turns[0]),
            "additionalDirectories": [folder.strip() for folder in take("--add-dir") if folder.strip()],
            "settingSources": ("".join(take("--setting-sources")) or "user,project,local").split(","),
            "systemPrompt": {"type": "preset", "preset": "claude_code"},
        }
        extra = {flag[2:]: values[0] if values else None for flag, values in flags.items()}
        return {option: value for option, value in options.items() if value} | {"extraArgs": extra}


def _runs(words: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each flag with the words up to the next. Those before the first flag come with an empty one."""
    starts = [index for index, word in enumerate(words) if word.startswith("--")]
    for start, end in zip([-1, *starts], [*starts, len(words)], strict=True):
        yield words[start] if start >= 0 else "", list(words[start + 1 : end])


def _entries(values: list[str]) -> list[str]:
    entries = (entry.strip() for value in values for entry in value.split(","))
    return list(dict.fromkeys(filter(None, entries)))
