"""Changes to a held lane that forkprobe tries, and their patches."""
