"""What probes are written with."""
