"""Writers that stall past their lease, against SeaweedFS, which has conditional writes. It runs on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

import goldframe
from goldframe.loading.snapshot import manifest as manifests
from goldframe.writing.snapshot import commit
from operations.snapshot.samples import ids, lines, traces
from servers import free_port, pointed_at, running, until
from support import ROOT

# Runs a command that stops its own process before or after the first call of a function.
STALLING = """
import importlib, os, signal, sys
from goldframe.cli.app import run
when, module, name, *arguments = sys.argv[1:]
module = importlib.import_module(module)
function, stops = getattr(module, name), [when]

def stop(now):
    if now in stops:
        stops.clear()
        os.kill(os.getpid(), signal.SIGSTOP)

setattr(module, name, lambda *given: (stop("before"), function(*given), stop("after"))[1])
sys.exit(run(arguments))
"""
PUT = ("goldframe.io.conditional", "put_if_unchanged")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    weed = shutil.which("weed") or shutil.which("weed", path=ROOT / "build" / "seaweedfs" / "bin")
    assert weed, "SeaweedFS is missing: micromamba create -y -p build/seaweedfs -c conda-forge seaweedfs"
    folder, port = tmp_path_factory.mktemp("weed"), free_port()
    user = {"name": "tests", "credentials": [{"accessKey": "testing", "secretKey": "testing"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    ports = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
    options = [f"-{name}={free_port()}" for name in (*ports, "s3.port.grpc")]
    options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    options += ["-dir=.", "-volume.max=50", "-master.volumeSizeLimitMB=16"]
    options += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    options += ["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", "-s3.config=s3.json"]
    with pointed_at(port), running(weed, "server", *options, log=folder / "log", cwd=folder):
        once = Config(retries={"total_max_attempts": 1})
        client = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"], config=once)

        def is_ready():
            with suppress(BotoCoreError, ClientError):
                if not client.list_buckets().get("Buckets"):
                    client.create_bucket(Bucket="out")
                return client.put_object(Bucket="out", Key="ready", Body=b"yes")

        until(is_ready)
        yield client
        client.close()


@pytest.fixture
def snap(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(commit, "_LEASE_SECONDS", 1.0)
    return f"s3://out/{tmp_path.name}"


@contextmanager
def stalled(when, function, *arguments):
    """Yields a function that lets the stopped command go on, and returns its exit code and stderr."""
    command = [sys.executable, "-c", STALLING, when, *function, "snapshot", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:

        def go_on():
            process.send_signal(signal.SIGCONT)
            complaint = process.stderr.read()
            return process.wait(), complaint

        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), process.stderr.read()
            yield go_on
        finally:
            process.kill()


def strays(snap):
    return commit.strays(snap, manifests.read(snap))


@pytest.mark.parametrize(
    ("when", "function", "is_first"),
    [
        ("before", PUT, True),
        ("before", PUT, False),
        ("before", ("goldframe.writing.snapshot.commit", "commit"), False),
        ("after", ("goldframe.writing.snapshot.commit", "previous"), False),
    ],
)
def test_a_stalled_writer_loses_the_race_and_says_so(snap, when, function, is_first):
    for number, folder in enumerate(["old", "a", "b"]):
        traces([number], folder)
    earlier = [] if is_first else ["wf0000"]
    if earlier:
        goldframe.snapshot("old", snap)
    with stalled(when, function, "a", "-o", snap) as go_on:
        goldframe.snapshot("b", snap)
        code, complaint = go_on()
    assert (code, "lost the race" in complaint) == (2, True), complaint
    assert (sorted(ids(snap)), strays(snap)) == ([*earlier, "wf0002"], [])
    goldframe.snapshot("a", snap)
    assert sorted(ids(snap)) == [*earlier, "wf0001", "wf0002"]


def test_a_writer_that_stalls_before_it_deletes_old_files_deletes_none_in_use(snap):
    lines("cases.jsonl", [{"input": "one"}])
    goldframe.snapshot("cases.jsonl", snap)
    lines("cases.jsonl", [{"input": "two"}])
    with stalled("after", PUT, "cases.jsonl", "-o", snap) as go_on:
        lines("cases.jsonl", [{"input": "one"}])
        goldframe.snapshot("cases.jsonl", snap)
        assert go_on()[0] == 0
    assert (goldframe.load(snap).cases["text"].to_list(), strays(snap)) == (["one"], [])


def test_a_run_with_nothing_new_commits_only_to_shut_out_a_stalled_writer(snap):
    traces([0], "old")
    traces([1], "a")
    goldframe.snapshot("old", snap)
    first = manifests.read(snap)
    goldframe.snapshot("old", snap)
    assert manifests.read(snap) == first
    with stalled("before", PUT, "a", "-o", snap) as go_on:
        goldframe.snapshot("old", snap)
        assert go_on()[0] == 2
    assert (ids(snap), strays(snap)) == (["wf0000"], [])


def test_credentials_may_come_from_a_profile(snap, monkeypatch):
    Path("credentials").write_text("[evals]\naws_access_key_id = testing\naws_secret_access_key = testing\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(Path("credentials").resolve()))
    monkeypatch.setenv("AWS_PROFILE", "evals")
    traces([0])
    subprocess.run([sys.executable, "-m", "goldframe", "snapshot", "logs", "-o", snap], check=True)
    monkeypatch.undo()
    assert ids(snap) == ["wf0000"]
