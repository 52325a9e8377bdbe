"""The team's own entry point, run unchanged."""

from forkprobe.surfaces.command.surface import Command

SURFACE = Command
