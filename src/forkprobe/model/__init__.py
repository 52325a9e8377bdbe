"""The scripted Messages API."""
