"""Decides whether a run is worse: than a golden set (``check``), or than another run (``compare``)."""
