"""Writes and checks an owner's sign-off."""
