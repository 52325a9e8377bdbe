"""Probes one lane on many releases, for `bisect` and `sweep`."""
