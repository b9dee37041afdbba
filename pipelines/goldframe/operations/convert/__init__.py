"""Moves cases from one format to another."""
