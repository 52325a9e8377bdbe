"""Plans a run, has pytest run its trials, and stores and judges what comes back. Start at `run.run_plan`."""
