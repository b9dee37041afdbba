import pytest

from goldframe import Verdict


@pytest.mark.parametrize(
    ("helper", "holding", "failing"),
    [
        (Verdict.equals, (1, 1.0), (1, "1")),
        (Verdict.equals, ({"a": [1], "b": None}, {"b": None, "a": [1]}), ({"a": [1]}, {"a": [True]})),
        (Verdict.close_to, (1.5, 1, 0.5), (1.6, 1, 0.5)),
        (Verdict.gt, (2, 1), (1, 1)),
        (Verdict.gte, (1, 1), (float("nan"), 1)),
        (Verdict.lt, (0, 1), (1, 1)),
        (Verdict.lte, (1, 1), (2, 1)),
        (Verdict.in_range, (3, 3, 3), (4, 1, 3)),
        (Verdict.contains, ("{a}", ""), ("Stripe {}", "stripe {0}")),
        (Verdict.matches, ("order 66", r"\d+"), ("order", r"\d")),
        (Verdict.includes_all, ([1], []), ([1, 2], [1, True])),
        (Verdict.includes_any, ([1, 2], [3, 2]), ([1], [])),
        (Verdict.is_true, (True,), (1,)),
        (Verdict.is_false, (False,), (None,)),
    ],
)
def test_a_check_is_true_or_says_what_it_expected(helper, holding, failing):
    assert helper(*holding) == Verdict(True)
    assert helper(*failing).value is False
    assert helper(*failing).reasoning.startswith("Expected ")


def test_confidences_are_outputs():
    made = [Verdict.pass_(), Verdict.partial(0.4), Verdict.fail("no"), Verdict.score(3), Verdict.label("calm")]
    assert [verdict.confidence for verdict in made] == [1, 0.4, 0, 0.9, 0.9]
    assert Verdict.from_judge({"verdict": "partial", "reasoning": "Thin."}) == Verdict("partial", "Thin.", 0.9)


def test_checks_combine_with_and_and_or():
    assert (Verdict.gt(1, 2) and Verdict.gt(2, 1)).reasoning == "Expected more than 2, got 1."
    assert (Verdict.fail("no") or Verdict.pass_()).value == "pass"
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(Verdict.score(1))
