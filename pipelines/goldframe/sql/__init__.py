"""DuckDB over the five tables, and the few queries that several operations share."""
