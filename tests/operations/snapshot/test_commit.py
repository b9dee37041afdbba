import errno
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import goldframe
from goldframe.writing.snapshot import commit
from operations.snapshot.samples import content, ids, trace_text, traces, write


@pytest.fixture(params=["exchange", "in place"])
def is_exchanged(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "as on a network file system")

    if request.param == "in place":
        monkeypatch.setattr(commit, "_exchange", refuse)
    return request.param == "exchange"


def test_before_every_step_of_a_commit_the_folder_is_the_old_snapshot_or_the_new(monkeypatch, is_exchanged):
    """A copy taken before each rename and removal is what a kill at that moment would leave."""
    traces([1])
    goldframe.snapshot("logs", "out/snap")
    traces([2])
    moments, apply = [], commit.commit

    def photographed(step):
        def run(*arguments):
            moments.append(shutil.copytree("out", f"moment-{len(moments)}"))
            return step(*arguments)

        return run

    def watched(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(commit.storage, "concurrently", map)
            for name in ("move", "put", "remove", "remove_folder"):
                patch.setattr(commit.storage, name, photographed(getattr(commit.storage, name)))
            apply(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(commit, "commit", watched)
        goldframe.snapshot("logs", "out/snap")
    assert {len(ids(f"{moment}/snap")) for moment in moments} == {1, 2}
    if is_exchanged:
        globbed = {
            (pl.read_parquet(f"{m}/snap/cases/*").height, pl.read_parquet(f"{m}/snap/results/*").height)
            for m in moments
        }
        assert globbed == {(1, 1), (2, 2)}
    for moment in moments[::-4]:
        goldframe.snapshot("logs", f"{moment}/snap")
        assert content(moment) == content("out")


@pytest.mark.parametrize("writes", [0, 6])
def test_a_full_disk_leaves_the_old_snapshot(cli, monkeypatch, writes):
    traces([1])
    cli("snapshot logs -o out/snap")
    old = content("out")
    traces([2])
    counter = itertools.count()

    def sync(_):
        if next(counter) >= writes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync)
    ran = cli("snapshot logs -o out/snap")
    assert (ran.code, "No space left" in ran.err, content("out")) == (2, True, old)


def test_writers_take_turns_and_lose_nothing():
    for number in range(3):
        traces([number], f"logs{number}")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: goldframe.snapshot(f"logs{number}", "out/snap"), range(3)))
    assert sorted(ids("out/snap")) == ["wf0000", "wf0001", "wf0002"]
    assert [path.name for path in Path("out").iterdir()] == ["snap"]


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="open files are pinned through /proc")
def test_tables_that_were_loaded_outlive_the_next_commit():
    traces([1])
    goldframe.snapshot("logs", "snap")
    tables = goldframe.load("snap")
    write("logs/wf0001.json", trace_text(1, output="new"))
    goldframe.snapshot("logs", "snap")
    assert tables.sql("select output from results").rows() == tables.results.select("output").rows() == [("1",)]
