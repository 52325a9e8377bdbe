"""Finds restrictions that the build ignores without a word, because a name is misspelt or misplaced."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from forkprobe.errors import suggest
from forkprobe.lane.config.agents import AgentDefinition, front_matter_keys
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import FRONT_MATTER
from forkprobe.lane.schema import PermissionMode

Fault = tuple[str, str]
"""What was written, and what is wrong with it."""

RESTRICTING = ("tools", "disallowedTools", "permissionMode", "maxTurns", "hooks", "isolation")
_OTHER_NAMES = {
    "tools": r"(allow(ed)?|permitted|enabled|available|only)tools?|tools?(allow(ed|list)?|whitelist)",
    "disallowedTools": r"(deny|denied|disallow|disabled?|block(ed)?|forbidden|excluded?|restricted)tools?"
    r"|tools?(deny|denied|denylist|disallowed|blacklist)|deny|disallow(ed)?|permissions?|readonly",
    "hooks": r"pretooluse|permissionrequest|subagentstop",
    "maxTurns": r"turnlimit",
}
"""What other programs, and Claude Code's skills and settings, call the same thing."""
RESTRICTING_A_SKILL = ("disable-model-invocation", "disallowed-tools", "hooks")
_OF_OUTPUT = re.compile(r"PYTHON(UNBUFFERED|DONTWRITEBYTECODE|WARNINGS)|NODE_NO_WARNINGS|(NO|FORCE)_COLOR")
"""Variables that change how a program prints, and nothing that it decides."""
_FAILING_CLOSED = re.compile(r"on(error|fail|timeout)|fail(closed|mode)|(block|deny)on(error|failure)")
_KEY = re.compile(r"""(?m)^ *([A-Za-z-]+) *[:=] *["']?([^"'\r\n]*)""")
_EXAMPLE = re.compile(r"(?ms)(?<=\n)```.*?^```")
_TOP_LINES = 40
_FREE_FORM = ("description", "prompt", "initialPrompt", "hooks", "mcpServers", "metadata", "examples")
_CHOICES = {"permissionMode": (*get_args(PermissionMode), "bubble"), "isolation": ("worktree", "remote")}
_UNSET = ("", "false", "none", "null", "inherit", "[]", "{}")
_SECTIONS = ("", "permissions.", "sandbox.", "sandbox.filesystem.", "sandbox.network.")
_SETTINGS = {
    "sandbox": "",
    "disableWorkflows": "",
    "disableBypassPermissionsMode": "permissions.",
    "enabled": "sandbox.",
    "failIfUnavailable": "sandbox.",
    "allowUnsandboxedCommands": "sandbox.",
    "autoAllowBashIfSandboxed": "sandbox.",
    "filesystem": "sandbox.",
    "denyRead": "sandbox.filesystem.",
    "denyWrite": "sandbox.filesystem.",
    "deniedDomains": "sandbox.network.",
}
"""The settings that restrict, each with the section in which the build reads it."""
_ARGUMENTS = re.compile(r"\((?:[^()]|\([^()]*\))*\)|\([^)]*\)")
_RUN_TOGETHER = re.compile(r"[\w*-]+(?:[|;/+&][\w*-]*)+")
_ONLY_IF_MANAGED = re.compile(
    r"allowManaged\w+Only|strictPluginOnlyCustomization|strictKnownMarketplaces|blockedMarketplaces"
)


def nearest(word: str, names: Iterable[str]) -> str | None:
    """The name that `word` is, but for its case, its punctuation or a slip of the hand."""
    by_letters, letters = {_letters(name): name for name in names}, _letters(word)
    swapped = [other for other in by_letters if other[:1] == letters[:1] and sorted(other) == sorted(letters)]
    close = [*get_close_matches(letters, by_letters, n=1, cutoff=0.85), *swapped]
    return by_letters[close[0]] if close else None


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word).lower()


def in_definition(definition: AgentDefinition) -> Iterator[Fault]:
    """The keys of an agent definition that are meant to restrict its type, and do not."""
    keys = {
        key: value
        for key, value in definition.keys.items()
        if str(value).lower() not in _UNSET or (value in ([], "none") and _meant(key, value) == "tools")
    }
    for key, value in keys.items():
        if key in _CHOICES and value not in _CHOICES[key]:
            yield key, f"`{key}` cannot be `{value!s:.80}`; {suggest(str(value), _CHOICES[key])}"
        elif key == "maxTurns" and not str(value).isdigit():
            yield key, f"`{key}` must be a whole number"
        elif key == "permissionMode" and definition.is_in_plugin and value in ("plan", "dontAsk"):
            yield key, f"the build ignores `{key}` in a plugin; move the definition to .claude/agents"
        elif key == "disallowedTools" and any(isinstance(one, dict) for one in _entries(value)):
            yield key, f"the build drops an entry of `{key}` that has a value; list only the tools' names"
        elif key in RESTRICTING or key in _FREE_FORM:
            continue
        elif right := _meant(key, value):
            if right not in keys or {*tool_names(keys[right])} != {*tool_names(value)}:
                yield key, f"the build ignores `{key}`; did you mean `{right}`?"
        elif isinstance(value, dict):
            for inner, right in ((inner, _meant(inner, value[inner])) for inner in value):
                if right and right not in keys:
                    yield f"{key}.{inner}", f"`{inner}` is not read under `{key}`; write `{right}` at the top"


def _entries(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _meant(key: str, value: object) -> str | None:
    if _letters(key) in ("mode", "defaultmode", "permission", "permissions") and value in ("plan", "dontAsk"):
        return "permissionMode"
    other = (right for right, names in _OTHER_NAMES.items() if re.fullmatch(names, _letters(key)))
    return next(other, None) or nearest(key, RESTRICTING)


def in_namesakes(definitions: Iterable[AgentDefinition]) -> Iterator[Fault]:
    """The definitions in one folder that share a name and restrict it differently. One of them is lost."""
    first: dict[str, AgentDefinition] = {}
    for definition in definitions:
        other = first.setdefault(definition.name, definition)
        if differing := [key for key in RESTRICTING if other.keys.get(key) != definition.keys.get(key)]:
            both = f"{other.label} and {definition.label} both define `{definition.name}`"
            yield definition.name, f"{both}, with different `{differing[0]}`, and one is lost; rename one"


def in_skill(keys: Mapping[str, Any], *, is_offered: bool, namesake: str | None) -> Iterator[Fault]:
    """The keys of a skill or command that are meant to restrict it, and do not.

    `is_offered` is whether the build lists its name to the model, and `namesake` another file of that name.
    """
    for key, value in ((key, value) for key, value in keys.items() if str(value).lower() not in _UNSET):
        right = None if _letters(key).startswith("allow") else nearest(key, RESTRICTING_A_SKILL)
        if right == "disable-model-invocation":
            if is_offered and str(value).lower() not in ("no", "off", "0"):
                mend = f"write `{right}: true`"
                if namesake and (key, str(value).lower()) == (right, "true"):
                    mend = f"{namesake} has the same name, so remove that or give it the key too"
                yield key, f"the build offers the skill in spite of `{key}`; {mend}"
        elif right and key not in (right, "disallowedTools"):
            yield key, f"the build ignores `{key}`; did you mean `{right}`?"
        elif nearest(key, ["context"]) and re.fullmatch(r"(?i)fork(s|ed)?", str(value)):
            if (key, value) != ("context", "fork"):
                yield key, f"`{key}: {value}` starts no subagent; did you mean `context: fork`?"
        elif key in ("tools", "permissionMode") and keys.get("context") == "fork":
            yield key, f"a skill has no `{key}`; put that in an agent's definition, and name it as `agent`"


def outside_front_matter(text: str) -> Iterator[Fault]:
    """The restricting keys that stand near the top of a skill or a command, but not in its front matter."""
    front = FRONT_MATTER.match(text) if text.startswith("---") else None
    if front:  # Below it, only a second block is meant as such. Other text may teach the keys.
        top = second[1] if (second := FRONT_MATTER.match(text, front.end())) else ""
    else:
        top = "\n".join(_EXAMPLE.sub("", text).splitlines()[:_TOP_LINES])
    read = front_matter_keys(front[0]) if front else {}
    for key, value in _KEY.findall(top):
        restricts = key in RESTRICTING_A_SKILL or (key, value) == ("context", "fork")
        if restricts and key not in read and value.lower() != "false":
            mend = "put it between two lines of `---`, with nothing above the first"
            yield key, f"`{key}` is not in the front matter, so the build ignores it; {mend}"


def in_hook(entry: Mapping[str, Any]) -> Iterator[Fault]:
    """The keys of one hook that are meant to set it up, bound it or make it fail closed, and do not."""
    variables = entry.get("env")
    is_cosmetic = isinstance(variables, dict) and all(map(_OF_OUTPUT.fullmatch, variables))
    for key in (key for key in ("env", "cwd")[is_cosmetic:] if entry.get(key) and entry.get("command")):
        yield key, f"the build ignores `{key}` in a hook; set that in its command"
    for key, value in entry.items():
        is_like = _FAILING_CLOSED.fullmatch(_letters(key))
        right = "onFailure" if is_like else nearest(key, ("onFailure", "timeout"))
        if right and right != key and right not in entry and str(value).lower() not in _UNSET:
            yield key, f"the build ignores `{key}`; did you mean `{right}`?"


def tool_names(listed: object) -> list[str]:
    """The tools in a list of tools or rules, which may be written as one text."""
    return re.findall(r"[\w*-]+", _ARGUMENTS.sub("", str(listed or "")))


def in_denied_tools(listed: object, offered: Collection[str], known: Collection[str]) -> Iterator[Fault]:
    """The names in a list of denied tools that nearly name an offered one. `known` ones are spelt right."""
    built_in = [tool for tool in offered if not tool.startswith("mcp__")]
    names = tool_names(listed)
    for entry in _RUN_TOGETHER.findall(_ARGUMENTS.sub("", str(listed or ""))):
        if any(name in offered for name in tool_names(entry)):
            yield entry, f"`{entry}` is read as one name, so nothing is denied; put commas between the tools"
    for name in names:
        right = None if name in offered or name in known or "*" in name else nearest(name, built_in)
        if right and right not in names:
            yield name, f"no tool is called `{name}`, so nothing is denied; did you mean `{right}`?"


def in_settings(content: Mapping[str, Any], *, is_managed: bool = False) -> Iterator[Fault]:
    """The keys of some settings that are meant to restrict the lane, and do not."""
    for section in _SECTIONS:
        entries = content
        for step in filter(None, section.split(".")):
            entries = object_at(entries, step)
        for key, value in entries.items():
            if _ONLY_IF_MANAGED.fullmatch(key) and value not in (False, None) and not is_managed:
                mend = "move it there, and name that folder as `managed_config`"
                yield section + key, f"the build reads `{section}{key}` only in managed settings; {mend}"
            name = nearest(key, _SETTINGS)
            right = name and _SETTINGS[name] + name
            if section == "permissions." and key.lower() != "deny" and nearest(key, ["deny"]) and value:
                right = "permissions.deny"
            if _letters(key) in ("defaultmode", "permissionmode") and value in ("plan", "dontAsk"):
                right = "permissions.defaultMode"
            if right and right != section + key and (name != "enabled" or section == "sandbox."):
                yield section + key, f"the build ignores `{section}{key}`; did you mean `{right}`?"
