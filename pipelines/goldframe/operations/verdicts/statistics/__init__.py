"""The statistical tests behind a verdict, one to a module. They take arrays, and know nothing of files or tables."""
