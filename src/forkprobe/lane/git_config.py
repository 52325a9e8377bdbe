"""Tells the git settings that every clone has from those that a developer added to one."""

import re
from collections.abc import Iterator

OF_EVERY_CLONE = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)"
    r"|remote\.origin\.(url|fetch)|branch\..+\.(remote|merge)"
)
_NEEDED = re.compile(
    r"(extensions|submodule|index|filter|lfs|user)\..*|core\.(worktree|sparsecheckout\w*)"
    r"|remote\.origin\.(promisor|partialclonefilter)"
)
"""Git cannot read the copy, or commit in it, without these."""


def keys_of(config: str) -> list[str]:
    """Each key of a `.git/config`, in lower case."""
    return [key for _, key in _lines(config) if key]


def as_cloned(config: str, steps: str) -> str:
    """A `.git/config` without the keys of this clone's own, but for those that the lane's `steps` name."""

    def stays(key: str) -> bool:
        return bool(OF_EVERY_CLONE.fullmatch(key) or _NEEDED.fullmatch(key) or key in steps.lower())

    return "".join(line for line, key in _lines(config) if not key or stays(key))


def _lines(config: str) -> Iterator[tuple[str, str | None]]:
    section = ""
    for line in re.findall(r"(?:\\\n|[^\n])*\n?", config):
        if header := re.match(r'\s*\[([\w.-]+)(?: +"(.*)")?]', line.lower()):
            section = ".".join(filter(None, header.groups()))
        name = re.match(r"\s*([a-z][\w-]*)", line.lower())
        yield line, f"{section}.{name[1]}" if name else None
