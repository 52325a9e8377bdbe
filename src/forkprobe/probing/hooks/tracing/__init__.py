"""Runs a guard once more under strace, to see what it starts and reads, however its code names that."""
