"""Makes a golden set from runs, and updates it."""
