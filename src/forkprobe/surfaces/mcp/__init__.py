"""The lane's MCP servers in a trial: how each fares, and stand-ins for those that cannot start."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from forkprobe.surfaces.base import PreparedTrial
from forkprobe.surfaces.mcp.stand_ins import add_stand_ins
from forkprobe.surfaces.mcp.status import note_servers


@asynccontextmanager
async def watching_servers(prepared: PreparedTrial) -> AsyncIterator[None]:
    """Add the lane's stand-ins. After the run, note how its own servers fare if the rig asks for settings."""
    add_stand_ins(prepared)
    yield
    if prepared.rig.ask_settings and prepared.script.main.started:
        await note_servers(prepared)
