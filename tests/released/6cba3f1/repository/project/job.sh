#!/bin/sh
servers=ci/mcp.json
claude -p /review --mcp-config "$servers"
