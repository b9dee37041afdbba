import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.dataset
import pyarrow.parquet
import pytest

import goldframe
from formats.runs.builders import promptfoo_file, promptfoo_row
from goldframe.io.paths import RelativePath
from goldframe.loading.snapshot import manifest as manifests
from operations.snapshot.samples import TABLES, content, ids, lines, rows_of, trace_text, traces, write
from support import ROOT, read_json, report, write_json


def test_a_snapshot_has_the_tables_of_its_sources_for_us_and_for_plain_readers(cli):
    report("in/report.json", {"a": {"fox": {"q": 4}, "owl": None}, "b": {"fox": {"q": 2}}})
    write_json("in/golden.json", {"items": [{"prompt": "狐", "expected": {"q": 4}, "tags": ["x"]}]})
    write("in/cases.yml", "first:\n  input: {topic: tea}\n")
    traces([1, 2], "in/logs")
    ran = cli("snapshot in -o snap --json")
    assert ran.json["rows"] == {"sources": 4, "cases": 6, "expected": 1, "results": 5, "scores": 2}
    assert rows_of("snap") == rows_of("in")
    assert goldframe.load("snap").headers == goldframe.load("in").headers
    assert read_json("snap/manifest.json")["row_counts"] == ran.json["rows"]
    for table, count in ran.json["rows"].items():
        assert duckdb.sql(f"from 'snap/{table}/*.parquet'").shape[0] == count
        assert pl.read_parquet(f"snap/{table}/*.parquet").height == count
        assert pyarrow.dataset.dataset(f"snap/{table}").count_rows() == count
    part = pyarrow.parquet.read_metadata(next(Path("snap/cases").iterdir()))
    assert part.row_group(0).column(0).compression == "ZSTD"


def test_a_table_without_rows_can_still_be_read_and_the_snapshot_snapshotted():
    traces([1])
    goldframe.snapshot("logs", "snap")
    assert [duckdb.sql(f"from 'snap/{table}/*.parquet'").shape[0] for table in TABLES] == [1, 1, 0, 1, 0]
    goldframe.snapshot("snap", "copy")
    assert rows_of("copy") == rows_of("logs")
    with pytest.raises(goldframe.SourceError, match="Two of the sources are called logs"):
        goldframe.load("snap", "logs")


def test_the_same_input_gives_the_same_bytes_however_it_got_there():
    traces([1, 3])
    write_json("logs/z.json", ["owl"])
    goldframe.snapshot("logs", "stepwise")
    write_json("logs/a.json", ["fox"])
    touched, *_ = traces([2, 3], "logs")
    write("logs/wf0001.json", trace_text(1, output="other"))
    counts = goldframe.snapshot("logs", "stepwise")
    assert (counts.new, counts.changed, counts.unchanged) == (2, 1, 2)
    os.utime(touched, (1, 1))
    goldframe.snapshot("logs", "whole")
    assert content("stepwise") == content("whole")
    written = Path("whole/manifest.json").stat().st_mtime_ns
    os.utime(touched, (2, 2))
    assert goldframe.snapshot("logs", "whole").unchanged == 5
    assert (content("stepwise"), written) == (content("whole"), Path("whole/manifest.json").stat().st_mtime_ns)


def test_only_new_and_changed_files_are_opened(monkeypatch):
    from goldframe.io import storage
    from goldframe.writing.snapshot import inventory

    monkeypatch.setattr(inventory, "_CLOCK_TICK_NS", 0)
    traces(range(150))
    goldframe.snapshot("logs", "snap")
    traces([150])
    edited = Path("logs/wf0007.json")
    before = edited.stat()
    write(edited, trace_text(7, output=8))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    opened, read_each = [], storage.read_each
    monkeypatch.setattr(storage, "read_each", lambda paths: opened.extend(paths) or read_each(paths))
    goldframe.snapshot("logs", "snap")
    assert opened == ["logs/wf0007.json", "logs/wf0150.json"]
    assert rows_of("snap") == rows_of("logs")


def test_rows_of_files_that_are_gone_stay_until_pruned(cli, small_batches):
    first, *_ = traces(range(7))
    report("logs/report.json", {"a": {"fox": {"q": 4}}})
    cli("snapshot logs -o snap")
    whole = rows_of("snap")
    first.unlink()
    Path("logs/report.json").unlink()
    assert "Kept the rows of 2 files" in cli("snapshot logs -o snap").out
    assert rows_of("snap") == whole
    assert cli("snapshot logs -o snap --prune --json").json["pruned"] == 2
    assert rows_of("snap") == rows_of("logs")
    assert duckdb.sql("from 'snap/cases/*.parquet'").shape[0] == 6


def test_a_rotated_file_is_not_counted_twice():
    lines("logs/app.jsonl", [{"input": "one"}])
    goldframe.snapshot("logs", "snap")
    Path("logs/app.jsonl").rename("logs/app.1.jsonl")
    assert goldframe.snapshot("logs", "snap").kept == 0
    assert rows_of("snap") == rows_of("logs")


def test_since_and_until_go_by_the_date_in_the_path(cli):
    for number, day in enumerate(["2025/12/31", "2026/01/01", "2026/01/02", "2026/02/01"]):
        traces([number], f"logs/support/{day}")
    write("logs/copied-2026-03-03/2026-01-02-10-13-20-000Z_here.json", trace_text(9))
    cli("snapshot logs -o snap --since 2026-01-01 --until 2026-01-31")
    assert ids("snap") == ["here", "wf0001", "wf0002"]
    assert cli("snapshot logs -o snap --since 2026-02-01 --json").json["kept"] == 3
    assert "no file of those days" in cli("snapshot logs -o snap --since 2027-01-01 --prune").err
    assert len(ids("snap")) == 4
    traces([5])
    assert "wf0005.json: --since and --until go by the date" in cli("snapshot logs -o snap --since 2026-01-01").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing -o snap", "File not found: missing"),
        ("logs '' -o snap", "The name of a source is empty"),
        ("logs 'none/*.json' -o snap", "none/*.json holds no file"),
        ("logs -o snap --since yesterday", "Give a day, as in"),
        ("logs -o snap --since 2026-02-01 --until 2026-01-01", "Swap them"),
        ("logs -o logs --force", "lies in the output"),
        ("logs -o notes.txt --force", "is a file"),
        ("logs -o notes.txt/snap", "Cannot write"),
        ("logs -o mine", "is not empty and is not a snapshot"),
        ("broken -o snap", "broken/a.json"),
    ],
)
def test_a_refused_run_changes_nothing(cli, tmp_path, line, message):
    traces([1])
    for path in ("notes.txt", "mine/manifest.json", "broken/a.json"):
        write(path, "{")
    before = sorted(tmp_path.rglob("*"))
    ran = cli(f"snapshot {line}")
    assert (ran.code, message in ran.err, sorted(tmp_path.rglob("*"))) == (2, True, before)


def test_a_missing_dask_gives_the_command_that_installs_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in cli("snapshot logs -o snap --scheduler tcp://127.0.0.1:1").err


def test_force_writes_beside_other_files_and_the_output_is_no_source():
    traces([1])
    write("logs/snap/notes.json", "mine")
    goldframe.snapshot("logs", "logs/snap", force=True)
    traces([2])
    assert goldframe.snapshot("logs", "logs/snap").new == 1
    assert ids("logs/snap") == ids("logs") == ["wf0001", "wf0002"]
    assert Path("logs/snap/notes.json").read_text() == "mine"


def test_a_bad_file_is_named_and_the_run_goes_on_from_its_finished_batches(cli, small_batches):
    traces(range(7))
    write("logs/wf0004.json", trace_text(4)[:-9])
    ran = cli("snapshot logs -o snap")
    assert (ran.code, "logs/wf0004.json" in ran.err, "--rejects" in ran.err) == (2, True, True)
    assert "unfinished snapshot" in cli("sql 'from cases' snap").err
    counts = cli("snapshot logs -o snap --rejects logs/bad.jsonl --json").json
    assert (counts["resumed"], counts["rejected"], counts["new"]) == (3, 1, 6)
    assert "wf0004" in json.loads(Path("logs/bad.jsonl").read_text())["message"]
    assert rows_of("snap") == rows_of("logs", rejects="logs/bad.jsonl")
    traces([4])
    write("logs/wf0001.json", "")
    assert cli("snapshot logs -o snap --rejects logs/bad.jsonl --json").json["new"] == 1
    assert sorted(ids("snap")) == [f"wf{number:04d}" for number in range(7)]


def test_other_redaction_reads_again_and_will_not_keep_what_it_cannot(cli):
    write("logs/a.json", trace_text(1, input={"note": "call 555-0100", "password": "hunter2"}))
    (gone,) = traces([2])
    cli("snapshot logs -o snap --no-redact")
    gone.unlink()
    assert "were redacted otherwise" in cli("snapshot logs -o snap").err
    assert "--redact cannot change the traces" in cli("sql 'from cases' snap --redact 555").err
    ran = cli("snapshot logs -o snap --prune --redact 555-[0-9]+")
    assert ran.err.count("Redacted 2 values in logs") == 1
    assert json.loads(goldframe.load("snap").cases["input"][0]) == {"note": "call [REDACTED]", "password": "[REDACTED]"}


def test_validate_finds_in_a_snapshot_what_it_finds_in_its_source(cli):
    write_json("golden.json", {"items": [{"prompt": "fox", "expected": {"overall": 9}}, {"prompt": " "}]})
    cli("snapshot golden.json -o snap")
    ran = cli("dataset validate snap --json")
    assert (ran.code, ran.json["findings"]) == (1, cli("dataset validate golden.json --json").json["findings"])


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[40] ^= 1
    path.write_bytes(data)


def edit(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("cases/*", Path.unlink, "is missing"),
        ("cases/*", lambda path: os.truncate(path, 50), "has 50 bytes"),
        ("results/*", flip_a_byte, "has changed"),
        ("manifest.json", Path.unlink, "manifest.json is missing"),
        ("manifest.json", lambda path: os.truncate(path, 0), "cannot be read"),
        ("manifest.json", edit('"cases": 1', '"cases": 2'), "has been edited"),
    ],
)
def test_damage_is_named_and_only_force_writes_over_it(cli, pattern, damage, message):
    traces([1])
    cli("snapshot logs -o snap")
    sound = content("snap")
    damage(next(Path("snap").glob(pattern)))
    for ran in (cli("sql 'from cases' snap"), cli("snapshot logs -o snap")):
        assert (ran.code, "is a damaged snapshot" in ran.err, message in ran.err) == (2, True, True)
    cli("snapshot logs -o snap --force")
    assert content("snap") == sound


def test_a_newer_snapshot_is_neither_read_nor_replaced(cli):
    traces([1])
    write_json("snap/manifest.json", {"format": "goldframe-snapshot", "format_version": 2})
    for ran in (cli("sql 'from cases' snap"), cli("snapshot logs -o snap --force")):
        assert (ran.code, "format version 2, which is newer" in ran.err) == (2, True)


def test_a_snapshot_of_format_version_1_opens_and_grows_without_heavy_imports():
    shutil.copytree(ROOT / "tests/fixtures/snapshot-v1", "snap")
    script = (
        "import sys, goldframe; tables = goldframe.load('snap');"
        "print(tables.count(), [h.source for h in tables.headers], {'polars', 'pandera', 'pyarrow'} & {*sys.modules})"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "5 ['logs', 'report.json', 'golden.json'] set()\n"
    assert goldframe.load("snap").scores["score"].to_list() == [4.0, 2.0]
    traces([3])
    assert goldframe.snapshot("logs", "snap").kept == 4
    assert ids("snap")[:3] == ["wf0001", "wf0002", "wf0003"]


def test_an_equal_file_replaces_none_that_is_still_there():
    for day in ("01", "02"):
        lines(f"runs/2026/06/{day}/cases.jsonl", [{"input": "a"}])
        made = goldframe.snapshot("runs", "snap", since=f"2026-06-{day}")
    assert (made.rows["cases"], made.kept) == (2, 1)
    assert goldframe.snapshot(Path("runs").resolve(), "snap").rows["cases"] == 2


def test_every_file_in_a_days_folder_belongs_to_that_day():
    write("logs/2026/06/01/2026-05-31-23-59_late.json", trace_text(1))
    write("logs/2026/06/01/2048/numbered.json", trace_text(2))
    assert goldframe.snapshot("logs", "snap", since="2026-06-01", until="2026-06-01").rows["cases"] == 2


def test_another_store_is_not_taken_for_a_local_folder(cli):
    traces([1])
    assert (cli("snapshot logs -o gs://bucket/snap").code, Path("gs:").exists()) == (2, False)


def test_a_folder_is_no_snapshot_for_a_name_alone():
    lines("mine/_inventory/stock.jsonl", [{"input": "a"}])
    lines("mine/manifest.json/more.jsonl", [{"input": "b"}])
    assert len(ids("mine")) == 2


def test_a_namesake_from_another_folder_replaces_nothing_unasked(cli, monkeypatch, tmp_path):
    for folder in "ab":
        report(f"{folder}/report.json", {"m": {folder: {"q": 4}}})
    monkeypatch.chdir(tmp_path / "a")
    cli("snapshot report.json -o ../snap")
    before = content("../snap")
    monkeypatch.chdir(tmp_path / "b")
    ran = cli("snapshot report.json -o ../snap")
    assert (ran.code, "read from another folder" in ran.err, content("../snap")) == (2, True, before)
    assert cli("snapshot ../b/report.json -o ../snap --json").json["rows"]["cases"] == 2
    assert cli("snapshot report.json -o ../snap --force").code == 0
    assert goldframe.load("../snap").cases["text"].unique().to_list() == ["b"]


def test_a_project_that_moved_with_its_snapshot_still_updates_it(cli, monkeypatch):
    report("here/report.json", {"m": {"fox": {"q": 4}}})
    goldframe.snapshot(RelativePath("here", "report.json"), RelativePath("here", "snap"))
    monkeypatch.chdir(Path("here").rename("there"))
    report("report.json", {"m": {"owl": {"q": 4}}})
    assert cli("snapshot report.json -o snap").code == 0
    assert rows_of("snap") == rows_of("report.json")


def test_an_update_keeps_the_manifests_mode():
    traces([1])
    goldframe.snapshot("logs", "snap")
    Path("snap/manifest.json").chmod(0o600)
    traces([2])
    goldframe.snapshot("logs", "snap")
    assert Path("snap/manifest.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["operations.snapshot.update.__version__", "io.redaction.RULES_VERSION"])
def test_files_are_read_again_by_another_release_or_other_rules(monkeypatch, name):
    traces([1, 2])
    goldframe.snapshot("logs", "snap")
    monkeypatch.setattr(f"goldframe.{name}", 99)
    assert [goldframe.snapshot("logs", "snap").changed for _ in range(2)] == [2, 0]
    assert rows_of("snap") == rows_of("logs")


def test_what_an_earlier_release_left_unredacted_is_not_shown_and_goes_at_the_next_update(cli):
    secret = "sk-" + "Ab3x" * 8
    write_json("run.json", promptfoo_file([promptfoo_row(0, "q", response={"output": f"use {secret}"})]))
    goldframe.snapshot("run.json", "snap", no_redact=True)
    manifest = manifests.read("snap")
    manifest.redaction, manifest.redaction_rules = manifests.redaction_of({}), 1
    Path("snap/manifest.json").write_bytes(manifests.encode(manifest))
    assert goldframe.load("snap").results["output"].to_list() == ['"use [REDACTED]"']
    traces([1])
    goldframe.snapshot("snap", "copy")
    assert goldframe.snapshot("logs", "snap").kept == 1
    for path in [*Path("snap").rglob("*.parquet"), *Path("copy").rglob("*.parquet")]:
        assert secret not in pl.read_parquet(path).write_ndjson()


@pytest.mark.parametrize("reading", [{}, {"redact": ["acme-1"]}])
def test_an_earlier_releases_snapshot_with_patterns_of_its_own_shows_no_secret_either(reading):
    write_json("run.json", promptfoo_file([promptfoo_row(0, "q", response={"output": "use sk-" + "Ab3x" * 8})]))
    goldframe.snapshot("run.json", "snap", no_redact=True)
    manifest = manifests.read("snap")
    manifest.redaction, manifest.redaction_rules = manifests.redaction_of({"redact": ["acme-1"]}), 1
    Path("snap/manifest.json").write_bytes(manifests.encode(manifest))
    assert goldframe.load("snap", **reading).results["output"].to_list() == ['"use [REDACTED]"']


def test_frames_and_tables_are_sources_and_replace_no_other_rows_unasked():
    rows = [{"input": "a", "said": "password=hunter22"}, {"input": "b", "said": "fine"}]
    traces([1])
    goldframe.snapshot(["logs", rows], "snap")
    assert rows_of("snap") == rows_of("logs", rows)
    goldframe.snapshot(rows, "snap")
    with pytest.raises(goldframe.OutputError, match="force=True"):
        goldframe.snapshot(rows[1:], "snap")
    more = (
        goldframe.load(pl.DataFrame(rows), map=["output=said"], no_redact=True)
        .renamed({"frame": "tuesday"})
        .where("text = 'a'")
    )
    assert goldframe.snapshot(more, "snap").rows["cases"] == 4
    assert "hunter" not in goldframe.load("snap").results.write_ndjson()
    assert goldframe.snapshot(rows[1:], "snap", force=True).rows["cases"] == 3


def test_a_pattern_applies_to_the_results_that_a_snapshot_already_holds():
    write_json("run.json", promptfoo_file([promptfoo_row(0, "q", response={"output": "call 555-0100"})]))
    goldframe.snapshot("run.json", "snap")
    goldframe.snapshot("snap", "copy", redact=["555-0100"])
    for tables in (goldframe.load("snap", redact=["555-0100"]), goldframe.load("copy")):
        assert tables.results["output"].to_list() == ['"call [REDACTED]"']
