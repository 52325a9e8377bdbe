"""What one step gives Claude Code, sorted into a lane's keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from forkprobe.lane.job.expressions import Values, name_of, needed_by
from forkprobe.lane.job.options import PRINT_FLAGS, SESSION_FLAGS, options_in
from forkprobe.lane.job.variables import Unquoted
from forkprobe.lane.job.words import EXPRESSION, Template, Word, word_of
from forkprobe.lane.schema import OutputFormat, PermissionMode

_ONLY_TUNE = frozenset(
    {"--model", "--fallback-model", "--effort", "--max-turns", "--max-budget-usd", "--name", "--debug-file"}
    | {"--system-prompt", "--append-system-prompt", "--system-prompt-file", "--append-system-prompt-file"}
)
"""Flags whose value grants and forbids nothing. One that is not known is left out, and holds no lane."""
_FILE_FLAGS = (
    "--settings",
    "--mcp-config",
    "--plugin-dir",
    "--system-prompt-file",
    "--append-system-prompt-file",
)
_SECRET = re.compile(r"secrets\.\w+|github\.token")
_STEERS = re.compile(
    r"CLAUDE_(CODE_(?!OAUTH|USE_|SKIP_\w+_AUTH|VERSION|\w*(TOKEN|KEY|MODEL)$)\w+|AUTO\w+|AGENT_SDK\w+|ENV_FILE|CONFIG_DIR)"
)
"""Variables by which Claude Code's behaviour is switched."""


@dataclass
class Launch:
    """What a step gives Claude Code. None means that it does not say."""

    values: Values
    folder: Path | None
    """Where it runs, if that is known."""
    workspace: str | None = None
    """The runner's workspace, from that folder, if it is known to be the top of the checkout."""
    surface: str = "print"
    version: str | None = None
    permission_mode: str | None = None
    output_format: str | None = None
    prompt: str | None = None
    is_prompt_whole: bool = False
    """Whether the prompt is the same in every run."""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    open_variables: list[str] = field(default_factory=list)
    """Those whose values only the run decides."""
    command: list[str] = field(default_factory=list)
    user_settings: str | None = None
    plugins: list[str] = field(default_factory=list)
    """Those that the step installs, each as `name@marketplace`."""
    sparse: list[str] = field(default_factory=list)
    """The patterns of a sparse checkout, as git writes them."""
    submodules: list[str] = field(default_factory=list)
    """The submodules that the job does not fetch."""
    has_history: bool = False
    """Whether the job fetches more than one commit."""
    needs: dict[str, str] = field(default_factory=dict)
    """Each key that `job_values` lacks, with what it decides."""
    gaps: list[str] = field(default_factory=list)
    needs_setup: list[str] = field(default_factory=list)
    """The job's commands that change Claude Code's configuration before it starts."""
    not_probed: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The texts that bear on the launch, but that no trial is given."""

    def leave_out(self, sentence: str, *texts: str) -> None:
        """Note a part of the step that trials go without."""
        self.not_probed.append(sentence)
        self.left_out += texts

    def need(self, what: str, word: Word) -> None:
        """Note a computed word without which the launch is not known."""
        for name in needed_by(word):
            self.needs.setdefault(name, what)

    def add_prompt(self, word: Word) -> None:
        """Take the prompt, if it has text of its own around what GitHub fills in."""
        self.is_prompt_whole = word.literal
        if word.literal or (isinstance(word, Template) and EXPRESSION.sub("", word.text).strip()):
            self.prompt = word.text if word.text.strip() else None
        if not word.literal:
            what = "The `${{ }}` in the job's prompt" if self.prompt else "The job's prompt"
            self.leave_out(f"{what}: only a run decides it. A typical `prompt` can stand in.", word.text)

    def add_variables(self, variables: Mapping[str, Word]) -> None:
        """Take the variables that are known. One that is not, and that steers Claude Code, holds the lane."""
        self.env = {"CI": "true", "GITHUB_ACTIONS": "true"}
        for name, word in variables.items():
            if word.literal:
                self.env[name] = word.text
            elif _STEERS.fullmatch(name):
                self.need(f"the variable {name}", word)
            else:
                self.open_variables.append(name)
        self.left_out += sorted(f"{name}={variables[name].text}" for name in self.open_variables)

    def add_flags(self, words: Sequence[Word], *, takes_prompt: bool) -> None:
        """Sort a command line's words. With `takes_prompt`, the first that no flag takes is the prompt."""
        for flag, values in options_in(words):
            values = [self.without_secrets(value) for value in values]
            if flag is None and takes_prompt and not _may_be_flags(values[0]):
                self.add_prompt(values[0])
                takes_prompt = False
            elif flag in SESSION_FLAGS:
                self.leave_out(f"The job's `{flag}`: each trial starts a new session.", str(flag))
            elif flag == "--input-format" and [value.text for value in values] != ["text"]:
                self.gaps.append("the step sends messages on standard input; use `surface: command`")
            elif computed := [value for value in values if not self._is_known(flag, value)]:
                self._add_computed(flag, computed)
            elif flag or not takes_prompt:
                self._add(flag, [self._given(flag, value) for value in values])

    def without_secrets(self, word: Word) -> Word:
        """JSON with a plain word in place of each secret that GitHub would fill in."""
        if not isinstance(word, Template) or not word.text.lstrip().startswith("{"):
            return word

        def blanked(match: re.Match[str]) -> str:
            if not _SECRET.fullmatch(name := name_of(match[0])):
                return match[0]
            self.leave_out(f"The value of `{name}`: trials get other text in its place.", name)
            return "unavailable"

        return word_of(EXPRESSION.sub(blanked, word.text))

    def is_file(self, path: str) -> bool:
        """Whether the checkout has a file or folder at this path."""
        is_inside = not path.startswith(("/", "~")) and len(path) < 255 and "\0" not in path
        return is_inside and (self.folder is None or (self.folder / path).exists())

    def _is_known(self, flag: str | None, value: Word) -> bool:
        """A file that the job makes for a flag is no better known than a computed word."""
        names_file = flag in _FILE_FLAGS and not value.text.lstrip().startswith("{")
        return value.literal and (not names_file or self.is_file(self._given(flag, value)))

    def _given(self, flag: str | None, value: Word) -> str:
        is_missing = flag in _FILE_FLAGS and not self.is_file(value.text)
        return (is_missing and self.values.given(value.text)) or value.text

    def _add_computed(self, flag: str | None, computed: list[Word]) -> None:
        for word in computed:
            if flag in _ONLY_TUNE:
                self.leave_out(f"The job's `{flag}`: only a run decides its value.", f"{flag} {word.text}")
            elif word.literal:
                self.needs[word.text] = f"`{flag}`, but is not in the repository"
            else:
                self.need(f"`{flag}`" if flag else "flags", word)

    def _add(self, flag: str | None, values: list[str]) -> None:
        value = values[-1] if values else ""
        if flag == "--dangerously-skip-permissions":
            self.permission_mode = "bypassPermissions"
            self.args.append(flag)
        elif flag == "--permission-mode" and value in get_args(PermissionMode):
            if "--dangerously-skip-permissions" not in self.args:
                self.permission_mode = value
        elif flag == "--output-format" and value in get_args(OutputFormat):
            self.output_format = value
        elif flag not in (*PRINT_FLAGS, "--input-format"):
            self.args += [flag, *values] if flag else values


def _may_be_flags(word: Word) -> bool:
    return isinstance(word, Unquoted) and "prompt" not in word.text.lower()
