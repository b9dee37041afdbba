"""Finds the files of a source and reads them into the five tables."""
