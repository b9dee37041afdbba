"""Runs a script that uses Inspect in a process of its own, offline, with nothing kept outside the current folder."""

import os
import subprocess
import sys
from pathlib import Path

# The answers state their usage, or Inspect would download a tokenizer to count it.
MOCK = """
from inspect_ai.model import ModelOutput, ModelUsage, get_model

def mock():
    def answer(*_):
        output = ModelOutput.from_content("mockllm/model", "It is Lima.")
        output.usage = ModelUsage(input_tokens=7, output_tokens=3, total_tokens=10)
        return output
    return get_model("mockllm/model", custom_outputs=answer)
"""


def environment(folder):
    """No keys, hooks or telemetry are inherited."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(Path(folder).resolve() / "home"),
        "INSPECT_DISPLAY": "none",
        "INSPECT_EVAL_CTL_SERVER": "false",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HF_HUB_OFFLINE": "1",
        "OTEL_SDK_DISABLED": "true",
        "DO_NOT_TRACK": "1",
    }


def inspect(script, *arguments, folder="."):
    command = [sys.executable, "-c", MOCK + script, *map(str, arguments)]
    ran = subprocess.run(command, cwd=folder, env=environment(folder), capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout
