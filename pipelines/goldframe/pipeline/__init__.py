"""Pipeline files: a list of commands that runs in one process, and only as far as its inputs have changed."""
