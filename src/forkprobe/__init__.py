"""forkprobe: canary a Claude Code release against the lanes that will run it.

This module exports what a probe's author needs. `forkprobe.audit` is the gate for SDK applications.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forkprobe.errors import Inconclusive
    from forkprobe.model.actor import Actor
    from forkprobe.model.wire import Call
    from forkprobe.probing.declare import probe
    from forkprobe.probing.trial import Trial

__all__ = ["Actor", "Call", "Inconclusive", "Trial", "probe"]

_HOMES = {
    "Actor": "model.actor",
    "Call": "model.wire",
    "Inconclusive": "errors",
    "Trial": "probing.trial",
    "probe": "probing.declare",
}


def __getattr__(name: str) -> object:
    """Imported on first use, so that `forkprobe audit` starts without pytest or aiohttp."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
