"""Observations in, decisions out. No I/O."""
