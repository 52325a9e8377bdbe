"""The Desktop application, emulated."""

from forkprobe.surfaces.editor import Editor


class Desktop(Editor):
    """Hosts the build as the Desktop application does."""


SURFACE = Desktop
