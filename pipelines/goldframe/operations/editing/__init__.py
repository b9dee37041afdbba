"""Edits datasets in place, and keeps every byte that an edit has no reason to change."""
