"""Reads the inputs of a step of anthropics/claude-code-action, or of its base action."""

import re
import shlex

from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.job.expressions import name_of
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.words import EXPRESSION, Word, masked, restored, word_of
from forkprobe.lane.job.workflow import Step, mapping, node_at, text_at

_OLD_FLAGS = {
    "allowed_tools": "--allowedTools",
    "disallowed_tools": "--disallowedTools",
    "max_turns": "--max-turns",
    "anthropic_model": "--model",
    "model": "--model",
    "fallback_model": "--fallback-model",
    "mcp_config": "--mcp-config",
    "system_prompt": "--system-prompt",
    "append_system_prompt": "--append-system-prompt",
    "custom_instructions": "--append-system-prompt",
}
_OLD_INPUTS = {*_OLD_FLAGS, "direct_prompt", "override_prompt", "claude_env", "mode"}
"""Version 1 of the action has none of these, and ignores them."""
_NEW_INPUTS = ("prompt", "claude_args", "track_progress", "plugins", "allowed_non_write_users")
"""The action had none of these before its version 1."""
_GIT_RULES = ["Bash(git add:*)", "Bash(git commit:*)", "Bash(git rm:*)"]
_OLD_GIT_RULES = [f"Bash(git {verb}:*)" for verb in ("push", "status", "diff", "log")]
_READING = ["Glob", "Grep", "LS", "Read"]
TAG_MODE_TOOLS = (*_READING, *_GIT_RULES)
"""What the action allows when it answers a mention, but for its own servers' tools and its push script."""
_ARGUMENT_PART = re.compile(r"""(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|#.*|\$\w+|\$\{\w+\}""")
_VARIABLE = re.compile(r"(?<!\\)\$(?:\w+|\{\w+\})")


def read_action_step(launch: Launch, step: Step, env: dict[str, Word]) -> None:
    """Fill in `launch` from the step's inputs, and with what the action adds to them."""
    given = mapping(node_at(step.node, "with")).items()
    filled = {name.lower(): launch.values.fill(text_at(node).strip(), env) for name, node in given}
    inputs = {name: word for name, word in filled.items() if word.text}
    launch.surface = "action"
    is_base = "base-action" in step.get("uses")
    if is_old := _is_old(step, inputs):
        launch.not_probed.append(
            "How the action ran before its version 1: it is driven as version 1 drives it."
        )
        if ignored := [name for name in _NEW_INPUTS if name in inputs and not is_base]:
            inputs = {name: word for name, word in inputs.items() if name not in ignored}
            launch.gaps.append(
                f"the action ignores the step's `{'`, `'.join(ignored)}` before its version 1; "
                "mend it by moving `uses` to a v1 release"
            )
    else:
        for name in sorted(_OLD_INPUTS & inputs.keys()):
            del inputs[name]
            launch.not_probed.append(
                f"The step's `{name}`: version 1 of the action ignores it. Use `claude_args`."
            )
    words = [] if is_base else _old_defaults(inputs) if is_old else _tag_mode(launch, inputs)
    for name, flag in _OLD_FLAGS.items():
        if word := inputs.get(name):
            listed = re.sub(r"\s*[,\n]\s*", ",", word.text).strip(",")
            words += [Word(flag), word_of(listed) if name.endswith("_tools") else word]
    launch.add_flags([*words, *_claude_args(launch, inputs)], takes_prompt=False)
    launch.output_format = None  # The SDK asks for its own.
    launch.add_variables(env | _added_variables(launch, inputs, env))
    _add_prompt(launch, inputs)
    _add_settings(launch, inputs)
    if plugins := inputs.get("plugins"):
        launch.plugins = plugins.text.split() if plugins.literal else []
        launch.left_out += [inputs.get("plugin_marketplaces", Word("")).text]
        launch.need("the step's `plugins`", plugins)
    if program := inputs.get("path_to_claude_code_executable"):
        launch.leave_out("Which build the step's `path_to_claude_code_executable` is.", program.text)


def _is_old(step: Step, inputs: dict[str, Word]) -> bool:
    """Whether the action is from before `claude_args`. For a commit, only the inputs can show that."""
    release = step.get("uses").strip().rpartition("@")[2]
    if re.fullmatch(r"v[1-9][\d.]*|main", release):
        return False
    has_new = "claude_args" in inputs or ("prompt" in inputs and "base-action" not in step.get("uses"))
    return bool(re.fullmatch(r"beta|v0[\d.]*", release) or (_OLD_INPUTS & inputs.keys() and not has_new))


def _is_on(launch: Launch, inputs: dict[str, Word], name: str) -> bool:
    word = inputs.get(name, Word(""))
    launch.need(f"the step's `{name}`", word)
    return word.text.lower() == "true"


def _tag_mode(launch: Launch, inputs: dict[str, Word]) -> list[Word]:
    """The flags that the action puts first when it answers a mention or tracks progress."""
    prompt = inputs.get("prompt")
    if prompt and EXPRESSION.fullmatch(prompt.text) and re.search(r"''|&&", name_of(prompt.text)):
        launch.need("whether the action answers a mention, and so its flags", prompt)
    if not _is_on(launch, inputs, "track_progress") and prompt:
        return []
    by_api = _is_on(launch, inputs, "use_commit_signing") and "ssh_signing_key" not in inputs
    launch.leave_out(
        "The prompt that the action writes in tag mode, and the rules for its own tools and script.",
        inputs.pop("prompt", Word("")).text,
    )
    rules = _READING if by_api else TAG_MODE_TOOLS
    return [*map(Word, ("--permission-mode", "acceptEdits", "--allowedTools", ",".join(rules)))]


def _old_defaults(inputs: dict[str, Word]) -> list[Word]:
    """The rules that the action added to a step's own before its version 1."""
    allowed = ["Edit", "MultiEdit", "Write", *_READING]
    is_tag = inputs.get("mode", Word("tag")).text == "tag"
    if is_tag and inputs.get("use_commit_signing", Word("")).text != "true":
        allowed += _GIT_RULES + _OLD_GIT_RULES
    asked = re.split(r"\s*[,\n]\s*", inputs.get("allowed_tools", Word("")).text)
    denied = ",".join(tool for tool in ("WebSearch", "WebFetch") if tool not in asked)
    return [
        *map(Word, ("--allowedTools", ",".join(allowed), *(["--disallowedTools", denied] if denied else [])))
    ]


def _claude_args(launch: Launch, inputs: dict[str, Word]) -> list[Word]:
    """The words of `claude_args`. The action splits it at spaces and quotes, and runs no shell."""

    def as_the_action_reads(part: re.Match[str]) -> str:
        if part[0].startswith("#") and "\n" in part[0].strip():
            launch.not_probed.append(
                "What follows a `#` within a line of `claude_args`: the action drops it all."
            )
        return "" if part[0][0] == "#" else part[0] if part[0][0] in "'\\" else _VARIABLE.sub("", part[0])

    text = re.sub(r"(?m)^[ \t]*#.*", "", masked(inputs.get("claude_args", Word("")).text))
    try:
        words = shlex.split(_ARGUMENT_PART.sub(as_the_action_reads, text))
    except ValueError:
        launch.gaps.append("`claude_args` has a quote that is never closed; mend it in the workflow")
        return []
    return [restored(Word(word)) for word in words]


def _added_variables(launch: Launch, inputs: dict[str, Word], env: dict[str, Word]) -> dict[str, Word]:
    added = {}
    if users := inputs.get("allowed_non_write_users"):
        scrub = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
        added[scrub] = env.get(scrub) or (
            users if EXPRESSION.fullmatch(users.text) and "''" in users.text else Word("1")
        )
    for line in masked(inputs.get("claude_env", Word("")).text).splitlines():
        name, colon, value = line.strip().partition(":")
        if colon and not name.startswith("#"):
            added[name.strip()] = restored(Word(value.strip()))
        elif not (word := restored(Word(name))).literal and not name.startswith("#"):
            launch.need("the step's `claude_env`", word)
    return added


def _add_prompt(launch: Launch, inputs: dict[str, Word]) -> None:
    if file := inputs.get("prompt_file"):
        launch.add_prompt(word if (word := _file_text(launch, file)) else Word(file.text, literal=False))
    elif prompt := inputs.get("prompt") or inputs.get("override_prompt") or inputs.get("direct_prompt"):
        launch.add_prompt(prompt)


def _add_settings(launch: Launch, inputs: dict[str, Word]) -> None:
    if (word := inputs.get("settings")) is None:
        return
    if not (word := launch.without_secrets(word)).literal:
        launch.need("the step's `settings`", word)
    elif parse_object(word.text) is not None:
        launch.user_settings = word.text
    elif word.text.startswith("{"):
        launch.gaps.append("the step's `settings` is not valid JSON, so the action fails; mend it")
    elif (file := _file_text(launch, word)) is None:
        launch.needs[word.text] = "the step's `settings`, but is not in the repository"
    elif parse_object(file.text) is None:
        launch.gaps.append(f"{word.text} is not valid JSON, so the action fails; mend it")
    else:
        launch.user_settings = file.text


def _file_text(launch: Launch, name: Word) -> Word | None:
    given = name.text if launch.is_file(name.text) else launch.values.given(name.text)
    path = launch.folder / given if launch.folder and given else None
    return Word(path.read_text("utf-8", "replace")) if path and path.is_file() else None
