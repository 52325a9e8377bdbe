"""Renders a judged run for people and for CI."""
