"""Lanes: their schema, their files and their fingerprints."""
