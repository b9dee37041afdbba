"""Files that release 0.2 wrote, which every later release must open. Never write them anew."""

import shutil

import pytest

import goldframe
from support import DATA, ROOT


@pytest.fixture(autouse=True)
def _under_a_later_release(_in_an_empty_folder, monkeypatch):
    shutil.copytree(ROOT / "tests/fixtures/release-0.2", ".", dirs_exist_ok=True)
    monkeypatch.setattr(goldframe, "__version__", "99.0.0")


def test_a_report_still_passes_its_golden_set_and_a_removed_case_stays_out():
    assert goldframe.check("golden.json", "report.json").passed
    goldframe.from_bench("report.json", update="golden.json")
    golden = goldframe.load("golden.json")
    assert (golden.count(), golden.header.extra["labels"]) == (17, {"release": "0.2"})


def test_a_golden_set_still_knows_its_evaluator():
    def string_presence(output):
        return True

    assert goldframe.check("golden.json", goldframe.score("report.json", evaluators=[string_presence])).verdict == (
        "incomplete"
    )


@pytest.mark.parametrize(("drop", "verdict"), [(0, "passed"), (0.5, "regressed")])
def test_a_calibrated_set_still_judges_a_run(drop, verdict):
    run = [{"input": f"case {n}", "score.quality": 3 + n % 3 / 2 - drop} for n in range(12)]
    checked = goldframe.check("calibrated.json", run)
    assert (checked.to_json()["rule"], checked.verdict) == ("calibrated", verdict)


def test_a_set_from_one_run_is_still_known_to_be_unedited():
    assert goldframe.check("one-run.json", DATA / "reports/baseline.json").passed
    assert goldframe.from_bench(DATA / "reports/later.json", "one-run.json").passed


def test_a_snapshot_opens_whole():
    stored = goldframe.load("snapshot")
    assert [stored.frame(name).height for name in goldframe.schemas.MODELS] == [2, 24, 0, 42, 36]
    assert stored.sql("select count(*) from results where source = 'spans.json' and output is not null").item() > 0


def test_a_record_still_vouches_for_its_output():
    assert goldframe.run_pipeline("pipeline.yaml", set={"n": 5}).passed
    assert goldframe.load("smoke.jsonl").count() == 5
