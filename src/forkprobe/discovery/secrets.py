"""Keeps credentials that a repository spells out from being copied into a lane."""

import re
from collections.abc import Iterable

from forkprobe.lane.secrets import LONG_NAME, SECRET_NAME

PLACEHOLDER = "REDACTED"
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)",
        r"()\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza)[\w-]{8,}",
        r"(://[^\s/:@]*:)[^\s/@]+(?=@)",
        r"\b(Bearer |Authorization: Basic )(?!tokens?\b|auth)[\w.~+/=-]+",
        rf'(?i)({SECRET_NAME}[\w-]{{0,40}}"\s*[:,]\s*")(?![$-])(?:[^"\\]|\\.)+',
        rf"""(?i)({SECRET_NAME}[\w-]{{0,40}}=)(?:'[^'$]+'|"[^"$]+"|[^\s"'&$]+)""",
        rf"(?i)((?:--[\w-]{{0,40}}{LONG_NAME} |[_-]{LONG_NAME}: |password: ))(?![$-])[^\s\"']+",
        r"()(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{24,}",
    )
]
"""Each matches a credential, after a first group that is kept."""


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` values, or anything that looks like a credential."""
    for value in known:
        text = text.replace(value, PLACEHOLDER)
    for pattern in _SECRETS:
        text = pattern.sub(rf"\g<1>{PLACEHOLDER}", text)
    return text
