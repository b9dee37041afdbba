import pytest

import goldframe
from operations.running.project import WORKFLOW, case, entries, evaluators, verdicts, write

TEST = "workflow test wf --cached --json"
NUMBER = {"type": "number", "pass": 0.8, "partial": 0.5}
LABEL = {"type": "string", "pass": ["calm"], "partial": ["curt"]}


@pytest.mark.parametrize(
    ("interpret", "grades"),
    [
        (
            None,
            [(True, "pass"), (False, "fail"), ("partial", "partial"), ("PASS", "fail"), (1, "fail")],
        ),
        ({"type": "boolean"}, [(True, "pass"), (1, "fail"), ("pass", "fail")]),
        ({"type": "verdict"}, [("pass", "pass"), ("partial", "partial"), (True, "fail"), ([], "fail")]),
        (NUMBER, [(0.8, "pass"), (0.5, "partial"), (0.49, "fail"), ("0.9", "fail"), (True, "fail")]),
        (LABEL, [("calm", "pass"), ("curt", "partial"), ("Calm", "fail")]),
    ],
)
def test_values_are_interpreted_as_output_does(cli, interpret, grades):
    evaluators(f"@evaluator(interpret={interpret})\ndef echo(output): return output")
    for position, (value, _) in enumerate(grades):
        case(f"c{position}", output=value)
    assert list(verdicts(cli(TEST)).values()) == [grade for _, grade in grades]


def test_a_value_that_does_not_fit_says_so(cli):
    evaluators("""
        @evaluator(interpret={"type": "boolean"})
        def mismatched(): return Verdict.score(4)
        @evaluator
        def no_threshold(): return 4
        @evaluator(interpret={"type": "number", "pass": 3}, scale=(1, 5))
        def off_scale(): return 50
        @evaluator(interpret={"type": "number", "pass": 0})
        def not_a_number(): return float("nan")
    """)
    case("a", output={})
    found = entries(cli(TEST))
    assert {entry["verdict"] for entry in found.values()} == {"fail"}
    assert found["mismatched"]["reasoning"] == "It gave 4, which does not fit its `interpret` type, boolean."
    assert "has no threshold" in found["no_threshold"]["reasoning"]
    assert "outside its scale of 1 to 5" in found["off_scale"]["reasoning"]


def test_ground_truth_is_overlaid_one_level_deep_in_python_and_sql(cli):
    evaluators(
        """
        @evaluator
        def own(context): return Verdict.equals(context.ground_truth, {"min": None, "r": {"b": 2}})
        @evaluator
        async def shared(ground_truth): return Verdict.equals(ground_truth, {"min": 1, "r": {"a": 1}})
        """,
        "in_sql: ground_truth = output",
    )
    overlays = {"own": {"min": None, "r": {"b": 2}}, "in_sql": {"min": 5}}
    case("a", output={"r": {"a": 1}, "min": 5}, ground_truth={"min": 1, "r": {"a": 1}, "evals": overlays})
    assert {name: entry["verdict"] for name, entry in entries(cli(TEST)).items()} == dict.fromkeys(
        ["own", "shared", "in_sql"], "pass"
    )


def test_the_context_holds_the_cases_other_fields(cli):
    evaluators("@evaluator\ndef told(context): return Verdict.fail(repr(context))")
    case("a", output=1, metadata={"team": "web"}, criteria="Be brief.")
    told = "Context(ground_truth={}, metadata={'team': 'web'}, extra={'criteria': 'Be brief.'})"
    assert entries(cli(TEST))["told"]["reasoning"] == told


def test_one_evaluator_cannot_change_what_the_next_sees(cli):
    evaluators("""
        def take(output, ground_truth): return output.pop() == ground_truth.pop("last")
        first, second = evaluator(name="first")(take), evaluator(name="second")(take)
    """)
    case("a", output=[1, 2], ground_truth={"last": 2})
    assert [entry["verdict"] for entry in entries(cli(TEST)).values()] == ["pass", "pass"]


def test_a_decorated_function_can_still_be_called():
    @goldframe.evaluator(criticality="informational")
    def is_short(output):
        return len(output) < 3

    assert (is_short("ab"), is_short.__name__) == (True, "is_short")


def test_a_sql_null_fails_that_case_alone_with_a_reason(cli):
    evaluators(sql="long: (output->>'words')::int >= (ground_truth->>'min')::int -- as numbers")
    for name, words in {"a": 10, "b": "many", "c": 8, "d": None}.items():
        case(name, output={"words": words, "text": "line\nbreak'\u2028\x00"}, ground_truth={"min": 9})
    ran = cli(TEST)
    assert verdicts(ran) == {"a": "pass", "b": "fail", "c": "fail", "d": "fail"}
    assert "gave null" in entries(ran, 1)["long"]["reasoning"]
    assert entries(ran, 2)["long"]["reasoning"].startswith("Not true: (output->>'words')")


def test_sql_gives_numbers_labels_and_verdicts(cli):
    sql = """
        share: {sql: "(output->>'n')::int * 0.25", interpret: {type: number, pass: 1, partial: 0.5}}
        tone: {sql: "output->>'tone'", interpret: {type: string, pass: [calm]}}
        tagged: case when list_contains((output->'tags')::text[], 'a') then 'pass' else 'partial' end
        flag: output.ok
    """
    evaluators(sql=sql)
    case("a", output={"n": 3, "tone": "calm", "tags": ["b"], "ok": True})
    found = [(entry["verdict"], entry.get("value")) for entry in entries(cli(TEST)).values()]
    assert found == [("partial", 0.75), ("pass", "calm"), ("partial", None), ("pass", None)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("e: outptu->>'a' = 'b'", "outptu"),
        ("e: 1 +", "syntax error"),
        ("e: true; select 2", "more than one expression"),
        ("e: count(*) > 0", "aggregates"),
        ("e: output->>'words' >= ground_truth->>'min'", "(output->>'words')::double"),
        ("e: output->>'words' >= '100'", "without its type"),
        ("e: output->>'score' = 1", "without its type"),
        ("e: output->>'score' in (1, 2)", "without its type"),
        ("e: output.tone not in ('rude')", "without its type"),
        ("e: output.score > 2", "without its type"),
        ("e: length(output->'title') = 1", "without its type"),
        ("e: output.title = 'Tea'", "without its type"),
        ("e: {sql: 'true', critcality: required}", "unknown field `critcality`"),
        ("e: {sql: '1', interpret: {type: number, pass: 1, partial: 2}}", "above that of `pass`"),
        ("overall: 'true'", "reserved"),
        ("- e: 'true'", "one line for each evaluator"),
        ("# none yet", "No evaluator is defined"),
    ],
)
def test_bad_sql_evaluators_are_refused_before_anything_runs(cli, sql, message):
    evaluators(sql=sql)
    case("a")
    ran = cli("workflow test wf --command", "touch ran")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert "evaluators.yml" in ran.err
    assert not (WORKFLOW.parents[2] / "ran").exists()


@pytest.mark.parametrize(
    ("python", "message"),
    [
        ("@evaluator\ndef e(answer): ...", "may take input, output, context, ground_truth"),
        ("@evaluator(criticality='optional')\ndef e(): ...", "'optional'"),
        ("@evaluator('tone')\ndef e(): ...", "@evaluator(name='tone')"),
        ("import not_installed", "No module named 'not_installed' (evaluators.py, line 2)"),
        ("def undecorated(output): ...", "Put @goldframe.evaluator above"),
        ("a, b = evaluator(name='e')(lambda: True), evaluator(name='e')(lambda: True)", "two evaluators named 'e'"),
    ],
)
def test_bad_python_evaluators_are_refused(cli, python, message):
    evaluators(python)
    case("a", output=1)
    ran = cli(TEST)
    assert ran.code == 2
    assert message in ran.err


def test_a_function_defined_twice_is_not_silently_dropped(cli):
    evaluators("@evaluator\ndef tone(): return False\n@evaluator\ndef tone(): return True")
    case("a", output=1)
    assert "two evaluators named 'tone'" in cli(TEST).err


def test_evaluators_made_in_a_loop_all_count(cli):
    evaluators("for name in 'xy':\n  @evaluator(name=name)\n  def judge(name=name): return name == 'y'")
    case("a", output=1)
    assert {name: entry["verdict"] for name, entry in entries(cli(TEST)).items()} == {"x": "fail", "y": "pass"}


def test_evaluators_may_come_from_a_neighbouring_module(cli):
    write(WORKFLOW / "tests/evals/common.py", "import goldframe\n@goldframe.evaluator\ndef shared(): return True")
    evaluators("from common import shared")
    case("a", output=1)
    assert list(entries(cli(TEST))) == ["shared"]


@pytest.mark.parametrize(
    "sql",
    [
        "output->>'zip' = '08540'",
        "output->>'zip' in ('08540', 'none')",
        "output->>'day' >= '2026-06-01'",
        "(output->>'zip')::int in (8540)",
        "output->>'zip' is distinct from null",
    ],
)
def test_comparisons_of_text_as_text_are_let_through(cli, sql):
    evaluators(sql=f"e: {sql}")
    case("a", output={"zip": "08540", "day": "2026-06-09"})
    assert entries(cli(TEST))["e"]["verdict"] == "pass"


def test_lower_is_better_turns_thresholds_and_scores_around(cli):
    evaluators(
        """
        @evaluator(lower_is_better=True, interpret={"type": "number", "pass": 0.2, "partial": 0.5})
        def invented(output): return output
        @evaluator(lower_is_better=True)
        def graded(output): return "pass" if output < 0.5 else "fail"
        """,
        "toxic: {sql: output::double > 0.5, lower_is_better: true}",
    )
    for name, output in {"a": 0.2, "b": 0.4, "c": 0.9}.items():
        case(name, output=output)
    assert verdicts(cli(TEST, "-o", "r.json")) == {"a": "pass", "b": "partial", "c": "fail"}
    tables = goldframe.load("r.json")
    assert tables.header.extra["lower_is_better"] == ["invented", "graded", "toxic"]
    assert tables.scores.filter(case_id="c")["score"].to_list() == [0.9, 1, 1]
    assert tables.scores.filter(case_id="a")["score"].to_list() == [0.2, 0, 0]


def test_only_none_and_its_own_word_mean_that_an_evaluator_does_not_apply(cli):
    evaluators(
        """
        @evaluator
        def bare(): return None
        @evaluator
        def reasoned(): return Verdict.not_applicable("No source.")
        @evaluator
        def broken(): return float("nan")
        """,
        "worded: \"'not_applicable'\"\nmissing: (output->>'absent')::bool",
    )
    case("a", output={})
    assert {name: entry["verdict"] for name, entry in entries(cli(TEST)).items()} == {
        **dict.fromkeys(["bare", "reasoned", "worded"], "not_applicable"),
        **dict.fromkeys(["broken", "missing"], "fail"),
    }
    with pytest.raises(ValueError, match="not_applicable"):
        goldframe.Verdict.score(None)
