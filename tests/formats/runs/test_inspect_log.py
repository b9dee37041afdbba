from pathlib import Path

import pytest

import goldframe
from formats.runs import builders
from formats.runs.builders import eval_members, inspect_header, inspect_sample, table, write_zip
from goldframe.errors import SourceError
from support import write_json


def log(*samples, **header):
    return write_json("log.json", {**inspect_header(**header), "samples": list(samples)})


@pytest.mark.parametrize("pack", [builders.deflate, builders.zstd, builders.zstd_frames, lambda content: (0, content)])
def test_an_archive_gives_the_rows_of_the_json_log(pack):
    samples = [inspect_sample(2, "Chad?", "I"), inspect_sample(1, "Peru?", "P", epoch=2), inspect_sample(1, "Peru?")]
    archive, plain = goldframe.load(write_zip("log.eval", eval_members(samples), pack)), goldframe.load(log(*samples))
    for name in ("cases", "results", "scores"):
        assert archive.frame(name).drop("source").equals(plain.frame(name).drop("source"))
    assert archive.cases["text"].to_list() == ["Peru?", "Chad?"]
    assert archive.scores.select("model", "attempt", "score", "verdict").rows() == [
        ("acme/small", 1, 1.0, "pass"),
        ("acme/small", 2, 0.5, "partial"),
        ("acme/small", 1, 0.0, "fail"),
    ]


def test_of_two_members_with_one_name_the_last_counts():
    path = write_zip("log.eval", eval_members([inspect_sample(1, "Peru?", "I"), inspect_sample(1, "Peru?", "C")]))
    assert table(path, "scores", "attempt", "score") == [(1, 1.0)]


def test_an_unfinished_run_loads_and_says_so(cli):
    start = {key: value for key, value in inspect_header().items() if key != "status"}
    write_zip("log.eval", [("_journal/start.json", start), *eval_members([inspect_sample(1, "Peru?")])[:1]])
    ran = cli("sql --json 'select score from scores' log.eval")
    assert ran.json == [{"score": 1.0}]
    assert "did not finish" in ran.err


@pytest.mark.parametrize(
    ("value", "score"),
    [("N", 0.0), ("Yes", 1.0), (False, 0.0), ("-2.5", -2.5), (7, 7.0), ("B", None), (float("nan"), None), ([1], None)],
)
def test_a_value_that_is_no_number_is_unscored_and_not_zero(value, score):
    path = log(inspect_sample(1, "Peru?", value))
    assert table(path, "results", "status", "overall") == [("unscored" if score is None else "success", score)]


def test_a_scorer_of_several_values_gives_a_dimension_for_each():
    path = log(inspect_sample(1, "Peru?", {"tone": 4, "facts": "C"}))
    assert table(path, "scores", "dimension", "score") == [("match.tone", 4.0), ("match.facts", 1.0)]


def test_a_sample_that_failed_has_no_scores():
    path = log(inspect_sample(1, "Peru?", "I", error={"message": "Timed out"}))
    assert table(path, "results", "status", "error", "overall") == [("failed", "Timed out", None)]
    assert table(path, "scores", "score") == [(None,)]


@pytest.mark.parametrize(
    ("ids", "names"), [([1, 3], [None, None]), ([1, 1001], ["1", "1001"]), (["a", "b"], ["a", "b"])]
)
def test_only_ids_that_inspect_could_not_have_counted_are_kept(ids, names):
    path = log(*(inspect_sample(id, f"Question {id}") for id in ids), size=3)
    assert [name for (name,) in table(path, "cases", "name")] == names


def test_messages_lose_their_random_ids_and_get_their_images_back():
    message = {"id": "r4nd0m", "role": "user", "content": [{"type": "image", "image": "attachment://f00d"}]}
    path = log(inspect_sample(1, [message], attachments={"f00d": "data:image/png;base64,AA=="}))
    content = [{"type": "image", "image": "data:image/png;base64,AA=="}]
    assert table(path, "cases", "input") == [([{"role": "user", "content": content}],)]


def test_usage_is_that_of_the_tested_model_with_its_cached_tokens():
    usage = {
        "acme/small": {"input_tokens": 5, "input_tokens_cache_read": 100, "output_tokens": 2, "total_cost": 0.01},
        "acme/grader": {"input_tokens": 900, "output_tokens": 90},
    }
    path = log(inspect_sample(1, "Peru?", model_usage=usage, total_time=0.25))
    assert table(path, "results", "input_tokens", "output_tokens", "cost_usd", "latency_ms") == [(105, 2, 0.01, 250.0)]


def test_the_lists_in_a_log_folder_are_passed_over():
    write_json("logs/logs.json", {"run.eval": inspect_header()})
    write_json("logs/eval-set.json", {"eval_set_id": "s", "tasks": []})
    write_zip("logs/run.eval", eval_members([inspect_sample(1, "Peru?")]))
    assert goldframe.load("logs").header.source == "logs/run.eval"


@pytest.mark.parametrize("pack", [builders.deflate, builders.zstd])
def test_a_member_is_never_expanded_past_the_size_that_it_declares(pack):
    with pytest.raises(SourceError, match=r"header\.json: the member is damaged"):
        goldframe.load(write_zip("log.eval", [("header.json", bytes(1 << 20))], pack, size=100))


def test_an_archive_that_would_expand_too_far_is_refused_unread():
    with pytest.raises(SourceError, match=r"would expand to 900,000,000\. The limits are 500 times"):
        goldframe.load(write_zip("log.eval", [("header.json", b"{}")], size=900_000_000))


def test_an_archive_cut_short_or_of_something_else_is_named_as_such():
    whole = Path(write_zip("log.eval", eval_members([inspect_sample(1, "Peru?")])))
    whole.write_bytes(whole.read_bytes()[:-40])
    with pytest.raises(SourceError, match="cut short"):
        goldframe.load(whole)
    with pytest.raises(SourceError, match="no Inspect log"):
        goldframe.load(write_zip("log.eval", [("notes.txt", b"hello")]))


def test_a_value_that_is_no_number_is_named_but_one_that_inspect_left_unscored_is_not():
    assert "unread_scores" not in goldframe.load(log(inspect_sample(1, "Peru?", float("nan")))).header.extra
    (description,) = goldframe.load(log(inspect_sample(1, "Peru?", "B"))).header.extra["unread_scores"]
    assert description.startswith('match (a value such as "B"')


def test_a_grader_that_gave_no_grade_is_no_zero():
    score = {"value": "I", "explanation": "Grade not found in model output: Sorry?"}
    assert table(log(inspect_sample(1, "Peru?", scores={"judge": score})), "results", "status") == [("unscored",)]


def test_a_reducer_makes_one_result_of_the_epochs_that_finished():
    header = inspect_header()
    header["eval"]["config"] = {"epochs": 3, "epochs_reducer": ["max"]}
    usage = {"acme/small": {"input_tokens": 5}}
    samples = [inspect_sample(1, "Peru?", value, epoch, model_usage=usage) for epoch, value in enumerate("IC", 1)]
    samples.append(inspect_sample(1, "Peru?", epoch=3, error={"message": "Timed out"}))
    reductions = [{"scorer": "match", "reducer": "max", "samples": [{"sample_id": 1, "value": "C"}]}]
    path = write_zip("log.eval", [*eval_members(samples, header), ("reductions.json", reductions)])
    assert table(path, "results", "status", "overall", "input_tokens") == [("success", 1, 10), ("failed", None, None)]
    assert goldframe.load(path).header.extra["evaluators"] == {"match": "max"}
    unreduced = goldframe.load(write_zip("log.eval", eval_members(samples, header)))
    assert unreduced.header.extra["unread_scores"][0].startswith("the reducer max")
