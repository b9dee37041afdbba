import goldframe
from formats.runs.builders import deepeval_case, table
from support import write_json


def run(*cases, **fields):
    return write_json("run.json", {"testCases": list(cases), "conversationalTestCases": [], **fields})


def test_a_case_has_its_metrics_and_passes_or_fails_as_a_whole():
    case = deepeval_case("peru", "Peru?", ("Relevancy", 0.9, True), ("Faith", 0.2, False), expectedOutput="Lima")
    case["metricsData"][0] |= {"evaluationModel": "the-judge", "reason": "On topic."}
    path = run(case | {"completionTime": 1.5, "runDuration": 9}, hyperparameters={"Model": "acme/small"})
    assert table(path, "cases", "case_id", "input", "ground_truth") == [("peru", "Peru?", "Lima")]
    assert table(path, "results", "model", "overall", "latency_ms") == [("acme/small", 0.0, 1500.0)]
    assert table(path, "scores", "dimension", "score", "verdict", "reason") == [
        ("Relevancy", 0.9, "pass", "On topic."),
        ("Faith", 0.2, "fail", None),
    ]


def test_names_from_positions_or_from_a_test_function_are_no_identity():
    names = ["test_case_0", "test_bot[test_case1]", "test_bot", "test_bot", "refunds"]
    path = run(*(deepeval_case(name, f"Question {number}") for number, name in enumerate(names)))
    assert table(path, "cases", "name") == [(None,), (None,), (None,), (None,), ("refunds",)]


def test_a_case_that_ran_twice_has_two_attempts():
    path = run(*(deepeval_case(f"test_case_{n}", "Peru?", ("Faith", n, bool(n))) for n in (0, 1)))
    assert table(path, "scores", "attempt", "score") == [(1, 0.0), (2, 1.0)]


def test_a_judge_that_failed_gives_no_score():
    case = deepeval_case("peru", "Peru?", ("Faith", 0, False))
    case["metricsData"][0]["error"] = "Invalid JSON"
    path = run(case)
    assert table(path, "results", "status", "overall") == [("unscored", None)]
    assert table(path, "scores", "score", "verdict", "reason") == [(None, None, "Invalid JSON")]


def test_two_metrics_of_one_name_are_both_kept():
    path = run(deepeval_case("peru", "Peru?", ("GEval", 0.6, True), ("GEval", 0.7, True)))
    assert table(path, "scores", "dimension", "score") == [("GEval", 0.6), ("GEval#2", 0.7)]


def test_a_threshold_that_is_a_ceiling_shows_that_lower_is_better():
    path = run(deepeval_case("peru", "Peru?", ("Toxicity", 0.1, True), ("Faith", 0.1, False), ("Bias", 0.9, False)))
    assert goldframe.load(path).header.extra == {"lower_is_better": ["Toxicity", "Bias"], "higher_is_better": ["Faith"]}


def test_a_conversation_is_known_by_its_scenario_or_by_what_the_user_said():
    turns = [{"role": "user", "content": "Peru?"}, {"role": "assistant", "content": "Lima"}]
    talks = [{"name": "conversational_test_case_0", "turns": turns}, {"scenario": "A quiz", "turns": turns}]
    path = write_json("latest.json", {"testRunData": {"testCases": [], "conversationalTestCases": talks}})
    assert table(path, "cases", "name", "input") == [(None, turns[:1]), (None, {"scenario": "A quiz"})]
    assert table(path, "results", "output") == [(turns,), (turns,)]


def test_a_golden_has_the_same_id_in_a_run():
    goldens = [
        {"input": "Peru?", "expected_output": "Lima"},
        {"input": "Chad?", "name": "chad"},
        {"scenario": "A quiz"},
    ]
    path = run(
        deepeval_case("test_case_0", "Peru?"),
        deepeval_case("chad", "Chad?"),
        conversationalTestCases=[{"name": "conversational_test_case_0", "scenario": "A quiz"}],
    )
    assert table(path, "cases", "case_id") == table(write_json("goldens.json", goldens), "cases", "case_id")


def test_a_case_that_only_a_broken_judge_failed_has_no_overall_score():
    cases = [deepeval_case(name, name, ("Faith", 0, False), ("Tone", 1, name == "peru")) for name in ("peru", "chad")]
    for case in cases:
        case["metricsData"][0]["error"] = "Invalid JSON"
    assert table(run(*cases), "results", "overall") == [(None,), (0.0,)]


def test_a_metric_of_several_spans_is_named_after_each_and_averaged_over_its_calls():
    def span(name, score):
        return {"name": name, "metricsData": deepeval_case("", "", ("Faith", score, score > 0.5))["metricsData"]}

    trace = {"llmSpans": [span("write", 0.9)], "toolSpans": [span("search", 1), span("search", 0)]}
    path = run(deepeval_case("peru", "Peru?", ("Faith", 0.7, True), trace=trace))
    assert table(path, "scores", "dimension", "score", "verdict") == [
        ("Faith", 0.7, "pass"),
        ("write.Faith", 0.9, "pass"),
        ("search.Faith", 0.5, "fail"),
    ]


def test_repeats_keep_their_name_and_parameters_that_look_like_repeats_keep_theirs():
    repeats = [deepeval_case(f"test_bot[peru-{number}-2]", "Peru?") for number in (1, 2)]
    sums = [deepeval_case(f"test_sum[{number}-3]", f"{number} + 3?") for number in (1, 2)]
    assert table(run(*repeats, *sums), "cases", "name") == [("test_bot[peru]",), ("test_sum[1-3]",), ("test_sum[2-3]",)]


def test_the_header_names_judges_flaky_metrics_and_totals_that_no_case_holds():
    case = deepeval_case("peru", "Peru?", ("Faith", 0.5, True))
    case["metricsData"][0] |= {"evaluationModel": "the-judge", "flaky": True}
    extra = goldframe.load(run(case, metricsScores=[{"metric": "Faith"}, {"metric": "Tone"}])).header.extra
    assert (extra["evaluators"], extra["informational"]) == ({"Faith": "the-judge"}, ["Faith"])
    assert [description.split()[0] for description in extra["unread_scores"]] == ["Tone"]


def test_amounts_that_cannot_be_are_unknown():
    case = deepeval_case("peru", "Peru?", tokenCost=-1, completionTime=1e308, inputTokenCount=-5)
    assert table(run(case), "results", "cost_usd", "latency_ms", "input_tokens") == [(None, None, None)]
