"""The Desktop application, emulated."""

from forkprobe.surfaces.editor import Editor


class Desktop(Editor):
    entrypoint = "claude-desktop"


SURFACE = Desktop
