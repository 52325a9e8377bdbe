"""forkprobe: canary a Claude Code release against the lanes that will run it."""
