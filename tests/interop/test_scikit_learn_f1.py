import random

import pytest
from sklearn import metrics

import goldframe
from support import write_json


@pytest.mark.parametrize("seed", range(3))
def test_precision_recall_and_f1_agree(seed):
    rng, labels = random.Random(seed), ["billing", "delivery", "other", "returns"]
    references = rng.choices(labels, k=200)
    outputs = [label if rng.random() < 0.6 else rng.choice([*labels[1:], "I cannot say"]) for label in references]
    rows = [
        {"input": f"ticket {n}", "model": "m", "reference": reference, "output": output}
        for n, (reference, output) in enumerate(zip(references, outputs, strict=True))
    ]
    (found,) = goldframe.stats(write_json("run.json", rows), confusion=True).confusion
    theirs = metrics.precision_recall_fscore_support(references, outputs, labels=labels, zero_division=0)
    for field, figures in zip(("precision", "recall", "f1", "support"), theirs, strict=True):
        assert [getattr(each, field) for each in found.classes] == pytest.approx(list(figures))
    assert found.matrix == metrics.confusion_matrix(references, outputs, labels=labels).tolist()
    assert found.macro_f1 == pytest.approx(metrics.f1_score(references, outputs, labels=labels, average="macro"))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(references, outputs))
