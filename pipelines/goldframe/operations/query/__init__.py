"""Runs SQL over sources."""
