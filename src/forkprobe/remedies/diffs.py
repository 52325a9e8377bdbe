"""A unified diff of a lane file that `git apply` and `patch -p1` accept, and that shows no secret."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import yaml

from forkprobe.lane.secrets import secrets_among

_CONTEXTS = ((3, True), (2, True), (1, True), (1, False))
"""Lines of context, and whether any come before a change. Git needs one after it."""
_ASSIGNMENT = re.compile(r"""([\w-]+)["']?\s*[:=]\s*["']?([^\s"',}]+)""")

_Opcode = tuple[str, int, int, int, int]


def unified_diff(path: Path, before: str, after: str, secrets: Collection[str]) -> str | None:
    """The diff with the most context that shows no secret. None if even the least shows one."""
    old, new = _lines(before), _lines(after)
    hidden = _secret_lines(before, secrets) | _secret_lines(after, secrets)
    for context, leads in _CONTEXTS:
        groups = SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context)
        hunks = (group if leads or group[0][0] != "equal" else group[1:] for group in groups)
        body = [line for hunk in hunks for line in _hunk(hunk, old, new)]
        if hidden.isdisjoint(line[1:] for line in body):
            ended = (
                line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body
            )
            return f"--- {_name('a', path)}\n+++ {_name('b', path)}\n{''.join(ended)}"
    return None


def apply_command(path: Path, patch: Path) -> list[str]:
    """The command that applies `patch` to the lane file `path`, from the current folder."""
    if _base(path) == Path.cwd():
        return ["git", "apply", str(patch)]
    return ["git", "-C", str(_base(path)), "apply", str(patch.resolve())]


def _base(path: Path) -> Path:
    """The current folder, or the lane's if it lies elsewhere: a diff's paths may not climb."""
    return Path.cwd() if path.resolve().is_relative_to(Path.cwd()) else path.resolve().parent


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _secret_lines(text: str, secrets: Collection[str]) -> set[str]:
    """The lines of each value with a secret in it, however escaped or folded, and comments that set one."""
    hidden = {
        line
        for line in _lines(text)
        if any(secret in line for secret in secrets) or secrets_among(_ASSIGNMENT.findall(line))
    }
    for token in yaml.scan(text, yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and any(secret in token.value for secret in secrets):
            first, last = (
                text.count("\n", 0, at) for at in (token.start_mark.index, token.end_mark.index - 1)
            )
            hidden.update(_lines(text)[first : last + 1])
    return hidden


def _hunk(opcodes: Sequence[_Opcode], old: list[str], new: list[str]) -> Iterator[str]:
    """One hunk's lines. `difflib.unified_diff` cannot leave out the context before a change alone."""
    (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = opcodes[0], opcodes[-1]
    yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n"
    for tag, old_from, old_to, new_from, new_to in opcodes:
        yield from ((" " if tag == "equal" else "-") + line for line in old[old_from:old_to])
        yield from ("+" + line for line in new[new_from:new_to] if tag != "equal")


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _name(side: str, path: Path) -> str:
    name = f"{side}/{path.resolve().relative_to(_base(path))}"
    quoted = json.dumps(name, ensure_ascii=False)
    return name if quoted[1:-1] == name and " " not in name else quoted
