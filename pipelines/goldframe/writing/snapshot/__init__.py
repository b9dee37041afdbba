"""Writes a snapshot's parts and inventory, and commits them."""
