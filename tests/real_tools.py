"""Runs other evaluation tools in processes of their own, offline, with nothing kept outside the current folder."""

import atexit
import json
import os
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

TOOLS = Path(__file__).parent / "interop" / "tools"
TOOLS_BIN = TOOLS / ".venv" / "bin"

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


@cache
def _closed_port():
    """A loopback port that is held and never listened on, so that it refuses every connection."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    atexit.register(held.close)
    return held.getsockname()[1]


def environment(folder):
    """No keys or hooks are inherited. The proxy stops what no setting does: promptfoo reports that telemetry is off."""
    proxy = f"http://127.0.0.1:{_closed_port()}"
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(Path(folder).resolve() / "home"),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
        "AWS_EC2_METADATA_DISABLED": "true",
        "DEEPEVAL_DISABLE_DOTENV": "1",
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "DO_NOT_TRACK": "1",
        "HF_DATASETS_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_OFFLINE": "1",
        "INSPECT_DISPLAY": "none",
        "INSPECT_EVAL_CTL_SERVER": "false",
        "LOGFIRE_SEND_TO_LOGFIRE": "false",
        "METADATA_SERVER_DETECTION": "none",
        "OTEL_SDK_DISABLED": "true",
        "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
        "PROMPTFOO_DISABLE_SHARING": "1",
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
    }


def run(*command, folder=".", codes=(0,), **variables):
    """What a command prints. It must end with one of ``codes``."""
    env = environment(folder) | variables
    ran = subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert ran.returncode in codes, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout


def inspect(script, *arguments, folder="."):
    return run(sys.executable, "-c", MOCK + script, *arguments, folder=folder)


def promptfoo(*arguments):
    """The summary of an evaluation, which is also in ``results.json``. promptfoo exits with 100 if a test fails."""
    program = TOOLS / "node_modules" / ".bin" / "promptfoo"
    run(program, "eval", "--no-cache", "--no-share", "--no-table", *arguments, "-o", "results.json", codes=(0, 100))
    return json.loads(Path("results.json").read_text())["results"]
