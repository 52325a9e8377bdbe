"""Finds the files that a lane's programs use only if they are there, so that production may lack them."""

import os
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import PurePosixPath

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SERVERS, SETUP, Covered
from forkprobe.lane.fingerprint.search import LONGEST_SCRIPT
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_PATH = r"""["']?(?:\$\{?\w+\}?["']?/|\$\([^()]*\)["']?/)?([\w./@-]+)"""
_SHELL_TEST = re.compile(rf"(?:\[|\btest) +-([defrsx]) +{_PATH}[\"' \]]*(?:&&|;? *then|\n *then)")
_GOES_ON = r"(?:[\s;{]*(?:(?:echo|printf|log|warn)\w*\b[^\n;]*[\n;]|true\b|:))*[\s;{]*"
_ENDS_WELL = r"(?:(?:exit|return)(?: +0)?(?= *(?:[\n;}#]|$))|continue\b|else\b)"
_SHELL_SKIP = re.compile(
    rf"(?:(?:\[|\btest) +! +|! +(?:\[\[?|test) +)-([defrsx]) +{_PATH}[\"' \]]*"
    rf"(?:&&|[;\s]*then){_GOES_ON}{_ENDS_WELL}"
)
_SHELL_OR_SKIP = re.compile(rf"(?:\[|\btest) +-([defrsx]) +{_PATH}[\"' \]]*\|\|{_GOES_ON}{_ENDS_WELL}")
"""Tests after which a missing file only has the rest skipped."""
_OR_GOES_ON = r"\|\| *(?:true|:|echo|printf|exit 0|return 0)"
_MAY_FAIL = re.compile(rf"(?m)^.*(?:{_OR_GOES_ON}|[2&]> */dev/null|/dev/null 2>&1).*$")
_FAILURE_IGNORED = re.compile(rf"(?m)^(?!\s*#)(.*){_OR_GOES_ON}(?!.*exit [1-9])")
_PROGRAM_TEST = re.compile(r"(?m)^(?!\s*#).*?\b(?:command -v|which|hash|type(?: -[pP])?) +([\w.-]+).*")
_BLOCK_END = re.compile(r"(?m)\bfi\b|^\s*\}")
_DIES = re.compile(r"(?m)(?:^|[;|{]|then) *(?:die|fail|fatal|abort|return [1-9])\b")
_SHELL_READ = re.compile(r"(?:(?:^|[\s;&|(`])(?:source|\.|cat|head|tail|jq|yq|grep|sed|awk|cp) |<)([^;&|>]*)")
_SHELL_VALUE = re.compile(r"""(?m)^\s*(?:(?:export|local|readonly) +)?(\w+)=["']?([^\s"']+)["']?\s*$""")

_ASSIGNED = re.compile(r"(?m)^\s*(?:(?:export|const|let|var) +)*(\w+)(?::[^=\n]+)? *= *(.+)$")
_EXISTS = re.compile(r"(?m)^(.*\b(?:exists|existsSync|is_?file)\(.*)(?=((?:\n.*){0,2}))")
_NEGATED = re.compile(r"\bnot\b|!(?!=)")
_CAUGHT = re.compile(r"\btry *[:{]((?:.*\n){0,8}?.*?)\b(?:except|catch)\b")
_TESTS_IF_MISSING = re.compile(r"\bif\b.*(?:ENOENT|NotFound|NOT_FOUND)")
_LEAVES_AT_TIMES = re.compile(r"\bif\b[\s\S]*\b(?:return|pass|continue)\b")
_BLOCK = re.compile(r"([ \t]*).*(?:\s*\n\1[ \t].*)*")
_SUPPRESSED = re.compile(r"\bsuppress\((?:.*\n?){1,4}")
_READ = re.compile(
    r"(?m)^.*\b(?:open|read_text|read_bytes|(?:read|copy)File(?:Sync)?|copy2|copyfile|shutil\.copy)\(.*$"
)
_LOADED = re.compile(
    r"""(?m)\b(?:require|import)\(["']((?:@[\w.-]+/)?\w[\w.-]*)|^\s*(?:from|import) +(\w+)"""
)
_SKIPS_WHAT_IS_MISSING = re.compile(
    r"(?m)^.*(?:(?<!\bos)\.read\((?=[^\d)])|\b(?:load_dotenv|dotenv_values|dotenv\S*\.config)\().*$"
)
"""Python's `ConfigParser.read`, and the readers of `.env` files."""
_MAKE_TARGETS = re.compile(r"(?m)^([^\s#:=][^#:=\n]*):(?![:=])")
_MAKE_OPTIONAL = re.compile(r"(?m)^ *[-s]include +([^#\n]+)|\$\(wildcard +((?:\$\(\w+\)|[^()\n])+)\)")
_MAKE_VALUE = re.compile(r"(?m)^(\w+) *[:?]?= *(\S+) *$")
_GLOB = re.compile(r"(?<![\w$.*-])((?:\w[\w.-]*/)*[\w.-]*\*[\w.*/-]*)")
_DATA = re.compile(r"(?<!/package)\.(json|ya?ml|toml|txt|env|conf)$")
_FIND = re.compile(rf"""\bfind +{_PATH}[^\n|;]* -i?name +["']?([\w.*-]*\*[\w.*-]*)""")
_COPIES_A_FOLDER = re.compile(rf"\b(?:cp|rsync) +-\w+ +{_PATH}")
_TAKES_EACH = re.compile(r"\bfor +\w+ +in\b|\b[ir]?glob(Sync)?\b")
_STOPS = re.compile(
    r"\b(?:raise(?! SystemExit(?:\(0?\)|$))|throw|exit(?![ (]+0\b|\(\))|assert|exitCode *= *[1-9])\b",
    re.MULTILINE,
)


def optional_files(covered: Mapping[str, Covered], names: Collection[str]) -> set[str]:
    """Those of these paths in the project that the lane's programs go on without."""
    found, loops = set[str](), set[str]()
    for place, file in covered.items():
        if _is_own_script(file):
            folder = PurePosixPath(place.removeprefix(f"{WORKSPACE}/")).parent
            code = read_text(file.path)
            finders = (optional_in_shell, _in_python_or_javascript, _in_make)
            for word in (word for find in finders for word in find(code)):
                found |= {os.path.normpath(word), os.path.normpath(folder / word)}
            for word in _globs(code):
                loops |= {os.path.normpath(word), os.path.normpath(folder / word)}
    globs = [word for word in found if "*" in word]
    looped = {name for name in filter(_DATA.search, names) if any(_fits(name, glob) for glob in loops)}
    return looped | {name for name in names if name in found or any(_fits(name, glob) for glob in globs)}


def tested_folders(covered: Mapping[str, Covered]) -> set[str]:
    """The folders that the lane's shell scripts use only after a test for them."""
    codes = (_with_values(read_text(file.path)) for file in covered.values() if _is_own_script(file))
    return {os.path.normpath(path) for code in codes for kind, path in _tests_in(code) if kind == "d"}


def _is_own_script(file: Covered) -> bool:
    return file.kind in (ENTRY_POINT, SETUP, CONSUMER, SERVERS) and file.path.stat().st_size <= LONGEST_SCRIPT


def _fits(name: str, glob: str) -> bool:
    """A pattern is not for installed packages, unless it names their folder."""
    return fnmatch(name, glob) and all(part in glob for part in name.split("/") if part in INSTALLED)


def optional_packages(code: str) -> set[str]:
    """The packages that Python or JavaScript code tries to load, and goes on without."""
    return {"".join(name) for body in _allowed_to_fail(code) for name in _LOADED.findall(body)}


def optional_programs(code: str) -> set[str]:
    """The words of each shell command that may fail, and the programs that run only if they are there."""
    words = {word for line in _FAILURE_IGNORED.findall(code) for word in re.findall(r"[\w@.-]+", line)}
    return words | {found[1] for found in _PROGRAM_TEST.finditer(code) if not _stops_on_failure(found)}


def _stops_on_failure(found: re.Match[str]) -> bool:
    """Whether a shell script ends when the command on this line of it fails."""
    line, rest = found[0], found.string[found.end() :]
    is_open = re.search(r"\bif\b(?!.*\bfi\b)|\{\s*$", line)
    block = _BLOCK_END.split(rest, maxsplit=1)[0] if is_open else ""
    on_failure = block if re.search(r"!|\|\|", line) else block.partition("else")[2]
    return bool(_STOPS.search(line + on_failure) or _DIES.search(line + on_failure))


def _allowed_to_fail(code: str) -> list[str]:
    """The blocks whose errors are suppressed, or caught by a handler that lets the program go on."""
    handlers = ((one[1], _block_at(code, one.end())) for one in _CAUGHT.finditer(code))
    return [*(body for body, handler in handlers if _may_go_on(handler)), *_SUPPRESSED.findall(code)]


def _may_go_on(handler: str) -> bool:
    """Whether a handler never stops the program, or only for other errors than a missing file."""
    if _LEAVES_AT_TIMES.search(handler) or not _STOPS.search(handler):
        return True
    always = re.findall(r"(?m)^(?!if\b|else\b|[\s}]).*", textwrap.dedent(handler.partition("\n")[2]))
    return bool(_TESTS_IF_MISSING.search(handler)) and not any(map(_STOPS.search, always))


def _block_at(code: str, place: int) -> str:
    """The rest of a line, and the lines after it that are indented further."""
    block = _BLOCK.match(code, code.rfind("\n", 0, place) + 1)
    return code[place : block.end()] if block else ""


def make_targets(code: str) -> Iterator[str]:
    """The files that a Makefile makes. It leaves one that is already there as it is."""
    return _make_words(code, _MAKE_TARGETS)


def _in_make(code: str) -> Iterator[str]:
    return _make_words(code, _MAKE_OPTIONAL)


def _make_words(code: str, pattern: re.Pattern[str]) -> Iterator[str]:
    values = dict(_MAKE_VALUE.findall(code))
    for words in map("".join, pattern.findall(code)):
        yield from re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], "."), words).split()


def _globs(code: str) -> Iterator[str]:
    """A loop over a pattern takes whatever is there, which may be nothing. So does a copy that may fail."""
    for line in (found[0] for found in _MAY_FAIL.finditer(code) if not _stops_on_failure(found)):
        yield from (f"{folder.rstrip('/.')}/*" for folder in _COPIES_A_FOLDER.findall(line))
    yield from (f"{folder.rstrip('/')}/{name}" for folder, name in _FIND.findall(code))
    for line in (line[:500] for line in code.splitlines() if "*" in line and _TAKES_EACH.search(line)):
        folders = re.findall(r"""["']([\w.-]+(?:/[\w.-]+)*)/?["']""", line)
        for glob in _GLOB.findall(line.replace("**/", "")):
            yield from [glob] if "/" in glob else (f"{folder}/{glob}" for folder in folders)


def optional_in_shell(code: str) -> Iterator[str]:
    """The paths that shell code tests for, or reads and ignores a failure."""
    code = _with_values(code)
    for kind, path in _tests_in(code):
        if kind == "d":
            yield from re.findall(rf"(?<![\w.-]){re.escape(path.rstrip('/'))}/[\w./@*-]+", code)
            if re.search(rf"\b(cp|rsync) +-\w+ +\W?{re.escape(path.rstrip('/'))}(/\.?)?\W? ", code):
                yield f"{path.rstrip('/')}/*"
        else:
            yield path
    for line in _MAY_FAIL.finditer(code):
        if not _stops_on_failure(line):
            yield from re.findall(_PATH, " ".join(_SHELL_READ.findall(line[0])))


def _with_values(code: str) -> str:
    values = dict(_SHELL_VALUE.findall(code))
    return re.sub(r"\$\{?(\w+)\b\}?(?![\"']?/)", lambda use: values.get(use[1], use[0]), code)


def _tests_in(code: str) -> list[tuple[str, str]]:
    """The letter and the path of each test for a file, unless its `else` ends the script."""
    plain = [(found[1], found[2]) for found in _SHELL_TEST.finditer(code) if not _stops_otherwise(found)]
    return [*plain, *_SHELL_SKIP.findall(code), *_SHELL_OR_SKIP.findall(code)]


def _stops_otherwise(test: re.Match[str]) -> bool:
    block = re.split(r"\b(?:fi|if|elif)\b", test.string[test.end() :], maxsplit=1)[0]
    otherwise = "".join(re.split(r"[;\n]\s*else\b", block)[1:]) if test[0].endswith("then") else ""
    return bool(re.search(r"\bexit +[1-9]", otherwise) or _DIES.search(otherwise))


def _in_python_or_javascript(code: str) -> Iterator[str]:
    values = dict(_ASSIGNED.findall(code))
    for line in _lenient_lines(code):
        expanded = line
        for _ in range(2):  # A file's name is often built on a folder's.
            expanded = re.sub(r"(?<![\"'/.\w])\w+", lambda use: values.get(use[0], use[0]), expanded)[:2000]
        parts = re.findall(r"""["'`](?:\$?\{[^}]*\})?/?([\w./@-]+)["'`]""", expanded)
        yield from ("/".join(parts[at : at + count]) for at in range(len(parts)) for count in (1, 2, 3, 4))


def _lenient_lines(code: str) -> Iterator[str]:
    """The lines that test for a file or read one, where the program does not stop for lack of it."""
    for line, following in _EXISTS.findall(code):
        if not _STOPS.search(line + following if _NEGATED.search(line) else line):
            yield line
    for body in _allowed_to_fail(code):
        yield from _READ.findall(body)
    yield from _SKIPS_WHAT_IS_MISSING.findall(code)
