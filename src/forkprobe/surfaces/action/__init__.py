"""A step of anthropics/claude-code-action."""

from forkprobe.surfaces.action.surface import Action

SURFACE = Action
