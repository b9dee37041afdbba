"""Moved to operations/editing/add.py."""

from goldframe.operations.editing.add import Added, add_item

__all__ = ["Added", "add_item"]
