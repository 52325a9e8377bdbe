"""Reads the two ways to divide a run among machines: `--shard` and `--tx`."""

import re
from collections.abc import Sequence

from forkprobe.errors import HarnessError, InputError
from forkprobe.verdict.runs import Shard

_SPEC = re.compile(
    r"(?:(?P<copies>[1-9]\d{0,2})\*)?"
    r"(?P<spec>(?:ssh=[^/]+|socket=[^:/]+:(?P<port>\d{1,5}))(?://(?:python|ssh_config|chdir|nice|env:\w+)=.+)?)"
)


class NoWorker(HarnessError):
    """None of the workers could be reached."""


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard: expected K/N with K from 1 to N, such as 2/4, got `{text}`")
    return Shard(number=int(found[1]), of=int(found[2]))


def parse_tx(values: Sequence[str]) -> tuple[str, ...]:
    """One spec for each worker. As in pytest-xdist, `4*ssh=host` is four."""
    specs: list[str] = []
    for value in values:
        found = _SPEC.fullmatch(value)
        if not found or int(found["port"] or 0) > 65535:
            raise InputError(
                f"--tx: expected ssh=HOST, ssh=HOST//python=PATH or socket=HOST:PORT, got `{value}`"
            )
        specs += [found["spec"]] * int(found["copies"] or 1)
        if found["port"] and "//python=" in value:
            raise InputError(f"--tx {value}: a socket worker uses the Python that its server runs in")
        if found["port"] and specs.count(found["spec"]) > 1:
            raise InputError(f"--tx {value}: a socket server is one worker; start another on its own port")
    return tuple(specs)
