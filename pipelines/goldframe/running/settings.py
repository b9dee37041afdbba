"""Settings that come from the surroundings of a run."""

import io
import os
from pathlib import Path

from goldframe import files


def environment() -> dict[str, str]:
    """The process's variables, over those of ``.env`` or of the file that OUTPUT_CLI_ENV names."""
    import dotenv

    named = os.environ.get("OUTPUT_CLI_ENV")
    path = named or ".env"
    # Were a named file passed over, requests meant for its server would go to the default one.
    text = files.as_text(files.read_bytes(path), path) if named or Path(path).is_file() else ""
    stored = dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in stored.items() if value is not None} | dict(os.environ)
