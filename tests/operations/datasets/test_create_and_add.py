import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from support import DATA, GOLDFRAME, read_json, write_json


def test_create_writes_evalys_header_and_makes_folders(cli):
    ran = cli("dataset create -n a/b -d 'Café shots' --pipeline img2img")
    document = read_json("a/b.json")
    assert (ran.code, ran.out) == (0, "Created dataset: a/b.json\n")
    assert list(document) == ["name", "description", "type", "created_at", "items", "pipeline"]
    assert (document["type"], document["items"]) == ("img2img", [])
    assert "Café" in Path("a/b.json").read_text(encoding="utf-8")
    assert [path.name for path in Path("a").iterdir()] == ["b.json"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-n kept", "kept.json already exists"),
        ("-n x --type rag --pipeline img2img", "--type and --pipeline disagree"),
        ("-n x --type text2im", "Did you mean 'text2img'"),
        ("-n x -o x.csv", "JSON or YAML"),
        ("-n x -o out/", "name a file"),
        ("-n x -o s3://bucket/x.json", "only a snapshot"),
        ("-n x -o kept.json/inner.json", "Cannot write"),
    ],
)
def test_create_refuses(cli, options, cause):
    Path("kept.json").write_text("mine")
    ran = cli(f"dataset create {options}")
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err
    assert Path("kept.json").read_text() == "mine"


def test_add_builds_evalys_item(cli):
    cli("dataset create -n s")
    ran = cli("dataset add s.json --prompt 'A fox' -m a=1 -m b=x=y -m a=2 -e visual_quality:4 -e overall:4.5")
    assert ran.out == "Added item. Dataset now has 1 item.\n"
    item = {"prompt": "A fox", "metadata": {"a": "2", "b": "x=y"}, "expected": {"visual_quality": 4.0, "overall": 4.5}}
    assert read_json("s.json")["items"] == [item]
    assert Path("s.json").read_text() == json.dumps(read_json("s.json"), indent=2) + "\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b'["a"]', b'["a", {"prompt": "new"}]'),
        (
            b'\xef\xbb\xbf["caf\xc3\xa9", "caf\\u00e8"]\n',
            b'\xef\xbb\xbf["caf\xc3\xa9", "caf\\u00e8", {"prompt": "new"}]\n',
        ),
        (b'{"prompts":[],"n":1.50}', b'{"prompts":[{"prompt": "new"}],"n":1.50}'),
        (b'{"name": "x"}', b'{"name": "x", "items": [{"prompt": "new"}]}'),
        (b'{"prompts": ["p"], "items": ["i"]}', b'{"prompts": ["p"], "items": ["i", {"prompt": "new"}]}'),
        (b'[\n  {"prompt": "a ]"}\n]\n', b'[\n  {"prompt": "a ]"},\n  {"prompt": "new"}\n]\n'),
        (
            b'{\r\n\t"r": NaN,\r\n\t"items": [\r\n\t\t"a"\r\n\t]\r\n}',
            b'{\r\n\t"r": NaN,\r\n\t"items": [\r\n\t\t"a",\r\n\t\t{\r\n\t\t\t"prompt": "new"\r\n\t\t}\r\n\t]\r\n}',
        ),
    ],
)
def test_add_keeps_the_shape_and_every_other_byte(cli, before, after):
    Path("d.json").write_bytes(before)
    assert cli("dataset add d.json --prompt new").code == 0
    assert Path("d.json").read_bytes() == after


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(
    st.lists(st.text(min_size=1), max_size=3),
    st.dictionaries(st.sampled_from(["note", "]", '"items"']), st.text()),
    st.sampled_from([None, 1, 4, "\t"]),
    st.booleans(),
)
def test_add_only_inserts(prompts, header, indent, ascii):
    path = write_json("d.json", {"items": prompts, **header}, indent=indent, ensure_ascii=ascii)
    before = path.read_bytes()
    goldframe.add_item(path, prompt="the new prompt")
    assert read_json(path) == {"items": [*prompts, {"prompt": "the new prompt"}], **header}
    after = path.read_bytes()
    assert any(after.startswith(before[:cut]) and after.endswith(before[cut:]) for cut in range(len(before)))


def test_add_keeps_yaml_comments(cli):
    cli("dataset create -n s -o s.yaml")
    Path("s.yaml").write_text("# ours\n" + Path("s.yaml").read_text())
    cli("dataset add s.yaml --prompt no")
    cli("dataset add s.yaml --prompt 012")
    assert Path("s.yaml").read_text().startswith("# ours\n")
    assert goldframe.load("s.yaml").cases["text"].to_list() == ["no", "012"]


@pytest.mark.parametrize(
    ("type", "item", "key"),
    [
        ("rag", {"query": "q", "response": "r", "contexts": ["c"]}, "expected"),
        ("text", {"input": "i", "output": "o", "expected": "the answer"}, "expected_scores"),
        ("agent", {"input": "i", "final_output": "o"}, "expected"),
        ("img2img", {"image_url": "a.jpg", "instruction": "add steam"}, "expected"),
    ],
)
def test_add_takes_an_item_of_any_type(cli, type, item, key):
    cli(f"dataset create -n s --type {type}")
    assert cli("dataset add s.json -e overall:0.5 --item", json.dumps(item)).code == 0
    assert read_json("s.json")["items"] == [{**item, key: {"overall": 0.5}}]


@pytest.mark.parametrize(
    ("type", "options", "cause"),
    [
        ("text2img", "", "--prompt or --image is required"),
        ("text2img", "--prompt p -e q:nan", "Invalid score value: nan"),
        ("text2img", "--prompt p -e q:inf", "Invalid score value: inf"),
        ("text2img", "--prompt p -e q:1_0", "Invalid score value: 1_0"),
        ("text2img", "--prompt p -e q:99", "outside 0-5"),
        ("text2img", "--prompt p -e :1", "is blank"),
        ("text2img", "--prompt p -e q", "has no ':'"),
        ("text2img", "--prompt p -m =v", "is blank"),
        ("text2img", "--prompt ' '", "'prompt' is blank"),
        ("text2img", "--prompt p --image a.jpg", "'image_url' does not fit"),
        ("text2img", "--prompt p --id item-001", "makes up from positions"),
        ("text2img", "--item [1]", "expected object"),
        ("img2img", "--prompt p", "'image_url' is missing"),
        ("rag", "--image a.jpg", "'query' is missing"),
    ],
)
def test_add_checks_before_writing(cli, type, options, cause):
    cli(f"dataset create -n s --type {type}")
    before = Path("s.json").read_bytes()
    ran = cli(f"dataset add s.json {options}")
    assert ran.code == 2
    assert cause in ran.err
    assert Path("s.json").read_bytes() == before


def test_add_refuses_a_repeat_unless_it_has_its_own_id(cli):
    write_json("d.json", ["a"])
    assert "item 1 has the same input" in cli("dataset add d.json --prompt a").err
    assert cli("dataset add d.json --prompt a --id again").code == 0
    assert "item 2 has the same id" in cli("dataset add d.json --prompt b --id again").err


def test_add_tells_one_instruction_on_two_images_from_a_repeat(cli):
    write_json("d.json", [{"image_url": "a.png", "instruction": "blur"}])
    assert cli("dataset add d.json --image b.png --instruction blur").code == 0
    assert "item 2 has the same input" in cli("dataset add d.json --image b.png --instruction blur").err


@pytest.mark.parametrize(
    "content", [b"42", (DATA / "reports/baseline.json").read_bytes(), b'{"items": null}'], ids=range(3)
)
def test_add_refuses_what_is_no_dataset(cli, content):
    Path("d.json").write_bytes(content)
    assert cli("dataset add d.json --prompt a").code == 2
    assert Path("d.json").read_bytes() == content


def test_add_follows_a_link_and_keeps_the_mode(cli):
    write_json("real.json", []).chmod(0o640)
    Path("link.json").symlink_to("real.json")
    cli("dataset add link.json --prompt a")
    assert Path("link.json").is_symlink()
    assert (read_json("real.json"), Path("real.json").stat().st_mode & 0o777) == ([{"prompt": "a"}], 0o640)


def test_twelve_parallel_adds_keep_twelve_items():
    goldframe.create_dataset("s")
    adds = [[*GOLDFRAME, "dataset", "add", "s.json", "--prompt", f"p{n}"] for n in range(12)]
    processes = [subprocess.Popen(add, stdout=subprocess.DEVNULL) for add in adds]
    assert [process.wait() for process in processes] == [0] * 12
    assert {item["prompt"] for item in read_json("s.json")["items"]} == {f"p{n}" for n in range(12)}
    assert [path.name for path in Path().iterdir()] == ["s.json"]
