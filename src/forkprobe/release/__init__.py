"""What is done with verdicts: remedies, bisecting, sweeps and sign-offs."""
