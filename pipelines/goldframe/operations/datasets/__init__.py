"""Making and inspecting datasets."""
