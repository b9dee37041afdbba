"""Writes tables as a file of any writable format, or into a snapshot."""
