"""``history``: trends, changes and flaky cases over many runs."""
