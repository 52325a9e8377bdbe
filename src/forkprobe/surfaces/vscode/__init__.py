"""VS Code's extension, emulated."""

from forkprobe.surfaces.editor import Editor


class VsCode(Editor):
    """Hosts the build as the VS Code extension does."""


SURFACE = VsCode
