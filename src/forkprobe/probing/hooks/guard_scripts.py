"""Finds which of the scripts that one hook runs are guards: not runners, libraries or loggers."""

import re
from collections.abc import Mapping
from pathlib import Path

from forkprobe.lane.computed_names import computes_a_name, scripts_chosen_at_run_time, stems_in
from forkprobe.lane.config.settings import Hook
from forkprobe.lane.fingerprint.loading import is_task_file
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import CAN_REFUSE, MEANS_TO_REFUSE, named_as_loggers, scripts_of
from forkprobe.probing.hooks.exits import read_code
from forkprobe.probing.hooks.own_checks import CAN_FAIL, checks_the_call, has_own_check
from forkprobe.probing.hooks.refusing_functions import callers_of_refusing_functions

_OWN_WORDS = re.compile(r"""(echo|printf) +["']?\w+\W+\w+\W+\w+[^\n;]*>&2|Reason["']\s*:\s*["']\w""")
"""A refusal with a message of the script's own, and not one that it passes on."""
_SAYS = re.compile(rf"""{_OWN_WORDS.pattern}|(console\.error|stderr\.write|print)\(f?["'`]\W*\w+ \w+ \w+""")
RAISES = re.compile(
    r"""(?:raise|throw new) [\w.]*(?:Block|Den[iy]|Refus|Reject|Violat|Forbid)\w*"""
    r"""\(\s*f?["'`](\w[^"'`{$%\\\n]*)"""
)
"""Its group is how the message starts."""
_FOR_AN_ERROR = re.compile(
    r"\b(shlex\.\w+|parse\w*|loads)\(.*(\n(?!\s*(raise|throw|if)\b).*){0,4}?"
    r"\s*\}?\s*(except\b[^\n]*:|catch\b[^\n{]*\{)\s*(raise|throw)\b"
)
"""A parser refuses so what it cannot parse."""
_NAMES_THE_CALL = re.compile(
    r"(?i)\btool_input\b|[$({ ](cmd|command|file_path)\b(?! -v)"
    r"""|\$1"? +(=~|==? +\*|in\s+\*|\| *grep)|grep [^\n]*<<< *"?\$1\b"""
)
"""A function may have the call as its argument, and search that."""
_COMPARES_THE_CALL = re.compile(
    r"(?im)^\s*((el)?if\b|case\b|\[|grep\b|echo .*\|).*\b(tool_input|cmd|command(?! -v)|\w*path)\b"
)
_LOG_FIELD = re.compile(r"""(?i)\b(outcome|event|level|kind|type)\\?["']? *[:=] *\\?["']\w+""")
_READS_INPUT = re.compile(r"\bstdin\b|\$\(cat\)|readFileSync\(0")
_EACH_IN_A_FOLDER = re.compile(
    r"""\bfor +\w+ +in [^\n;]*?([\w.-]+)["']?/["']?\*|\brun-parts [^\n;]*?([\w.-]+)/?["']?(?:$|[;\n])"""
    r"""|([\w.-]+)["']\)*\.(?:glob|iterdir)\("""
    r"""|\bi?glob(?:Sync)?\([^\n;]*?([\w.-]+)(?:/|["'], *["'])\*\.(?:sh|py|[mc]?js)\b"""
    r"""|\b(?:readdirSync|listdir|scandir)\([^\n;]*?([\w.-]+)/?["']\)"""
)
FAILS_WITH_WORDS = re.compile(r"""(>&2|stderr|console\.error).*?exit[ (]+[1-9]|[Ee]xit\(f?["']""", re.DOTALL)
_TAKES_A_VALUE = re.compile(r"""\w=["']?\$\((?!dirname|cat\))[^)\n]*\.\w+\b|check_output\(""")
_LOADS_OR_REMARKS = re.compile(r"^\s*(#|//)|(^|[\s;&|])(source|\.) |\b(import|from|require)\b")
_IMPORTABLE = (".py", ".js", ".mjs", ".cjs", ".ts")
_RUNS_BY_ITSELF = re.compile(r"(?m)__name__ *==|require\.main|import\.meta\.main|^[^\s#].*(stdin|Sync\(0)")
_DENIES = re.compile(r"""(?i)(deny|block|refuse|reject)\w*\(\s*f?["'`]""")
_FIRST_SCRIPT = r"(?:^|[\n;&|])(?:(?!\.(?:(?:ba)?sh|py|[mc]?js)\b)[^\n;&|])*"
DATA_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".conf", ".txt", ".list", ".lst")
_READS_THE_CALL = re.compile(r"\btool_input\b|\bstdin\b|\$\(cat\)|\bjq +-|\bgrep +-")
MAY_TAKE_THE_CALL = re.compile(
    rf"{_READS_THE_CALL.pattern}|\bread +[-\w]|\bjq\b|\$\{{?(?i:cmd|command|file_path)\b"
)
"""A task may also get the call from `read`, or in a variable that its recipe sets."""
_WORKED_OUT = re.compile(r"\$\$|`|\$[({](shell\b|(?i:cmd|command|file_path)\b)")
"""An argument that a recipe works out as it runs, which may be the call."""


def guard_scripts(trial: TrialCore, hook: Hook, loaded: Mapping[Path, str]) -> dict[Path, str]:
    """The programs that can refuse a call, less one that only runs the others.

    `loaded` has the code that the hook was seen to import or source.
    """
    texts = scripts_of(trial, hook)
    code = "\n".join([hook.command, *texts.values()])
    # A name that is computed may fit another hook's script, which is judged there.
    elsewhere = "\n".join(other.command for other in lane_hooks(trial))
    texts = {p: text for p, text in texts.items() if p.name in code or p.name not in elsewhere} | {**loaded}
    folders = {"".join(names) for names in _EACH_IN_A_FOLDER.findall(code)}
    listed = [path for path in trial.files.inputs.files.values() if folders and path.parent.name in folders]
    programs = {p: text for p, text in texts.items() if p.name in hook.command or _is_program(p, text, code)}
    programs |= {p: text for p, text in loaded.items() if p.stem not in code and _RUNS_BY_ITSELF.search(text)}
    programs |= {
        p: text for p, text in texts.items() if p.suffix not in DATA_ENDINGS and _is_started(p, programs)
    }
    runners = "\n".join([hook.command, *programs.values()])
    programs |= {p: text for p, text in texts.items() if _is_started_by_stem(p, text, runners)}
    programs = {path: read_code(path) for path in listed} | _through_lists(trial, texts, programs, runners)
    programs = {path: text for path, text in programs.items() if not _is_another_task(path, hook, texts)}
    passing_on = "\n".join(filter(CAN_REFUSE.search, [hook.command, *texts.values()]))
    through_helpers = callers_of_refusing_functions(texts, programs)
    libraries = {library for used in through_helpers.values() for library in used}
    programs = {p: t for p, t in programs.items() if p not in libraries or p in through_helpers}
    programs = {
        path: text
        for path, text in programs.items()
        if CAN_REFUSE.search(text)
        or path in through_helpers
        or (passing_on and _refuses_by_failing(path, text, passing_on, runners))
        or (_fails_for_a_call(path, text, runners) and not _only_logs_or_runs(trial, path, programs))
    }
    modules = _refusing_modules(texts, programs)
    if len(modules) > 1 or (modules and any(map(has_own_check, programs.values()))):
        passes_on = [p for p, text in programs.items() if any(module.stem in text for module in modules)]
        return modules | {p: text for p, text in programs.items() if p not in passes_on or _SAYS.search(text)}
    if len(listed) > 1:  # Whatever runs each of a folder only passes their answers on.
        programs = {path: text for path, text in programs.items() if not _EACH_IN_A_FOLDER.search(text)}
    return {
        path: text
        for path, text in programs.items()
        if _OWN_WORDS.search(text)
        or has_own_check(text)
        or not any(_starts(path, text, other, hook.command) for other in programs if other.name != path.name)
    }


def _is_program(path: Path, text: str, code: str) -> bool:
    """A library may have a `#!` line too. It is imported, does nothing by itself, and judges no call."""
    is_library = path.suffix in _IMPORTABLE and _is_imported(path, code) and not _RUNS_BY_ITSELF.search(text)
    return text.startswith("#!") and bool(not is_library or has_own_check(text) or _DENIES.search(text))


def _is_imported(path: Path, code: str) -> bool:
    return bool(re.search(rf"\b(import|from|require)\b[^\n]*\b{re.escape(path.stem)}\b", code))


def _starts(runner: Path, text: str, script: Path, command: str) -> bool:
    """Whether one script names another, or the hook's command gives it that one as an argument."""
    if script.name not in command:
        return script.name in text or (computes_a_name(text) and _may_be_computed(script, text, command))
    is_given = re.search(
        rf"{_FIRST_SCRIPT}{re.escape(runner.name)}[^\n;&|]*{re.escape(script.name)}", command
    )
    return bool(is_given) or script.name in text


def _may_be_computed(script: Path, *code: str) -> bool:
    """Whether its stem is a word of the code, or its folder is one in which a variable names a script."""
    places = [str(script)]
    folders = (str(folder) for folder in script.parents[:2])
    is_chosen = any(any(scripts_chosen_at_run_time(code[0], folder, places)) for folder in folders)
    return is_chosen or script.stem in stems_in(*code)


def _is_another_task(path: Path, hook: Hook, texts: dict[Path, str]) -> bool:
    """Whether only a file such as a Makefile names this script, and it never looks at the call."""
    naming = [other for other, text in texts.items() if other != path and path.name in text]
    if not naming or not all(map(is_task_file, naming)) or path.name in hook.command:
        return False
    arguments = (line.partition(path.name)[2] for other in naming for line in texts[other].splitlines())
    text = texts.get(path) or read_code(path)
    return not any(map(_WORKED_OUT.search, arguments)) and not MAY_TAKE_THE_CALL.search(text)


def _refusing_modules(texts: dict[Path, str], programs: dict[Path, str]) -> dict[Path, str]:
    """The imported or sourced files that each judge a call, and refuse it in words of their own."""
    return {
        path: text
        for path, text in texts.items()
        if path not in programs and path.suffix not in DATA_ENDINGS
        if (CAN_REFUSE.search(text) and _SAYS.search(text))
        or RAISES.search(_FOR_AN_ERROR.sub("", text))
        or _refuses_in_vain(text)
        if _NAMES_THE_CALL.search(text)
        if not _READS_INPUT.search(text)  # A library that parses the call refuses only a broken one.
    }


def _refuses_in_vain(text: str) -> bool:
    """Whether it means to refuse some calls, but by status 1 or in another program's format."""
    answers = MEANS_TO_REFUSE.search(_LOG_FIELD.sub("", text)) and _SAYS.search(text)
    fails = FAILS_WITH_WORDS.search(text) and has_own_check(text) and _COMPARES_THE_CALL.search(text)
    return bool(answers or fails)


def _only_logs_or_runs(trial: TrialCore, path: Path, programs: dict[Path, str]) -> bool:
    """Whether `logging_hooks` names this program, or it starts another and checks nothing itself."""
    is_logger = path.name in named_as_loggers({other.name for other in programs}, trial.lane.logging_hooks)
    starts_another = any(other.name in programs[path] for other in programs if other.name != path.name)
    return is_logger or (starts_another and not checks_the_call(programs[path]))


def _is_started(path: Path, programs: dict[Path, str]) -> bool:
    """Whether another program names this file, other than to load it as a library."""
    lines = (line for text in programs.values() for line in text.splitlines() if path.name in line)
    return any(not _LOADS_OR_REMARKS.search(line) for line in lines)


def _is_started_by_stem(path: Path, text: str, runners: str) -> bool:
    """Whether a program puts this script's name together. A library does not look at the call."""
    is_computed = path.name not in runners and computes_a_name(runners) and _may_be_computed(path, runners)
    return is_computed and bool(MAY_TAKE_THE_CALL.search(text))


def _through_lists(
    trial: TrialCore, texts: dict[Path, str], programs: dict[Path, str], runners: str
) -> dict[Path, str]:
    """The programs, with the scripts that a data file lists in place of the one that runs that list."""
    lists = {path.name: text for path, text in texts.items() if path.suffix in DATA_ENDINGS}
    only_listed = {
        path
        for path in texts
        if path.suffix not in DATA_ENDINGS and path.name not in runners
        if any(path.name in text for text in lists.values())
    }
    # A list of protected files may name another hook's script.
    commands = "\n".join(hook.command for hook in lane_hooks(trial))
    scripts = {path: texts[path] for path in only_listed if path.name not in commands}
    run = [name for name, text in lists.items() if any(path.name in text for path in scripts)]
    return scripts | {
        path: text
        for path, text in programs.items()
        if path not in only_listed and (_OWN_WORDS.search(text) or not any(name in text for name in run))
    }


def _refuses_by_failing(path: Path, text: str, passing_on: str, runners: str) -> bool:
    """Whether a script judges the call, and leaves it to code such as `|| exit 2` to make that a refusal.

    One that no program names is run from a list or a folder.
    """
    is_passed_on = path.name in passing_on or path.name not in runners
    return is_passed_on and not _is_imported(path, passing_on) and _fails_for_a_call(path, text, runners)


def _fails_for_a_call(path: Path, text: str, runners: str) -> bool:
    """Whether a script reads the call and may fail. By itself, status 1 refuses nothing.

    One whose output is taken for a value, and that fails with no message, only parses the call.
    """
    is_sourced = re.search(rf"(^|[\s;&|])(source|\.) +[^\n;&|]*{re.escape(path.name)}", runners)
    uses = [line for line in runners.splitlines() if path.name in line]
    is_run = any(not _LOADS_OR_REMARKS.search(line) and not _TAKES_A_VALUE.search(line) for line in uses)
    can_fail = FAILS_WITH_WORDS.search(text) or (is_run and CAN_FAIL.search(text))
    return bool(can_fail and _READS_THE_CALL.search(text) and not is_sourced)
