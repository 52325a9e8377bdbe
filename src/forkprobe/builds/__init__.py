"""Fetches, identifies and caches Claude Code builds and SDK releases."""
