"""DuckDB over the five tables. goldframe's own queries are the ``.sql`` files beside this one."""
