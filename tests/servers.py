"""Starts real servers on loopback, and points the AWS clients at one."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command, log, cwd=None):
    with log.open("ab") as file, subprocess.Popen(command, stdout=file, stderr=file, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def pointed_at(port):
    """Has this process and its children use the S3 server on this port, and nothing else."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name, value in {
            "ACCESS_KEY_ID": "testing",
            "SECRET_ACCESS_KEY": "testing",
            "REGION": "us-east-1",
            "DEFAULT_REGION": "us-east-1",
            "ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(f"AWS_{name}", value)
        yield
