"""Keeps credentials that a repository spells out from being copied into a lane."""

import re
from collections.abc import Iterable

PLACEHOLDER = "REDACTED"
_NAME = (
    r"(?:key|token|secret|passw(?:or)?d|passphrase|credentials?|auth|authorization|cookie|webhook)(?![a-z])"
)
_SHORT_NAME = r"(?<![a-z])(?:pat|pass|pwd|pw|dsn|headers)(?![a-z])"
_SECRET_NAME = re.compile(f"{_NAME}|{_SHORT_NAME}", re.IGNORECASE)
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)",
        r"()\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza)[\w-]{8,}",
        r"(://[^\s/:@]*:)[^\s/@]+(?=@)",
        r"\b(Bearer |Authorization: Basic )(?!tokens?\b|auth)[\w.~+/=-]+",
        rf'(?i)((?:{_NAME}|{_SHORT_NAME})[\w-]{{0,40}}"\s*[:,]\s*")(?![$-])(?:[^"\\]|\\.)+',
        rf"""(?i)((?:{_NAME}|{_SHORT_NAME})[\w-]{{0,40}}=)(?:'[^'$]+'|"[^"$]+"|[^\s"'&$]+)""",
        rf"(?i)((?:--[\w-]{{0,40}}{_NAME} |[_-]{_NAME}: |password: ))(?![$-])[^\s\"']+",
        r"()(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{24,}",
    )
]
"""Each matches a credential, after a first group that is kept."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` values, or anything that looks like a credential."""
    for value in known:
        text = text.replace(value, PLACEHOLDER)
    for pattern in _SECRETS:
        text = pattern.sub(rf"\g<1>{PLACEHOLDER}", text)
    return text
