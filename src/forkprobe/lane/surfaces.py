"""The surfaces that a lane may name, read from the `surface.toml` in each one's folder.

A surface's name is its folder's. Reading a lane imports none of their code.
"""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class SurfaceTraits:
    """What a surface says of itself in its `surface.toml`."""

    position: int
    """Its place wherever surfaces are listed."""
    stop_controls: list[str]
    """The ways to stop a run, the default first."""
    has_person: bool = False
    """Whether a person sits in front of it and answers its prompts. `forkprobe attend` is for these."""
    is_editor: bool = False
    """Whether an application of its own starts the build. The build then takes a token, not an API key."""
    ends_at_first_result: bool = False
    """Whether the run is cut at main's first result, whatever workers are still running."""
    needs_typescript_sdk: bool = False
    """Whether it drives the build through the TypeScript SDK, which a plan then fetches."""
    entrypoint: str = ""
    """What the build calls this surface in its requests. Needed with `has_person`."""
    own_flags: dict[str, str] = field(default_factory=dict)
    """The flags that it decides, each with the one value that a lane may give. Empty allows none."""


def _declared() -> dict[str, SurfaceTraits]:
    files = (Path(__file__).parents[1] / "surfaces").glob("*/surface.toml")
    found = {file.parent.name: SurfaceTraits(**tomllib.loads(file.read_text("utf-8"))) for file in files}
    return dict(sorted(found.items(), key=lambda entry: (entry[1].position, entry[0])))


SURFACES = _declared()
"""Each surface's traits, by its name."""

STOP_CONTROLS = {name: tuple(traits.stop_controls) for name, traits in SURFACES.items()}
"""The controls that each surface has, its default first."""

if TYPE_CHECKING:
    SurfaceName = str
else:
    SurfaceName = Literal[tuple(SURFACES)]
