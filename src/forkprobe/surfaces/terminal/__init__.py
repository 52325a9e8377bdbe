"""The interactive program in a pseudo-terminal, with forkprobe as the person in front of it."""

from forkprobe.surfaces.terminal.surface import Terminal

SURFACE = Terminal
