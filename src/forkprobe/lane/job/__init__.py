"""Reads what a step of a GitHub workflow gives Claude Code, and what its job does with the result."""
