"""Readers and writers of files. They know nothing of SQL or of operations."""
