"""The Output framework's case files and traces."""
