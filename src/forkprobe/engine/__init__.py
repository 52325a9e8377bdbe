"""Plans a run, has pytest play it, and stores what comes back."""
