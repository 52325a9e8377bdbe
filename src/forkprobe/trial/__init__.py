"""Builds, sandboxes, and the containment of whatever runs in them."""
