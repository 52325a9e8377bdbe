"""A trial's folder, environment, containment and processes."""
