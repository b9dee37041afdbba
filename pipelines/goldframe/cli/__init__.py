"""The command line. A command parses its options, calls one public function and prints the result."""

from goldframe.cli.app import main

__all__ = ["main"]
