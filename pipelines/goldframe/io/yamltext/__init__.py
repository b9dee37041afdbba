"""YAML that means the same here as in js-yaml 4, and edits that keep the rest of a file as it is."""

from goldframe.io.edits import same
from goldframe.io.yamltext.dumping import dump
from goldframe.io.yamltext.editing import updated
from goldframe.io.yamltext.loading import load

__all__ = ["dump", "load", "same", "updated"]
