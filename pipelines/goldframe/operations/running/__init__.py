"""Runs cases through a target and scores the outputs."""
