"""Runs a guard once more, to see what decides its answers."""
