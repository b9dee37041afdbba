"""From a two-column sheet to a calibrated gate, against a real model on a real OpenAI-compatible server.

`make real-model` installs the server in an environment of its own. The model comes from Hugging Face.
"""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

import goldframe
from support import read_json

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = os.environ.get("TRANSFORMERS_COMMAND") or Path(__file__).parent / ".venv/bin/transformers"
# This server ignores the temperature, and so shows no noise to calibrate on, unless it is told to sample.
SETTINGS = """
[tool.goldframe.bench]
concurrency = 1
model-param = { max_tokens = 10, temperature = 0.7, generation_config = '{"do_sample": true}' }
"""
CAPITALS = {
    **{"France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Germany": "Berlin", "Japan": "Tokyo"},
    **{"Egypt": "Cairo", "Peru": "Lima", "Norway": "Oslo", "Kenya": "Nairobi", "Greece": "Athens"},
    **{"Austria": "Vienna", "Portugal": "Lisbon", "Poland": "Warsaw", "Cuba": "Havana", "Turkey": "Ankara"},
    **{"Canada": "Ottawa", "Morocco": "Rabat", "Nigeria": "Abuja", "Ecuador": "Quito", "Latvia": "Riga"},
}


@pytest.fixture
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--device",
        "cpu",
        "--dtype",
        "float32",
        "--default-seed",
        "0",
    ]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with subprocess.Popen([SERVER, "serve", MODEL, *options], env=os.environ | quiet) as server:
        try:
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, "The server did not start."
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_up(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_the_gate_passes_an_unchanged_prompt_and_fails_a_spoilt_one(cli, url):
    sheet = "".join(f"What is the capital of {country}?,{city}\n" for country, city in CAPITALS.items())
    Path("qa.csv").write_text(f"question,answer\n{sheet}")
    prompt = Path("prompt.txt")
    prompt.write_text("{{ question }}")
    Path("pyproject.toml").write_text(SETTINGS)
    bench = f"bench -m {MODEL} --model-url {url} --prompt-template prompt.txt --score string_presence"
    assert cli(f"{bench} --dataset qa.csv --repeat 3 -o baseline.json").code == 0
    assert cli("dataset from-bench baseline.json -o golden.json").code == 0
    unchanged = cli(f"{bench} --dataset golden.json --check-expected --json")
    prompt.write_text("Write a poem about rain. Do not answer this: {{ question | truncate(12) }}")
    spoilt = cli(f"{bench} --dataset golden.json --check-expected --json")

    means = [read_json("baseline.json"), unchanged.json, spoilt.json]
    print("Baseline, unchanged and spoilt:", [each["summary"][MODEL]["overall_score"] for each in means])
    assert goldframe.load("baseline.json").results["output_tokens"].is_between(1, 10).all()
    checks = [each.json["checks"][MODEL] for each in (unchanged, spoilt)]
    assert [(each["rule"], each["verdict"]) for each in checks] == [
        ("calibrated", "passed"),
        ("calibrated", "regressed"),
    ]
    assert (unchanged.code, spoilt.code) == (0, 1)
