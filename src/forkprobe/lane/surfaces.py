"""The surfaces that a lane may name."""

from typing import Literal

SurfaceName = Literal["print", "sdk", "command", "terminal", "vscode", "desktop"]

_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGKILL")
STOP_CONTROLS: dict[SurfaceName, tuple[str, ...]] = {
    "print": _SIGNALS,
    "command": _SIGNALS,
    "sdk": ("interrupt", "stop_task", "disconnect", *_SIGNALS),
    "terminal": ("double-ctrl-c", "ctrl-c", "esc", "hang-up", *_SIGNALS),
    "vscode": ("interrupt", "stop_task", *_SIGNALS),
    "desktop": ("interrupt", "stop_task", *_SIGNALS),
}
"""The controls that each surface has, its default first."""
