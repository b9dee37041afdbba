import random

import polars as pl
import pytest

from goldframe.operations.curation import near, shingles

WORDS = ["".join(random.Random(n).choices("etaoinsé提🙂", k=2 + n % 6)) for n in range(300)]


def texts_of(seed, template_words):
    rng = random.Random(seed)
    template, texts = " ".join(rng.choices(WORDS, k=template_words)), ["", "ab", "ab", "abc"]
    for _ in range(250):
        twin = rng.choice(texts)
        fresh = template + " ".join(rng.choices(WORDS, k=rng.randint(1, 12)))
        texts.append(rng.choice([fresh, fresh, twin[: -rng.randint(1, 9)], twin + rng.choice(WORDS)]))
    return texts


def by_brute_force(texts, groups, similarity, indexed):
    sets = [{text[start : start + 4] for start in range(max(1, len(text) - 3))} for text in texts]
    kept, pairs = list(range(indexed or 0)), []
    for row in range(indexed or 0, len(texts)):
        scores = ((row, twin, len(sets[row] & sets[twin]) / len(sets[row] | sets[twin])) for twin in kept)
        if pair := next((each for each in scores if each[2] >= similarity and groups[each[1]] == groups[row]), None):
            pairs.append(pair)
        elif indexed is None:
            kept.append(row)
    return pairs


@pytest.mark.parametrize("indexed", [None, 120])
@pytest.mark.parametrize("template_words", [0, 40])
@pytest.mark.parametrize("similarity", [0.5, 0.8, 0.9, 1])
def test_the_pairs_are_those_of_brute_force(monkeypatch, similarity, template_words, indexed):
    monkeypatch.setattr(shingles, "_CHUNK", 2000)
    monkeypatch.setattr(near, "_MANY_CANDIDATES", 30)
    monkeypatch.setattr(near, "_FEW_CANDIDATES", 10**6)
    texts = texts_of(template_words, template_words)
    groups = [row % 5 == 0 for row in range(len(texts))]
    found = near.near_pairs(pl.Series(texts), pl.Series(groups), similarity, indexed).rows()
    assert found == by_brute_force(texts, groups, similarity, indexed)


def test_minhash_bands_miss_few_pairs_and_invent_none(monkeypatch):
    monkeypatch.setattr(near, "_FEW_CANDIDATES", 0)
    texts = texts_of(1, 0) + texts_of(2, 0)
    random.Random(0).shuffle(texts)
    groups = [0] * len(texts)
    true = {row for row, _, _ in by_brute_force(texts, groups, 0.7, 250)}
    found = set(near.near_pairs(pl.Series(texts), pl.Series(groups), 0.7, 250)["row"])
    assert found <= true
    assert len(found) >= 0.97 * len(true) > 50
