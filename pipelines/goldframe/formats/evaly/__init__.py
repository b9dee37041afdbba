"""evalytic's datasets and reports."""
