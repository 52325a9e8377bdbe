"""Tells from its text whether a script judges a call itself, or only passes on another script's answer."""

import re
from collections.abc import Iterator

from forkprobe.probing.hooks.code import CAN_REFUSE

CAN_FAIL = re.compile(
    r"""(?i:exit(_?code)?)[ (=]+([1-9]|f?["']|\$\{?[A-Za-z_])|exit\([A-Za-z_][\w.]*\)"""
    r"|\b(raise|throw|assert|abort|die)\b|^\s*(! *grep|false)\b|^[^#/\n]*\bexit +[a-z_]\w* *([;}]|$)"
    r"|^\s*(! *)?\(\(.*\)\)\s*\Z"
    r"|^\s*(! *)?(\[.*\]|(test|jq +-\w*e|.*\| *grep(?: +-\w+)* +-\w*q\w*)\b[^&|\n]*)\s*\Z",
    re.MULTILINE,
)
"""A script whose last command is a test fails when that does."""
_REFUSES_OR_WARNS = re.compile(rf"{CAN_REFUSE.pattern}|(?i:exit)[ (=]+(1\b|f?[\"'])")
_CONDITION = re.compile(
    r"(?m)^\s*(?:\}\s*)?(?:el(?:se )?)?(?:if|unless|except|catch|case)\b|&&|\|\|"
    r"|^\s*\S+\) |^\s*[^\s(]*\*[^\s(]*\)$"
)
_ARM = re.compile(r"\s*[^\s(]+\)\s")
_MAY_NAME_AN_ANSWER = re.compile(r"(?i)\b(status|rc|ret|result|failed|blocked|denied|tool_name)\b")
_ABOUT_A_SCRIPT = re.compile(
    rf"{_MAY_NAME_AN_ANSWER.pattern}|\$\?|\b(\w*code|except|catch|\w*exists\w*|is_file)\b"
    r"|\[ +(! +)?-[efrx] |command -v|\bcd |\.((ba|z)?sh|py|[mc]?js|awk)\b|\| *\"?\$"
    r"|\b((ba)?sh|python3?|node|source) +\"?\$|(^|!|\b(if|do))\s*\"?\$\{?\w+\}?\"? *<"
    r"|\bnot +\w+:|-z |(^|[\s!])(type|hash|which) +(-\w+ +)?[\"']?\$|\bwhich\("
    r"|(tool_input|command)[\"'] not in\b|\bisinstance\(|\btypeof |!(cmd|command)\)"
    r"""|\b(cmd|command|file_path|tool_input)"? +(is None|=+ *(null|undefined|None|""|'')|""\))"""
)
"""In a condition: another script's answer, a missing file or program, or input that could not be read."""
_IF_NOT_EMPTY = re.compile(r"""\[\[? +-n +"?\$\{?(\w+)\}?"? +\]\]?(?=\s*(?:; *)?then\b| *&& *\{)""")
_FROM_A_SCRIPT = re.compile(r""""?\$\(("?\$\{?\w+\}?"? |[^)\n]*\.((ba|z)?sh|py|[mc]?js)\b)""")
_MAY_BE_ITS_OWN = re.compile(r"""\bnot +\w+:|\b(print|echo|error|write)\b[ (]+f?(["']).*?\2""")
"""A test for a value that is empty, and a message."""
_FOR_A_TICKET = re.compile(r"""-z (?!["${]*(?:CLAUDE_\w+|\w*(?:DIR|ROOT|HOME))\b)""")
_FOR_A_FILE = re.compile(
    r"""\[ +(?:! +)?-[ef] ([^]\n]*)|\w*exists\w*\(([^)\n]*["'])\)|\(([^()\n]*["'])\)\.(?:exists|is_file)"""
)
_NAMES_NO_DATA = re.compile(r"""\.((ba|z)?sh|py|[mc]?js)\b|\$\{?\w+\}?["' ]*$""")
_ABOUT_THE_CALL = re.compile(r"(?i)\b(command(?! -v)|cmd|file_path|tool_input)\b")
_SOUGHT = re.compile(
    r"""(["'])[^"'$]*\1(?= +in )|\b(?:includes|test|search|match|(?:start|end)s[wW]ith)\([^,)]*"""
    r"""|\*[^*$]+\*|=~ +[^\n]*?\]\]|grep(?: +-\w+)* +(["'])[^"'$]*\2"""
)
"""The text that a condition looks for in the call."""
_MATCHES_TEXT = re.compile(r"\b([ef]?grep|rg)\b|\bcase\b.*\besac\b|=~|\bjq +-\w*e|== *\*")
_COMPARISON = re.compile(r"(?:\[|\btest) (?=[^];]* (?:[=!]?=|-[gl][te]) )(?=(.*?)(?:\bfi\b|; *\}|$))")
"""Its group runs from a shell's comparison to the end of what depends on it."""
_AN_ANSWER = re.compile(r"(?i)decision|verdict|answer|\$\{?out")
_SAYING = re.compile(r"\b(?:echo|printf|cat|jq -\w*n)\b")
_SAYING_IN_A_GROUP = re.compile(r"(&&|\|\|) *\{? *(echo|printf)\b.*")
_INLINE_PROGRAM = re.compile(
    r"""\b(?:jq|python[\d.]*|node|ruby|perl|awk)(?: +[-\w]+)* +('[^']*'|"(?:[^"\\]|\\.)*")"""
)
_STOPS_JQ = re.compile(r"\b(if|select)\b.*\b(halt_)?error\(", re.DOTALL)
_SEARCHES = re.compile(r"/[^/]+/i? *\{|[=!]?~ *m?/|\b(test|search|match|contains|includes)\(|\bin sys\.")
_STARTS_A_PROGRAM = re.compile(r"subprocess|child_process|\bsystem\(|runpy")


def judges_inline(command: str) -> bool:
    """Whether a hook's command has a check of its own, whatever scripts it runs."""
    if any(_judges(program, command) for program in _INLINE_PROGRAM.findall(command)):
        return True
    refusals = filter(None, map(CAN_REFUSE.search, _COMPARISON.findall(command)))
    conditions = (
        _SAYING.split(re.sub(r"\$\([^)]*\)", _without_saying, refusal.string[: refusal.end()]))[0]
        for refusal in refusals
        if "tool_input" in command
    )
    compares = any(not (_ABOUT_A_SCRIPT.search(one) or _AN_ANSWER.search(one)) for one in conditions)
    return compares or bool(CAN_REFUSE.search(command) and _MATCHES_TEXT.search(command))


def _without_saying(substitution: re.Match[str]) -> str:
    return _SAYING.sub("", substitution[0])


def _judges(program: str, command: str) -> bool:
    """Whether code that is given to an interpreter as one word looks at the call, and may refuse it."""
    if _STARTS_A_PROGRAM.search(program):
        return False
    if "tool_input" not in program:  # It may be given a part of the call.
        return bool("tool_input" in command and _SEARCHES.search(program) and CAN_REFUSE.search(program))
    fails = CAN_FAIL.search(program) and CAN_REFUSE.search(command)
    return bool(CAN_REFUSE.search(program) or _STOPS_JQ.search(program) or fails)


def has_own_check(text: str) -> bool:
    """Whether it refuses, or fails, on a condition that is not about another script."""
    return any(_own_checks(text))


def checks_the_call(text: str) -> bool:
    """Whether such a condition plainly looks at the call. Then even status 1 was meant to refuse it."""
    conditions = (check.partition("\n")[0] for check in _own_checks(text))
    return any(_ABOUT_THE_CALL.search(one) or _SOUGHT.search(one) for one in conditions)


def _own_checks(text: str) -> Iterator[str]:
    code = _with_answers_named(re.sub(r"(?m)^\s*(#|//).*", "", text))
    yield from (program for program in _INLINE_PROGRAM.findall(code) if _judges(program, ""))
    for refusal in _REFUSES_OR_WARNS.finditer(code):
        if starts := [found.end() for found in _CONDITION.finditer(code, 0, refusal.start())]:
            start = code.rfind("\n", 0, starts[-1] - 1) + 1
            passage = code[start : refusal.start()]
            passage = _subject_of_case(code[:start]) + passage if _ARM.match(passage) else passage
            if not _ABOUT_A_SCRIPT.search(_telling(passage)):
                yield passage
            elif nested := _within_a_search(code, start, refusal.start()):
                yield nested


def _with_answers_named(code: str) -> str:
    """Spell as a test of `$result` each test of whether another script printed anything."""

    def named(test: re.Match[str]) -> str:
        values = re.findall(rf"\b{test[1]}\+?=(.*)", code)
        return '[ "$result" ]' if values and all(map(_FROM_A_SCRIPT.match, values)) else test[0]

    return _IF_NOT_EMPTY.sub(named, code)


def _within_a_search(code: str, start: int, end: int) -> str | None:
    """The block around a condition, if it is entered for some text in the call and starts no script."""
    indent = len(code[start:end]) - len(code[start:end].lstrip(" \t"))
    outer = [*re.finditer(rf"(?m)^[ \t]{{0,{indent - 1}}}\S.*", code[:start])] if indent else []
    if not (outer and _CONDITION.match(line := outer[-1][0]) and _ABOUT_THE_CALL.search(line)):
        return None
    body = code[outer[-1].end() : end]
    telling = _without_excuses(_MAY_BE_ITS_OWN.sub("", body))
    runs_one = _STARTS_A_PROGRAM.search(body) or _ABOUT_A_SCRIPT.search(telling)
    return line + body if _SOUGHT.search(line) and not runs_one else None


def _without_excuses(code: str) -> str:
    """The code less its tests for what would excuse a call, such as a ticket or the file of an approval."""

    def if_for_a_script(test: re.Match[str]) -> str:
        return test[0] if _NAMES_NO_DATA.search("".join(test.groups(""))) else ""

    return _FOR_A_FILE.sub(if_for_a_script, _FOR_A_TICKET.sub("", code))


def _subject_of_case(before: str) -> str:
    """What a `case` that is still open tests, if that is the call."""
    subject = "".join(re.findall(r"\bcase (.*) in\b", before.rpartition("esac")[2])[-1:])
    return f"{subject} " if _ABOUT_THE_CALL.search(subject) else ""


def _telling(passage: str) -> str:
    """What tells whether a refusal is for the call or for another script.

    Of a condition about the call, neither the text that it looks for nor its names nor its message tell.
    """
    condition, *rest = re.split(r"\n|; *then\b", passage)
    if rest and "||" in rest[-1]:
        return _telling(rest[-1])
    if _ABOUT_THE_CALL.search(condition):
        condition = _without_excuses(condition) if _SOUGHT.search(condition) else condition
        return _MAY_NAME_AN_ANSWER.sub("", _SOUGHT.sub("", _SAYING_IN_A_GROUP.sub("", condition)))
    return passage
