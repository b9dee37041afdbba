"""The results and traces of other tools."""
