"""Reads a lane's Claude Code configuration: settings, flags, hooks and plugins."""
