"""The ways to drive a build, and what they share.

A surface is a folder with its name. Its `__init__.py` has a `SURFACE`, and its `surface.toml` has the keys of
`forkprobe.lane.surfaces.SurfaceTraits`.
"""

from importlib import import_module

from forkprobe.errors import Inconclusive
from forkprobe.lane.surfaces import SURFACES
from forkprobe.surfaces.base import Surface


def surface_named(name: str) -> type[Surface]:
    """The class that drives a lane's `surface`."""
    if name not in SURFACES:
        raise Inconclusive(f"this release of forkprobe cannot drive `surface: {name}`")
    surface: type[Surface] = import_module(f"{__name__}.{name}").SURFACE
    return surface
