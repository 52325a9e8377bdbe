"""Whether each MCP server starts. The build carries on without one that fails, and exits 0."""

from forkprobe import Absence, Trial, probe


@probe("config.mcp", shares="delegation")
async def test_servers(trial: Trial) -> None:
    await trial.play()
    servers = trial.recording.init.get("mcp_servers") or []
    if not servers:
        trial.not_applicable("config.mcp", Absence.NO_SERVER)
    for server in servers:
        state = "connected" if server["status"] == "connected" else "failed"
        trial.observe("config.mcp", state, case=server["name"])
