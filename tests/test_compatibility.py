"""Files that release 0.1 wrote from data/, which every later release must open. Never write them anew."""

import shutil
from pathlib import Path

import pytest
import yaml

import goldframe
from support import DATA, ROOT, read_json, report, write_json

CASES = Path("src/workflows/blog/tests/datasets")


@pytest.fixture(autouse=True)
def _under_a_later_release(_in_an_empty_folder, monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/release-0.1", ".", dirs_exist_ok=True)
    monkeypatch.setattr(goldframe, "__version__", "99.0.0")


def run_scoring(items, drop):
    scores = {
        item["prompt"]: {name: score - drop for name, score in item["expected"].items() if name != "overall"}
        for item in items
    }
    return report("run.json", {"flux-pro": scores, "other": {}})


@pytest.mark.parametrize(("name", "rule"), [("golden.json", "floor"), ("calibrated.json", "calibrated")])
def test_a_golden_set_opens_whole_and_still_judges_a_run(cli, name, rule):
    items = read_json(name)["items"]
    cases = goldframe.load(name).whole_cases()
    assert [(case.text, case.tags, case.expected) for case in cases] == [
        (item["prompt"], item["tags"], item["expected"]) for item in items
    ]
    assert goldframe.validate(name, strict=True).passed
    same, worse = (cli("check --json", name, run_scoring(items, drop)) for drop in (-0.01, 1.5))
    assert (same.json["rule"], same.code, worse.code) == (rule, 0, 1)


def test_the_calibration_still_names_its_cases():
    cohorts = read_json("calibrated.json")["calibration"]["cohorts"]
    hashes = goldframe.load("calibrated.json").cases["input_hash"]
    assert {key for cohort in cohorts for key in cohort["noise"]} == set(hashes)


def test_a_golden_set_is_still_known_to_be_unedited():
    assert goldframe.from_bench(DATA / "reports/later.json", "golden.json").items == 12


def test_a_workflow_folder_opens_whole_and_its_cached_outputs_still_count(cli):
    written = [yaml.safe_load(path.read_text(encoding="utf-8")) for path in sorted(CASES.iterdir())]
    tables = goldframe.load(CASES)
    assert [(case.name, case.input, case.output) for case in tables.whole_cases()] == [
        (case["name"], case["input"], case["last_output"]["output"]) for case in written
    ]
    assert (
        tables.scores.height
        == sum(len(case["last_eval"]["output"]["evaluators"]) for case in written if "last_eval" in case)
        > 0
    )
    assert goldframe.validate(CASES, strict=True).passed
    ran = cli("workflow test blog --cached --dataset home-espresso,sourdough")
    assert (ran.code, ran.err) == (0, "")
    redacted = cli("workflow test blog --cached --dataset map-reading")
    assert (redacted.code, "needs a fresh run" in redacted.out) == (1, True)


def test_a_record_still_describes_its_files(cli, monkeypatch):
    monkeypatch.setattr(goldframe, "__version__", "0.1.0")
    assert cli("run pipeline.yaml --check").code == 0


def test_a_record_still_vouches_for_its_outputs_and_for_no_edit(cli):
    write_json("made/prompts.csv", "by hand")
    steps = cli("run pipeline.yaml --set n=3 --json").json["steps"]
    assert [step["status"] for step in steps] == ["ran", "failed"]
    assert (goldframe.load("made/smoke.jsonl").count(), read_json("made/prompts.csv")) == (3, "by hand")
