"""One module for each way to drive a build. Each is named after its surface, and has a `SURFACE`."""

from importlib import import_module
from importlib.util import find_spec

from forkprobe.errors import Inconclusive
from forkprobe.surfaces.base import Surface


def surface_named(name: str) -> type[Surface]:
    if find_spec(f"{__name__}.{name}") is None:
        raise Inconclusive(f"this release of forkprobe cannot drive `surface: {name}`")
    surface: type[Surface] = import_module(f"{__name__}.{name}").SURFACE
    return surface
