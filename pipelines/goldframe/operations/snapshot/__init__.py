"""Snapshots: the five tables as Parquet parts with a manifest. docs/snapshots.md defines the format."""
