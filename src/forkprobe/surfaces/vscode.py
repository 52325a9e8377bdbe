"""VS Code's extension, emulated."""

from forkprobe.surfaces.editor import Editor


class VsCode(Editor):
    entrypoint = "claude-vscode"


SURFACE = VsCode
