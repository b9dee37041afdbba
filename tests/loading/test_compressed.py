import gzip
import json
from pathlib import Path

import pytest
import zstandard

import goldframe
from goldframe.io import compression
from goldframe.model.tables import NAMES
from support import DATA, write_json

PACKERS = {".gz": gzip.compress, ".zst": zstandard.compress}
TEXTS = {
    "d.csv": b"question,answer\nWhy?,So\n",
    "d.tsv": b"question\tanswer\nWhy, then?\tSo\n",
    "d.jsonl": b'{"question": "Why?"}\n',
    "d.yaml": b"- question: Why?\n",
    "d.txt": b"Why?\n",
    "d.json": (DATA / "reports/baseline.json").read_bytes(),
}


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("name", TEXTS)
def test_a_compressed_file_is_read_as_the_plain_one_also_in_a_folder(name, suffix):
    Path(name).write_bytes(TEXTS[name])
    Path("in").mkdir()
    Path("in", name + suffix).write_bytes(PACKERS[suffix](TEXTS[name]))
    meant, found = goldframe.load(name), goldframe.load("in")
    assert all(found.frame(table).drop("source").equals(meant.frame(table).drop("source")) for table in NAMES)


@pytest.mark.parametrize("suffix", PACKERS)
def test_every_member_is_read_and_a_file_cut_short_is_refused(suffix):
    lines = [b"".join(b'{"input": "%d %d"}\n' % (part, n**3) for n in range(2000)) for part in range(2)]
    data = b"".join(map(PACKERS[suffix], lines))
    path = Path("d.jsonl" + suffix)
    path.write_bytes(data)
    assert goldframe.load(path).count() == 4000
    for broken, message in ((data[:-9], "cut short"), (lines[0], "is not .* data")):
        path.write_bytes(broken)
        with pytest.raises(goldframe.SourceError, match=message):
            goldframe.load(path)


@pytest.mark.parametrize("suffix", PACKERS)
def test_expansion_is_limited(monkeypatch, suffix):
    monkeypatch.setattr(compression, "ALLOWED_BYTES", 1 << 20)
    Path("d.txt" + suffix).write_bytes(PACKERS[suffix](b"a" * (1 << 22)))
    with pytest.raises(goldframe.SourceError, match="expands to more than"):
        goldframe.load("d.txt" + suffix)


def test_rotated_logs_are_read_and_a_new_empty_one_is_passed_over():
    Path("logs").mkdir()
    Path("logs/app.jsonl").touch()
    Path("logs/app.jsonl.1").write_text('{"input": "a"}\n')
    Path("logs/app.jsonl-20260601.gz").write_bytes(gzip.compress(b'{"input": "b"}\n'))
    assert sorted(goldframe.load("logs").cases["text"]) == ["a", "b"]


def test_only_the_shards_of_a_saved_dataset_are_read():
    import pyarrow as pa

    write_json("saved/dataset_dict.json", {"splits": ["train", "test"]})
    for split in ("train", "test"):
        write_json(f"saved/{split}/dataset_info.json", {"features": {"question": {"dtype": "string"}}})
        write_json(f"saved/{split}/state.json", {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]})
        table = pa.table({"question": [split]})
        for name in ("data-00000-of-00001", "cache-0123456789abcdef"):
            with pa.ipc.new_stream(f"saved/{split}/{name}.arrow", table.schema) as shard:
                shard.write_table(table)
    assert list(map(json.loads, goldframe.load("saved").cases["input"])) == ["test", "train"]
