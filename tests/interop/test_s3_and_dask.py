"""Snapshots on a real S3 server (moto) and a real Dask cluster, all on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import duckdb
import pytest
from distributed import Client

import goldframe
from goldframe.writing.snapshot import commit, inventory
from operations.snapshot.samples import content, ids, rows_of, trace_text, traces, write
from servers import free_port, listens, pointed_at, running, until
from support import GOLDFRAME, report

KEYS = 1100


@pytest.fixture(scope="module")
def requests_log(tmp_path_factory):
    """Starts the S3 server, and points this process and its children at it and at nothing else."""
    log, port = tmp_path_factory.mktemp("s3") / "requests.log", free_port()
    with pointed_at(port), running(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port), log=log):
        until(lambda: listens(port))
        yield log


@pytest.fixture(scope="module")
def s3(requests_log):
    """A client, with the bucket `logs` holding more traces in one day than one page lists, and a few in others."""
    client = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    for bucket in ("logs", "out"):
        client.create_bucket(Bucket=bucket)
    for key, text in remote_traces().items():
        client.put_object(Bucket="logs", Key=key, Body=text.encode())
    yield client
    client.close()


def remote_traces():
    days = ["2025/12/31", "2026/05/01", "2026/06/10", *["2026/06/09"] * KEYS]
    return {f"support/{day}/wf{number:04d}.json": trace_text(number) for number, day in enumerate(days)}


def local_run():
    """The tables of the same traces on a disk, under the names that they have on S3."""
    for key, text in remote_traces().items():
        write(f"logs/{key}", text)

    def renamed(value):
        return f"s3://{value}" if isinstance(value, str) and value.startswith("logs/") else value

    return {
        table: (schema, [tuple(map(renamed, row)) for row in rows])
        for table, (schema, rows) in rows_of("logs/support").items()
    }


@pytest.fixture
def cluster(requests_log, tmp_path_factory):
    """The address of a scheduler, and its two worker processes, which start in another folder than the test."""
    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:

        def dask(*arguments):
            command = (sys.executable, "-m", "dask", *arguments, *quiet)
            return stack.enter_context(running(*command, log=folder / "log", cwd=folder))

        dask("scheduler", "--port", str(port))
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        workers = [dask("worker", address, *options) for _ in range(2)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_from_s3_to_s3_gives_the_tables_of_a_local_run_and_then_reads_only_what_is_new(s3, requests_log, monkeypatch):
    monkeypatch.setattr(inventory, "_CLOCK_TICK_NS", 0)
    start = requests_log.stat().st_size
    assert goldframe.snapshot("s3://logs/support/", "s3://out/whole").new == KEYS + 3
    writes = [line for line in requests_log.read_text()[start:].splitlines() if "PUT /out/whole/" in line]
    assert "manifest.json" in [line for line in writes if "/.goldframe-" not in line and "/ HTTP" not in line][-1]
    assert rows_of("s3://out/whole") == local_run()
    assert goldframe.load("s3://out/whole").sql("select count(*) from results where output = '7'").item() == 1

    s3.put_object(Bucket="logs", Key="support/2026/06/11/late.json", Body=trace_text(5000).encode())
    start = requests_log.stat().st_size
    counts = goldframe.snapshot("s3://logs/support", "s3://out/whole")
    s3.delete_object(Bucket="logs", Key="support/2026/06/11/late.json")
    assert (counts.new, requests_log.read_text()[start:].count("GET /logs/support/")) == (1, 1)
    assert goldframe.snapshot("s3://logs/support", "s3://out/whole").kept == 1
    goldframe.snapshot("s3://logs/support", "s3://out/whole", prune=True)
    assert len(ids("s3://out/whole")) == KEYS + 3
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket="out", Prefix="whole/")["Contents"] if each["Size"]]
    assert [key.split("/")[1] for key in keys] == [
        *("_inventory", "_inventory", "cases", "expected", "manifest.json", "results", "scores", "sources")
    ]


def test_other_days_are_not_listed(s3, requests_log):
    start = requests_log.stat().st_size
    goldframe.snapshot("s3://logs", "snap", since="2026-06-10", until="2026-06-30")
    asked = requests_log.read_text()[start:].replace("%2F", "/")
    assert ids("snap") == ["wf0002"]
    assert [day in asked for day in ("2026/06/10", "2026/06/09", "2026/05", "2025/")] == [True, False, False, False]


def test_commands_take_objects_globs_and_snapshots_on_s3(s3, cli):
    s3.upload_file(str(report("r.json", {"a": {"fox": {"q": 4}}})), "out", "reports/r ü.json")
    assert ids("s3://logs/*/2025/**/*.json") == ["wf0000"]
    assert cli("snapshot 's3://out/reports/r ü.json' -o s3://out/report").code == 0
    assert cli("dataset from-bench s3://out/report -o golden.json").code == 0
    assert cli("check golden.json s3://out/report").code == 0
    assert "File not found: s3://out/nothing" in cli("sql 'from cases' s3://out/nothing").err
    assert "is not empty and is not a snapshot" in cli("snapshot r.json -o s3://out/reports").err
    assert "Cannot write s3://no-such-bucket/" in cli("snapshot r.json -o s3://no-such-bucket/snap").err
    part = s3.list_objects_v2(Bucket="out", Prefix="report/scores/")["Contents"][-1]
    s3.delete_object(Bucket="out", Key=part["Key"])
    assert "is a damaged snapshot" in cli("sql 'from cases' s3://out/report").err


def test_writers_on_s3_take_turns_and_outwait_one_that_was_killed(s3):
    s3.put_object(Bucket="out", Key=f"shared/{commit._LEASES}/killed", Body=b"")
    for number in range(2):
        traces([number], f"logs{number}")
    commands = [[*GOLDFRAME, "snapshot", f"logs{number}", "-o", "s3://out/shared"] for number in range(2)]
    assert [process.wait() for process in list(map(subprocess.Popen, commands))] == [0, 0]
    assert sorted(ids("s3://out/shared")) == ["wf0000", "wf0001"]


def test_a_cluster_writes_to_s3_the_tables_of_a_local_run_though_a_worker_is_killed(s3, cluster, monkeypatch):
    address, workers = cluster
    monkeypatch.setattr(inventory, "BATCH_FILES", 100)

    @contextmanager
    def killing_after_three_batches(_description, _total):
        done = []

        def advance(files):
            done.append(files)
            if len(done) == 3:
                workers[0].send_signal(signal.SIGKILL)

        yield advance

    with monkeypatch.context() as patch:
        patch.setattr("goldframe.io.progress.track", killing_after_three_batches)
        goldframe.snapshot("s3://logs/support", "s3://out/by-dask", scheduler=address)
    assert workers[0].wait(10) == -signal.SIGKILL
    assert rows_of("s3://out/by-dask") == local_run()


def test_a_cluster_takes_relative_paths_and_writes_the_same_bytes(cluster, cli):
    traces(range(30))
    write("broken.json", "{")
    assert cli("snapshot logs -o by-dask --scheduler", cluster[0]).code == cli("snapshot logs -o here").code == 0
    assert content("by-dask") == content("here")
    assert "broken.json, column 2" in cli("snapshot broken.json -o here --scheduler", cluster[0]).err


def test_a_killed_job_goes_on_from_its_finished_parts_to_the_same_bytes(cli):
    traces(range(45_000))
    with subprocess.Popen([*GOLDFRAME, "snapshot", "logs", "-o", "killed"]) as process:
        until(lambda: list(Path().glob("killed/.*/*/*.receipt")))
        process.kill()
    assert "unfinished snapshot" in cli("sql 'from cases' killed").err
    assert cli("snapshot logs -o killed --json").json["resumed"] >= 1
    cli("snapshot logs -o whole")
    for folder in ("killed", "whole"):
        Path(folder, inventory.MARKS).unlink()
    assert content("killed") == content("whole")
    assert duckdb.sql("select count(distinct position) from 'killed/cases/*.parquet'").fetchall() == [(45_000,)]


def test_a_script_without_a_main_guard_loads_many_files_once():
    traces(range(20_000))
    script = (
        "import goldframe\nprint('start')\nc = goldframe.load('logs').cases\nprint(c.height, c['file'].is_sorted())"
    )
    ran = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True, check=True)
    assert (ran.stdout, ran.stderr) == ("start\n20000 True\n", "")
