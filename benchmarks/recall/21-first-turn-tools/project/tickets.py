"""An MCP server with one tool, which takes a few seconds to start."""

import json
import sys
import time

RESULTS = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tickets", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "search", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "No tickets."}]},
}

time.sleep(3)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        answer = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}
        print(json.dumps(answer), flush=True)
