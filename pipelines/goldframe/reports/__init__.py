"""A verdict as JUnit XML, Markdown or a web page."""
