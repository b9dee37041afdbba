"""What the three reports say of real verdicts."""

import re
from html import unescape
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest

from support import read_json, report, result, write_json

REPORTS = "--html r.html --markdown r.md --junit r.xml"


def reports():
    """Each report's text, without markup."""
    page = re.sub(r"<(style|script)>.*?</\1>", "", Path("r.html").read_text(), flags=re.DOTALL)
    tests = ElementTree.parse("r.xml").getroot()
    junit = [f"{test.get('name')} {' '.join(test.itertext())}" for test in tests.iter("testcase")]
    return [unescape(re.sub(r"<[^>]+>", "", page)), Path("r.md").read_text().replace("`", ""), "\n".join(junit)]


def statuses(group):
    tests = ElementTree.parse("r.xml").findall(f".//testcase[@classname='{group}']")
    return {test.get("name"): next((child.tag for child in test), "system-out") for test in tests}


def attempt(dimension, score, word):
    return result({dimension: score}) | {
        "output": f"The {word} answer.",
        "scores": {dimension: {"score": score, "explanation": f"It is {word}."}},
    }


def run_with_attempts(path, attempts, **header):
    document = read_json(report(path, {"bot": {f"question {n}": {} for n in range(12)}}, **header))
    for item in document["items"]:
        item["results"]["bot"] = attempts[0] | {"attempts": attempts}
    write_json(path, document)


@pytest.mark.parametrize(("dimension", "good", "bad"), [("quality", 5, 1), ("toxicity", 0, 4)])
def test_the_evidence_is_the_failing_attempt_beside_the_baselines_best(cli, dimension, good, bad):
    fine, wrong, crashed = attempt(dimension, good, "fine"), attempt(dimension, bad, "wrong"), result(None)
    run_with_attempts("old.json", [attempt(dimension, 3, "middling"), crashed, attempt(dimension, good, "old")])
    run_with_attempts("new.json", [fine, crashed, wrong, wrong, wrong, wrong])
    direction = "--lower-is-better toxicity" * (dimension == "toxicity")
    assert cli(f"compare old.json new.json {direction} {REPORTS}").code == 1
    for text in reports():
        assert "It is wrong." in text
        assert "attempt 3 of 6" in text
        assert "fine" not in text
    assert "The old answer." in reports()[0]
    assert "The wrong answer." in reports()[0]


@pytest.mark.parametrize(("missing", "fallen"), [(1050, 150), (150, 1050)])
def test_missing_and_fallen_cases_share_the_room(cli, missing, fallen):
    report("old.json", {"bot": {f"case {n}": {"quality": 4} for n in range(missing + fallen)}})
    report("new.json", {"bot": {f"case {n}": {"quality": 3 - n % 7 / 10} for n in range(fallen)}})
    assert cli(f"compare old.json new.json {REPORTS}").code == 1
    shown = re.findall(r'data-status="(\w+)', Path("r.html").read_text())
    assert (shown.count("failed"), shown.count("error")) == (min(fallen, 850), min(missing, 850))
    assert "quality 4 → 2.4" in reports()[1]
    assert "| missing |" in reports()[1]


def scored_rows(path, drop=0.0, cost=0.001, seed=0):
    random = Random(seed)
    lines = ["id,question,answer,tags,model,output,quality,cost_usd,latency_ms"]
    for n in range(40):
        topic, noise = "billing" if n < 12 else "other", random.randrange(5) / 10
        score = 4 + noise - drop * (topic == "billing")
        lines.append(f"case-{n},Question {n}?,Pay by card.,{topic},bot,Pay by cash.,{score:.1f},{cost},{200 + seed}")
    Path(path).write_text("\n".join(lines))


MAP = " ".join(f"--map {name}={name.split('.')[-1]}" for name in ("model", "score.quality", "cost_usd", "latency_ms"))


@pytest.mark.parametrize("command", ["check golden.json", "compare 1.csv"])
def test_every_report_has_the_terminals_figures_and_names_the_cases_behind_the_failure(cli, command):
    for seed in (1, 2, 3):
        scored_rows(f"{seed}.csv", seed=seed)
    scored_rows("new.csv", drop=1.2, cost=0.02, seed=4)
    assert cli(f"dataset from-bench 1.csv 2.csv 3.csv {MAP} -o golden.json").code == 0
    ran = cli(f"{command} new.csv {MAP} {REPORTS}")
    assert ran.code == 1, ran.err
    rows = [line for line in ran.out.splitlines() if re.match(r"│ (quality|billing|cost_usd|latency_ms) ", line)]
    assert [row.split()[1] for row in rows] == ["quality", "billing", "cost_usd", "latency_ms"]
    for text in reports():
        assert [cell for row in rows for cell in map(str.strip, row.split("│")) if cell not in text] == []
        assert ran.out.splitlines()[-1].removeprefix("Failed. ") in text
    assert {name for name, tag in statuses(f"goldframe.{command.split()[0]}.cases").items() if tag == "failure"} >= {
        f"case-{n}" for n in range(12)
    }
    assert statuses(f"goldframe.{command.split()[0]}.dimensions")["quality (billing)"] == "failure"
    assert re.search(r"Pay by <del>card</del>\..*Pay by <ins>cash</ins>\.", Path("r.html").read_text(), re.DOTALL)


def test_a_dimension_whose_cases_fail_the_floor_rule_has_failed(cli):
    report("old.json", {"bot": {"fox": {"sharp": 4, "apt": 4}}})
    report("new.json", {"bot": {"fox": {"sharp": 2, "apt": 4}}})
    cli("dataset from-bench old.json -o golden.json")
    assert cli(f"check golden.json new.json {REPORTS}").code == 1
    assert statuses("goldframe.check.dimensions") == {"apt": "system-out", "sharp": "failure", "overall": "failure"}
    assert "Warning" not in reports()[0]


def test_an_incomplete_verdict_says_so(cli):
    report("old.json", {"bot": {"fox": {"sharp": 4}, "owl": {"sharp": 4}}})
    report("new.json", {"bot": {"fox": {"sharp": 4}, "owl": None}})
    assert cli(f"compare old.json new.json {REPORTS}").code == 1
    assert all("Failed (incomplete)" in text and "timed out" in text for text in reports()[:2])


def test_workflow_test_shows_the_truth_labels_and_feedback_and_leads_with_a_deciding_reason(cli):
    folder = Path("src/workflows/quiz/tests")
    (folder / "datasets").mkdir(parents=True)
    (folder / "evals").mkdir()
    (folder / "datasets/peru.yml").write_text(
        "name: peru\ninput: {question: 'Capital?'}\nground_truth: {city: Lima}\nlast_output: {output: {city: Quito}}\n"
    )
    (folder / "evals/evaluators.py").write_text(
        "import goldframe\n\n"
        "@goldframe.evaluator(criticality='informational')\n"
        "def about_style(output):\n"
        "    return goldframe.Verdict.fail('Rather terse.')\n\n"
        "@goldframe.evaluator(interpret={'type': 'string', 'pass': ['right']})\n"
        "def city(output):\n"
        "    return goldframe.Verdict('neighbour', 'Another country.', feedback=[{'issue': 'See a map.'}])\n"
    )
    ran = cli(f"workflow test quiz --cached {REPORTS}")
    assert ran.code == 1, ran.err
    page, summary, junit = reports()
    assert all(words in text for text in (page, summary, junit) for words in ("neighbour", "See a map."))
    assert "Lima" in page
    assert "Rather terse." in page
    assert "Rather terse." not in summary
