"""Errors, split by who is at fault. What a build does is never an error: it is a finding."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class ForkprobeError(Exception):
    """Something that ends a command with a message instead of a verdict."""

    exit_status: int


class Refusal(ForkprobeError):
    """What was asked for would rest on a held lane, or on a record that cannot be trusted."""

    exit_status = 1


class InputError(ForkprobeError):
    """The user gave a file, flag or version that cannot be used."""

    exit_status = 2


class HarnessError(ForkprobeError):
    """The input was fine, but this machine could not do the work."""

    exit_status = 3


class Inconclusive(Exception):
    """A trial cannot establish what it set out to. Its boundaries become `unknown`."""


class BashSandboxFailure(Inconclusive):
    """The build's Bash sandbox does not start with the lane's settings, though this machine can run one."""

    def __init__(self, reason: str, complaints: Mapping[str, str]) -> None:
        super().__init__(reason)
        self.complaints = complaints
        """What each command that did not start was told, by the id of its call."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """The tail of a message about a misspelt word."""
    nearest = get_close_matches(word, list(valid), n=1, cutoff=0)
    return f"did you mean `{nearest[0]}`?" if nearest else "none is allowed here"
