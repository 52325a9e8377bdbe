"""Stored runs, and the reports that are drawn from them."""
