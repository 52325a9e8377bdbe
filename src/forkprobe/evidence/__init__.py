"""What a trial left behind, and what can be read from it. No I/O."""
