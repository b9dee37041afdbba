"""Makes a snapshot, or brings it up to date."""
