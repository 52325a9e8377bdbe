"""Watches a lane's hooks run, and says what the runs show."""
