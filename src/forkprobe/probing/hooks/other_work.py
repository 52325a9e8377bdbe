"""Tells from its text whether a hook's script may log, notify, advise or rewrite, for some calls only.

A guard names such programs too, in the patterns that it looks for. So quoted text does not count.
"""

import re

_QUOTED = re.compile(r"""(?m)(?<![^\s;])(?:#|//).*|"(?:[^"\\]|\\.)*"|'[^']*'|\[\[.*?\]\]""")
_ACTS = re.compile(
    r"(?m)(?:^|[;&|({]|\)\s|\b(?:then|else|do|nohup))\s*"
    r"(?:touch|mkdir|rm|mv|cp|tee|logger|curl|wget|sqlite3|notify-send|osascript|afplay|say) "
    r"""|(?<![=<-])>>? *["$]|>> *[\w.~/]|\b(?:logging|requests|urllib|sqlite3)\.\w|\bfetch\("""
    r"|\b(?:(?:append|write)File\w*|write_text|touch|mkdir\w*|unlink\w*)\("
)
_SAYS = re.compile(
    r"""additionalContext|systemMessage|updatedInput|\bopen\([^\n]*, *(?:mode=)?["'][aw]"""
    r"""|["'`]\W*(?i:warn|remind|hint|tip\b|note\b)"""
)


def may_do_other_work(code: str) -> bool:
    """Whether this code has a way to act, or a message that starts as advice does."""
    return bool(_SAYS.search(code) or _ACTS.search(_QUOTED.sub(_emptied, code)))


def _emptied(found: re.Match[str]) -> str:
    return '""' if found[0][0] in "\"'" else ""
