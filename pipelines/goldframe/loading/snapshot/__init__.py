"""Opens a snapshot: the five tables as Parquet parts with a manifest, as docs/snapshots.md defines them."""
