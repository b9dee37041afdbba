"""The datasets of other evaluation tools."""
