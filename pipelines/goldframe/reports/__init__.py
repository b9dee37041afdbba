"""Verdicts as JUnit XML, Markdown or a web page, and the pages of ``history`` and ``review``."""
