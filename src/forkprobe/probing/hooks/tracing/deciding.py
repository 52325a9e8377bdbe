"""Tells which of a hook's scripts decided a refusal: the only one whose answer then differed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from forkprobe.lane.config.reading import object_at
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.chained_guards import Phrase, phrases_in
from forkprobe.probing.hooks.code import CAN_REFUSE, MEANS_TO_REFUSE, named_as_loggers
from forkprobe.probing.hooks.guard_scripts import MAY_TAKE_THE_CALL
from forkprobe.probing.hooks.other_work import may_do_other_work
from forkprobe.probing.hooks.own_checks import CAN_FAIL, checks_the_call, has_own_check
from forkprobe.probing.hooks.tracing.policies import policies_of
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.scripts import ScriptRun, in_snapshot, script_runs

_Guard = tuple[Path, frozenset[str]]
"""A script, and the arguments and policies that say what it is to check."""
_SETTING = re.compile(r"(?!.*\d{3}|tmp)[\w.=-]*[A-Za-z][\w.=-]*")
"""An argument that is no time, process id or temporary file."""
_PRINTS = re.compile(r"(?m)(\b(echo|printf) |\bprint\(|console\.log\()(?![^\n]*([>|]|file=))")
_SAYS_IT_REFUSES = re.compile(
    r"""(?im)^(?=.*(>&2|stderr|console\.error)).*["'`]\W*(blocked|denied|refused|rejected|forbidden)\b"""
)


def who_decided(trial: TrialCore, replays: Sequence[Replay]) -> tuple[set[Path], list[str]]:
    """Among the guards that see the calls which a hook lets through, who decided one of its refusals.

    Returns the scripts that did or that only start one, by their paths in the snapshot, and the names of
    the guards that did not.
    """
    runs = [(replay, [*script_runs(trial, replay)]) for replay in replays]
    passed = [run for replay, own in runs if not replay.run.refuses for run in own]
    refused = [own for replay, own in runs if replay.run.refuses]
    policies = policies_of(trial, [own for _, own in runs])
    failing = {run.path for own in refused for run in own if run.answer[0]}
    guards = _guards_among(trial, passed, failing, _beside_a_printing_guard(passed, refused), policies)
    undecided = {*guards}
    decisions = []
    for own in refused:
        each = ((run, guard) for run in own for guard in _guards_of(run, guards, policies[run]))
        differing = {run: guard for run, guard in each if run.answer not in guards[guard]}
        by_itself = {guard for run, guard in differing.items() if differing.keys().isdisjoint(_below(run))}
        if len(by_itself) == 1:
            decisions.append((by_itself.pop(), {*differing.values()}, _said_in(own[0].replay)))
    for guard, objecting, said in decisions:
        # A script that runs this one, and says all that it says when it refuses alone, did refuse alone.
        of_runners = (words for other, _, words in decisions if other in objecting - {guard})
        if not any(words and words <= said for words in of_runners):
            undecided.discard(guard)
    cleared = {path for path, _ in guards.keys() - undecided}
    cleared |= {run.path for run in passed if run.started and not _gets_the_call(run)}
    names = sorted(" ".join([path.name, *sorted(words)]) for path, words in undecided)
    return {in_snapshot(trial, path) for path in cleared}, names


def _beside_a_printing_guard(passed: list[ScriptRun], refused: list[list[ScriptRun]]) -> set[Path]:
    """The silent scripts that can print, in the folder of one that refused by printing to its runner."""
    silent = {run.path for run in passed} - {run.path for run in passed if run.answer[1]}
    inner = (started for own in refused for run in own for started in run.started)
    folders = {run.path.parent for run in inner if run.path in silent and run.answer[1] and not run.answer[0]}
    return {
        run.path
        for run in passed
        if run.path in silent and run.path.parent in folders and _PRINTS.search(run.text)
    }


def _said_in(replay: Replay) -> set[Phrase]:
    """The words of a refusal, without those that it quotes from the call."""
    quoted = _words(replay.call)
    said = phrases_in(replay.run.stderr + replay.run.stdout)
    return {phrase for phrase in said if not _words(*phrase) & quoted}


def _guards_among(
    trial: TrialCore,
    passed: list[ScriptRun],
    failing: set[Path],
    printing: set[Path],
    policies: Mapping[ScriptRun, frozenset[str]],
) -> dict[_Guard, set[tuple[int | None, str]]]:
    """Each guard with its answers to calls that went through. Parsers, loggers and runners are none.

    `failing` are the scripts that did so for a refused call, which a parser does not. Those of `printing`
    may refuse by their output, whatever else they do.
    """
    loggers = named_as_loggers({run.path.name for run in passed}, trial.lane.logging_hooks)
    parsers = {run.path for run in passed if _hands_on_the_call(run)} - failing
    judging = [run for run in passed if run.path not in parsers and run.path.name not in loggers]
    at_work = {run.path for run in passed if any(map(_does_other_work, (run, *_below(run))))} - printing
    judging = [run for run in judging if _may_judge(run, is_idle=run.path not in at_work)]
    runners = {run.path for run in judging if not {*judging}.isdisjoint(_below(run))}
    guards = defaultdict(set)
    for run in judging:
        judges_too = has_own_check if CAN_REFUSE.search(run.text) else checks_the_call
        if run.path not in runners or judges_too(run.text):
            guards[run.path, _settings_of(run) | policies[run]].add(run.answer)
    return guards


def _guards_of(run: ScriptRun, guards: Iterable[_Guard], policies: frozenset[str]) -> list[_Guard]:
    """The guard that a run is of. One of its arguments may, this time, also be a word of the call."""
    given = {Path(word).name for word in run.arguments} | policies
    fitting = [(path, words) for path, words in guards if path == run.path and words <= given]
    return sorted(fitting, key=lambda guard: len(guard[1]))[-1:]


def _below(run: ScriptRun) -> Iterator[ScriptRun]:
    for started in run.started:
        yield started
        yield from _below(started)


def _hands_on_the_call(run: ScriptRun) -> bool:
    """Whether it prints a piece of the call for another script, and not as the hook's own output."""
    printed = run.answer[1]
    is_taken = printed.strip() not in run.replay.run.stdout
    return is_taken and bool(_words(printed) & _words_of_input(run))


def _does_other_work(run: ScriptRun) -> bool:
    has_effect = run.answer[1] or any(program.written for program in run.programs)
    return bool(has_effect or may_do_other_work(run.text))


def _may_judge(run: ScriptRun, *, is_idle: bool) -> bool:
    """Whether it gets the call, and has a way to object. One that does nothing else is there for that."""
    if run.is_installed:
        return run.takes_input
    can_object = run.answer[0] or any(
        sign.search(run.text) for sign in (CAN_REFUSE, CAN_FAIL, MEANS_TO_REFUSE, _SAYS_IT_REFUSES)
    )
    return bool(can_object or is_idle) and (_gets_the_call(run) or _has_it_in_a_variable(run))


def _has_it_in_a_variable(run: ScriptRun) -> bool:
    """A runner may pass the call on under any name, and the script may then read another."""
    given = object_at(run.replay.run.input, "tool_input").values()
    parts = [_words(value) for value in given if isinstance(value, str)]
    return any(words <= _words(entry) for entry in run.programs[0].variables for words in filter(None, parts))


def _gets_the_call(run: ScriptRun) -> bool:
    is_given = _words(*run.arguments) & _words_of_input(run)
    return run.takes_input or bool(is_given or MAY_TAKE_THE_CALL.search(run.text))


def _settings_of(run: ScriptRun) -> frozenset[str]:
    given = run.replay.run.input
    varying = _words_of_input(run) | _words(*(str(given[key]) for key in given if key != "tool_input"))
    names = (Path(word).name for word in run.arguments)
    return frozenset(name for name in names if _SETTING.fullmatch(name) and not _words(name) <= varying)


def _words_of_input(run: ScriptRun) -> set[str]:
    return _words(*map(str, object_at(run.replay.run.input, "tool_input").values()))


def _words(*texts: str) -> set[str]:
    return {*re.findall(r"[a-z0-9]+", " ".join(texts).lower())}
