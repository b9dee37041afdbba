"""Moved to operations/editing/evaly_file.py."""

from goldframe.operations.editing.evaly_file import read_editable, rewrite

__all__ = ["read_editable", "rewrite"]
