"""The real promptfoo runs tests, and goldframe finds the same cases, verdicts and totals."""

import json
from pathlib import Path

import pytest

import goldframe
from formats.runs.builders import means, table, write_lines
from real_tools import promptfoo
from support import write_json

PROVIDER = """
module.exports = class {
  id = () => "adder";
  callApi = async (prompt) =>
    prompt.includes("BOOM")
      ? { error: "The model is down" }
      : { output: prompt, cost: 0.001, tokenUsage: { prompt: prompt.length, completion: 3, total: prompt.length + 3 } };
};
"""
LENGTH = {"type": "javascript", "value": "Math.min(1, output.length / 10)", "metric": "length"}


def config(**fields):
    return write_json("config.json", {"prompts": ["{{question}}"], "providers": ["echo"], **fields})


def test_counts_means_and_tokens_are_promptfoos_own_in_every_kind_of_output(cli):
    Path("provider.js").write_text(PROVIDER)
    tests = [
        {"vars": {"question": question}, "assert": [{"type": "equals", "value": "Lima", "metric": "exact"}]}
        for question in ("Lima", "Oslo", "BOOM", "Ouagadougou")
    ]
    path = config(providers=["echo", "file://provider.js"], defaultTest={"assert": [LENGTH]}, tests=tests)
    summary = promptfoo("-c", path, "--repeat", "3", "-o", "results.jsonl", "-o", "results.yaml", "-o", "results.csv")
    assert summary["stats"]["errors"] == 3

    for output in ("results.json", "results.jsonl", "results.yaml"):
        run = goldframe.load(output)
        assert (run.cases.height, run.results["attempt"].max()) == (4, 3)
        for model, column in zip(run.header.models, summary["prompts"], strict=True):
            own, results, scores = column["metrics"], run.results.filter(model=model), run.scores.filter(model=model)
            assert scores.filter(verdict="pass").height == own["testPassCount"]
            assert scores.filter(verdict="fail").height == own["testFailCount"]
            assert results.filter(status="failed").height == own["testErrorCount"]
            assert results["overall"].sum() == pytest.approx(own["score"])
            assert results["cost_usd"].sum() == pytest.approx(own["cost"])
            assert results["input_tokens"].sum() == own["tokenUsage"]["prompt"]
            assert results["output_tokens"].sum() == own["tokenUsage"]["completion"]
            for name, total in own["namedScores"].items():
                mean = scores.filter(dimension=name)["score"].mean()
                assert mean == pytest.approx(total / own["namedScoresCount"][name])
    refused = cli("sql 'from results' results.csv")
    assert (refused.code, "promptfoo export" in refused.err) == (2, True)


def test_a_judge_that_gives_no_grade_leaves_its_test_unscored():
    Path("judge.js").write_text(
        'module.exports = class { id = () => "judge"; callApi = async (prompt) =>'
        ' ({ output: prompt.includes("BOOM") ? "Sorry?" : \'{"pass": true, "score": 0.8, "reason": "Kind."}\' }) };'
    )
    rubric = {"type": "llm-rubric", "value": "Is polite", "provider": "file://judge.js", "metric": "tone"}
    tests = [{"vars": {"question": question}, "assert": [rubric]} for question in ("Hello", "BOOM")]
    assert promptfoo("-c", config(tests=tests))["stats"]["failures"] == 1
    assert table("results.json", "results", "status", "overall") == [("success", 0.8), ("unscored", None)]
    assert means("results.json") == {"success": 1, "tone": 0.8}


def test_a_config_holds_the_cases_that_promptfoo_runs_and_keeps_them_when_converted():
    path = config(
        prompts=["{{word}}"],
        defaultTest={"vars": {"answer": "bread"}, "assert": [{"type": "equals", "value": "{{ answer }}"}]},
        tests=[
            {"vars": {"word": ["bread", "river"], "tongue": ["Welsh", "Basque", "Maltese"]}},
            {"vars": {"word": "bread", "numbers": [1, 2]}},
            {"vars": {"word": "sun", "list": ["a", "b"]}, "options": {"disableVarExpansion": True}},
        ],
        scenarios=[
            {
                "config": [{"vars": {"answer": "sun"}}, {"vars": {"answer": "moon"}}],
                "tests": [{"vars": {"word": ["sun", "moon"]}}, {"vars": {"word": "sunny"}, "threshold": 0}],
            }
        ],
    )
    first = promptfoo("-c", path)
    columns = "case_id", "input", "ground_truth"
    assert len(first["results"]) == 14
    assert table(path, "cases", *columns) == table("results.json", "cases", *columns)

    goldframe.convert(path, "tests.yaml", to="promptfoo")
    assert verdicts(promptfoo("-c", "tests.yaml")) == verdicts(first)


def verdicts(summary):
    return [(row["success"], row["score"]) for row in sorted(summary["results"], key=lambda row: row["testIdx"])]


def test_a_sheet_converted_to_yaml_gets_the_same_verdicts():
    Path("check.js").write_text("module.exports = (output) => output === '5';")
    Path("question.txt").write_text("From a file")
    Path("sheet.csv").write_text(
        "question,__expected1,__expected2,__config:__expected:threshold,__threshold\n"
        '2,2,"contains-any: 2, two",0.5,\n'
        "4,icontains:4,contains: 5,0.5,0.5\n"
        "kitten,levenshtein: sitting,,3,\n"
        "kitten,is-json,levenshtein: sitting,3,0.5\n"
        "5,file://check.js,,0.5,\n"
        "7,file://check.js,,0.5,\n"
        "12, 12 ,not-regex: ^2,0.5,\n"
        "file://question.txt,From a file,,0.5,\n"
        "3,{{question}},,0.5,\n"
    )
    theirs = verdicts(promptfoo("-c", config(tests="file://sheet.csv")))
    assert [passed for passed, _ in theirs] == [True, True, True, False, True, False, True, True, True]
    goldframe.convert("sheet.csv", "tests.yaml", to="promptfoo")
    assert verdicts(promptfoo("-c", config(tests="file://tests.yaml"))) == theirs


def test_texts_stay_texts_and_any_accepted_answer_passes():
    Path("secret.txt").write_text("The secret")
    Path("run.js").write_text("require('fs').writeFileSync('ran', ''); module.exports = () => ({ output: 'x' });")
    texts = [
        "file://secret.txt",
        "file://run.js",
        "package:fs:readFileSync",
        "{% for i in range(3) %}x{% endfor %}",
        "Hello {{name}} and {{ question }} in {{ env.HOME }}",
        "{# a note #} #} {{{ 7 * 7 }}} {% raw %}{% endraw %}",
        'An open {{ and {% \n {# and {{ "{" }}',
    ]
    samples = [{"input": text, "target": text} for text in texts]
    samples += [{"input": said, "target": ["Paris", "{{ paris }}", "Lutetia"]} for said in ("{{ paris }}", "Paris!")]
    goldframe.convert(write_lines("samples.jsonl", samples), "tests.yaml", to="promptfoo")

    summary = promptfoo("-c", config(prompts=["{{input}}"], tests="file://tests.yaml"))
    assert table("results.json", "results", "output") == [(sample["input"],) for sample in samples]
    assert [passed for passed, _ in verdicts(summary)] == [True] * 8 + [False]
    assert not Path("ran").exists()
    columns = "case_id", "ground_truth"
    assert table("results.json", "cases", *columns) == table("samples.jsonl", "cases", *columns)
    assert "The secret" not in json.dumps(summary)
