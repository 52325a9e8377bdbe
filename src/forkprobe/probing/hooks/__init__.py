"""Finds a lane's hooks, watches them run, and reads the runs."""
