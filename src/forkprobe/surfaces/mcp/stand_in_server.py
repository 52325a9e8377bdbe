"""An MCP server that offers the tools it is named, and answers every call without doing anything.

Usage: stand_in_server.py TOOL...

It runs in the sandbox, as a script with only the standard library.
"""

import json
import sys
from typing import Any


def result_of(request: dict[str, Any], tools: list[str]) -> dict[str, Any]:
    """The answer to one request."""
    match request["method"]:
        case "initialize":
            version = request["params"]["protocolVersion"]
            about = {"name": "forkprobe-stand-in", "version": "1"}
            return {
                "result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            }
        case "tools/list":
            offered = [
                {"name": name, "description": name, "inputSchema": {"type": "object"}} for name in tools
            ]
            return {"result": {"tools": offered}}
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": "The stand-in took the call."}]}}
        case "ping":
            return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message and "method" in message:
            print(
                json.dumps({"jsonrpc": "2.0", "id": message["id"], **result_of(message, sys.argv[1:])}),
                flush=True,
            )
