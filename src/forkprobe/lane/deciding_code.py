"""Tells the statements of a hook's code that may decide its answer from those that only write a log.

It reads shell, Python and JavaScript by their text. Whatever is not plainly a log counts as deciding.
"""

import re
from collections.abc import Iterator

_COMMENT = re.compile(r"(?m)^\s*(?:#|//).*|\s#\s.*")
_QUOTED = r"""\\.|'[^'\n]*'|"(?:\\.|[^"\\\n])*\""""
_PART = re.compile(rf"{_QUOTED}|&&|\|\||.", re.DOTALL)
_OUTPUT = re.compile(
    r"(?:(?:then|else|do|\{)\s+)*(?:(?:echo|printf|logger)\s|"
    r"(?:print|log(?:_\w+)?|json\.dump|(?:console|_?log(?:ger|ging)?)\.\w+"
    r"|\S*\.(?:write|appendFile|writeFile)\w*)\()",
    re.IGNORECASE,
)
_PIPED = re.compile(r"(?<!\|)\|(?!\||\s*tee\b)")
_TO_THE_BUILD = re.compile(r"(?s)\b(?:echo|printf)\s[^>|]*$|\bprint\((?!.*file=)|console\.log|stdout")
"""Standard output is the hook's answer."""
_ASSIGNMENT = re.compile(r"(?:(?:export|local|readonly|const|let|var)\s+)?(\w+)(?:: *\w+)?\s*=(?!=)")
_BRANCH = re.compile(
    r"(?ms)^[ \t]*(?:if \[[^;\n]*\];?\s+then\s((?:(?!\b(?:el)?if\b).)*?)\bfi\b"
    r"|\[[^;&|\n]*\] && ([^\n]*\n(?=\s*\w)))"
)
"""A shell test with what depends on it. As a script's last line, `TEST && X` would give its status."""
_FOR_SHOW = re.compile(
    r"(?:else\s*)?(?:(?:echo|printf)\s[^|]*>&2|(?:(?:export )?"
    r"(?:\w*COLOU?R\w*|RED|GREEN|YELLOW|BLUE|CYAN|BOLD|DIM|NC|RESET)=\S*(?:\s+|$))*)"
)
_TO_STDERR = (
    r"(?![^\n]*(?:\bexit\(|=>|\bfunction\b))"
    r"(?:print\([^\n]*file=sys\.stderr\)|(?:console\.(?:error|warn)|\w+\.stderr\.write)\([^\n;]*\);?)"
)
_ONLY_A_MESSAGE = re.compile(
    rf"(?m)^([ \t]*)if\b[^\n]*(?::(?:\n\1[ \t]+{_TO_STDERR})+(?=\n(?!\s*\n|\1[ \t]|\1el))"
    rf"|\)\s*(?:\{{\s*{_TO_STDERR}\s*\}}|{_TO_STDERR})$(?!\s*else))"
)
"""The same in Python or JavaScript, where only a message depends on the test."""


def deciding_statements(code: str) -> list[str]:
    """The statements that are neither output, nor an assignment to a name that only output uses."""
    code = _BRANCH.sub(_unless_for_show, _ONLY_A_MESSAGE.sub("", code))
    pending = [s for s in _statements(code) if not _is_log(s)]
    deciding: list[str] = []
    while found := [statement for statement in pending if _is_used(statement, deciding)]:
        deciding += found
        pending = [statement for statement in pending if statement not in found]
    return deciding


def logging_statements(code: str) -> set[str]:
    """The statements that decide nothing."""
    return {*_statements(code)}.difference(deciding_statements(code))


def _unless_for_show(branch: re.Match[str]) -> str:
    """A test decides nothing if only colours and messages depend on it."""
    statements = _statements(branch[1] or branch[2] or "")
    return "\n" if all(_FOR_SHOW.fullmatch(_bare(one)) for one in statements) else branch[0]


def _is_log(statement: str) -> bool:
    bare = _bare(statement)
    return bool(_OUTPUT.match(bare)) and not (_PIPED.search(bare) or _TO_THE_BUILD.search(bare))


def _is_used(statement: str, deciding: list[str]) -> bool:
    assigned = _ASSIGNMENT.match(statement)
    if not assigned or statement.startswith("export") or re.match(r"\w+=\S*\s+[\w./$\"]", _bare(statement)):
        return True  # What is exported, or put before a command, reaches other programs.
    return any(re.search(rf"\b{assigned[1]}\b", other) for other in deciding)


def _bare(statement: str) -> str:
    return re.sub(rf"{_QUOTED}|\$\([^()]*\)", "x", statement)


def _statements(code: str) -> Iterator[str]:
    """A statement goes on while a bracket is open, or the brace of a value."""
    statement, closers = "", list[str]()
    for part in _PART.findall(_COMMENT.sub("", code) + "\n"):
        if part in ("(", "[") or (part == "{" and (closers or statement.rstrip().endswith(("=", "$")))):
            closers.append({"(": ")", "[": "]", "{": "}"}[part])
        elif closers and part == closers[-1]:
            closers.pop()
        is_chained = part in ("&&", "||") and not re.match(r"\s*(const|let|var) ", statement)
        if not closers and (part in ("\n", ";") or is_chained):
            yield from filter(None, [statement.strip()])
            statement = ""
        else:
            statement += part
    if statement.strip():  # A bracket was never closed, so the rest cannot be told apart.
        yield f": {statement}"
