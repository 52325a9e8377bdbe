"""Tells whether a job really has a lane's consumer, on its step's output, and cannot ignore it."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

from forkprobe.lane.job.expressions import RUNNER_TEMP, Values, name_of
from forkprobe.lane.job.run_step import launches_in
from forkprobe.lane.job.variables import Shell, step_variables
from forkprobe.lane.job.words import EXPRESSION
from forkprobe.lane.job.workflow import Step, text_at
from forkprobe.shell import Command

AUDIT = ["forkprobe", "audit"]
_EXECUTION_FILE = f"{RUNNER_TEMP}/claude-execution-output.json"
_RUNNERS = re.compile(r"(?:\S*/)?(?:uvx|uv|pipx|poetry|python[\d.]*)")
_STRICTER = ("--require", "--workspace", "--transcripts")
"""Flags of `forkprobe audit` that take a value and excuse nothing."""


def why_ungated(step: Step, consumer: str | list[str] | None, given: Mapping[str, str]) -> str | None:
    """Why the job lacks this consumer, with the mend.

    A command's paths are from the step's folder. None stands for the status of the step's whole script.
    """
    where = f"{step.job.path.name}, job `{step.job.name}`"
    if _may_continue(text_at(step.job.node, "continue-on-error")):
        return f"{where}: no gate can fail the workflow; take `continue-on-error` out of the job"
    values = Values(given)
    if consumer is None or consumer == "exit-code":
        cause = _why_status_is_ignored(step, values, is_whole=consumer is None)
        return cause and f"{where}: the exit status of {step} does not fail the job: {cause}"
    if consumer in ("person", "permission-denials"):
        return (
            f"{where}: a workflow does not show `consumer: {consumer}`; name the job's own check as "
            f"`consumer: {{command: [...]}}`, or use `consumer: audit` and {_recipe(step, AUDIT)}"
        )
    wanted = AUDIT if isinstance(consumer, str) else consumer
    causes = list(_Search(step, wanted, values).causes())
    if None in causes:
        return None
    if causes:
        return f"{where}: {causes[0]}"
    return f"{where}: nothing runs `{shlex.join(wanted)}` on the output of {step}; {_recipe(step, wanted)}"


def _recipe(step: Step, wanted: list[str]) -> str:
    gate = shlex.join(wanted) + ("" if wanted[:2] == AUDIT else " <")
    if not step.is_action:
        flags = "--output-format stream-json --verbose " if wanted[:2] == AUDIT else ""
        file = '"$RUNNER_TEMP/run.jsonl"'
        return (
            f"end that step's command with `{flags}> {file}`, and add the step `run: {gate} {file}` after it"
        )
    name = step.get("id") or "claude"
    naming = "" if step.get("id") else "give that step `id: claude`, and "
    return f'{naming}add the step `run: {gate} "${{{{ steps.{name}.outputs.execution_file }}}}"` after it'


def _may_continue(text: str) -> bool:
    return name_of(text).lower() not in ("", "false")


def _why_status_is_ignored(step: Step, values: Values, is_whole: bool) -> str | None:
    if _may_continue(step.get("continue-on-error")):
        return f"it may fail unnoticed; take `continue-on-error` out of {step}"
    if step.is_action or is_whole:
        return None
    script = Shell(step, values, step_variables(step, values))
    causes = (script.statements.why_ignored(command, must_run=False) for command in launches_in(script))
    return next(filter(None, causes), None)


class _Search:
    """Follows a step's output through the job's commands, to those that run the gate."""

    def __init__(self, step: Step, wanted: list[str], values: Values) -> None:
        self._step = step
        self._wanted = _gate_words(wanted)
        self._values = values
        self._files: set[str] = set()
        """The files that hold the output, and nothing else."""
        self._writers: list[Command] = []
        """The commands whose standard output is the step's."""
        if step.is_action:
            self._files = {_EXECUTION_FILE, f"${{{{ steps.{step.get('id')}.outputs.execution_file }}}}"}

    def causes(self) -> Iterator[str | None]:
        """For each command that looks like the gate: why it does not count, or None if it does."""
        for step in (self._step, *self._step.later):
            if step.is_action and step != self._step and self._step.is_action:
                self._files = set()  # Each step of the action writes the same file.
            script = Shell(step, self._values, step_variables(step, self._values))
            own = launches_in(script) if step == self._step else []
            for command in script.commands:
                words = _gate_words([word.text for word in script.words(command, command.words)])
                named = AUDIT if self._wanted[:2] == AUDIT else self._wanted
                if words[: len(named)] == named:
                    cause = self._why_not(script, command, words)
                    yield cause and f"`{shlex.join(named)}` in {step} does not gate {self._step}: {cause}"
                self._follow(script, command, is_launch=command in own)

    def _follow(self, script: Shell, command: Command, is_launch: bool) -> None:
        """Note where the output is after this command."""
        program, *rest = [word.text for word in script.words(command, command.words)] or [""]
        paths = [_path(script, command, text) for text in rest if not text.startswith("-")]
        written = [
            r for r in command.redirects if r.names_file and ">" in r.operator and r.descriptor in ("", "1")
        ]
        targets = {_path(script, command, script.value(command, r.target).text) for r in written}
        passes = (program == "tee" and command.piped_from in self._writers) or (
            program == "cat" and len(paths) == 1 and paths[0] in self._files
        )
        copies = program in ("cp", "mv") and len(paths) == 2 and paths[0] in self._files
        if program in ("tee", "cp", "mv", "sponge") or (program == "sed" and "-i" in " ".join(rest)):
            targets |= {*(paths if program == "tee" else paths[-1:])}
        is_appended = "-a" in rest or any(r.operator.endswith(">>") for r in written)
        self._files -= targets
        if (is_launch or passes or copies) and not (is_appended or script.statements.may_repeat(command)):
            self._files |= targets
        if (is_launch or passes) and not written:
            self._writers.append(command)

    def _why_not(self, script: Shell, command: Command, words: list[str]) -> str | None:
        step = script.step
        is_audit = words[:2] == AUDIT
        flags, files = _audit_parts(words) if is_audit else ([], words[len(self._wanted) :])
        probed_flags = _audit_parts(self._wanted)[0] if is_audit else []
        if any(
            flag not in _STRICTER or (flag, value) in probed_flags
            for flag, value in {*flags} ^ {*probed_flags}
        ):
            probed = ", ".join(shlex.quote(word) for word in (*AUDIT, *(w for f in flags for w in f if w)))
            mend = f"give the gate the lane's flags, or have the lane say `consumer: {{command: [{probed}]}}`"
            return f"its flags are not those that were probed; {mend}"
        files = files or [
            script.value(command, r.target).text for r in command.redirects if r.operator == "<"
        ]
        paths = {_path(script, command, file) for file in files}
        if not (paths <= self._files if paths else command.piped_from in self._writers):
            return f"it does not read that step's whole output; {_recipe(self._step, self._wanted)}"
        if _may_continue(step.get("continue-on-error")):
            return f"it may fail unnoticed; take `continue-on-error` out of {step}"
        if step != self._step and not _runs_after(step, self._step):
            return f"`if: {step.get('if').strip():.80}` can skip it; take the `if` out of {step}"
        return script.statements.why_ignored(command, must_run=True)


def _gate_words(words: list[str]) -> list[str]:
    """A command's words in one spelling: with no `./`, and with nothing that only starts forkprobe."""
    for at, word in enumerate(words[:-1]):
        is_program = re.fullmatch(r"(?:\S*/)?forkprobe(?:[@=]\S+)?", word) and words[at + 1] == "audit"
        if is_program and (at == 0 or _RUNNERS.fullmatch(words[0])):
            return [*AUDIT, *words[at + 2 :]]
    return [word.removeprefix("./") for word in words]


def _audit_parts(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The flags of a `forkprobe audit` command with their values, and the files that it names."""
    flags, files, rest = [], [], iter(words[2:])
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag in (*_STRICTER, "--allow-denial") and not equals:
            value = next(rest, "")
        if not word.startswith("-"):
            files.append(word)
        elif flag not in ("--json", "-"):
            flags.append((flag, value))
    return sorted(flags), files


def _path(script: Shell, command: Command, text: str) -> str:
    """One spelling for a file, whichever step names it."""
    text = EXPRESSION.sub(lambda match: f"${{{{ {name_of(match[0])} }}}}", text)
    moves = [c.texts[-1] for c in script.statements.before(command) if c.texts[:1] in (["cd"], ["pushd"])]
    folders = [] if text.startswith("$") else [script.step.run_option("working-directory"), *moves]
    return os.path.normpath(os.path.join(*folders, text))  # noqa: PTH118


def _runs_after(gate: Step, step: Step) -> bool:
    """Whether the gate's `if` holds whenever the step has run and the job could still pass."""
    own = name_of(step.get("if"))
    sure = {"", "true", "success()", "always()", "!cancelled()", "success()||failure()"}
    sure |= {part.replace(" ", "") for part in ([own] if "||" in own else own.split("&&"))}
    known = f"steps.{step.get('id')}"
    sure |= {f"{known}.{key}!='skipped'" for key in ("outcome", "conclusion")}
    if not _may_continue(step.get("continue-on-error")):
        sure |= {f"{known}.{key}=='success'" for key in ("outcome", "conclusion")}
        if step.is_action:  # It leaves no file if nothing set it off, and fails if it could not write one.
            sure |= {f"{known}.outputs.execution_file{test}" for test in ("", "!=''")}
    condition = name_of(gate.get("if")).replace(" ", "")
    return condition in sure or ("||" not in condition and sure.issuperset(condition.split("&&")))
