import random

import pytest
import pytrec_eval

from hippo.eval import metrics
from hippo.eval.report.baseline import paired_interval

TREC_NAMES = {"hit": "success", "ndcg": "ndcg_cut", "recall": "recall", "precision": "P"}


def trec(ranking, expected, measures):
    run = {item: float(len(ranking) - at) for at, item in enumerate(ranking)}
    return pytrec_eval.RelevanceEvaluator({"q": dict.fromkeys(expected, 1)}, measures).evaluate({"q": run})["q"]


@pytest.mark.parametrize("seed", range(3))
def test_every_measure_agrees_with_trec_eval(seed):
    rng = random.Random(seed)
    for _ in range(150):
        items = [f"d{number}" for number in range(rng.randint(1, 30))]
        ranking = rng.sample(items, rng.randint(1, len(items)))
        expected = rng.sample(items, rng.randint(1, min(len(items), 13)))
        theirs = trec(ranking, expected, {"recip_rank", "Rprec", *(f"{n}.1,3,5,10" for n in TREC_NAMES.values())})
        wanted = {"mrr": theirs["recip_rank"], "r-precision": theirs["Rprec"]}
        for k in (1, 3, 5, 10):
            wanted |= {f"{ours}@{k}": theirs[f"{name}_{k}"] for ours, name in TREC_NAMES.items()}
            wanted[f"mrr@{k}"] = trec(ranking[:k], expected, {"recip_rank"})["recip_rank"]
        assert metrics.measure(ranking, expected) == pytest.approx(wanted)


def test_an_empty_ranking_scores_zero_on_every_measure():
    assert metrics.measure([], ["a"]) == dict.fromkeys(metrics.NAMES, 0)


def shares(values):
    return [{"m": (value, 1)} for value in values]


def test_the_interval_is_paired_so_a_small_steady_gain_stands_out_from_a_wide_spread():
    before = [number / 50 for number in range(40)]
    assert paired_interval(shares(before), shares(v + 0.01 for v in before), "m") == pytest.approx((0.01, 0.01))


def test_the_interval_is_seeded_and_close_to_the_normal_one():
    before, after = shares([0] * 400), shares([0, 1] * 200)
    assert paired_interval(before, after, "m") == paired_interval(before, after, "m")
    assert paired_interval(before, after, "m") == pytest.approx((0.5 - 0.049, 0.5 + 0.049), abs=0.006)


@pytest.mark.parametrize("count", [1, 20])
def test_one_flipped_case_is_within_noise(count):
    low, high = paired_interval(shares([1] * count), shares([0] + [1] * (count - 1)), "m")
    assert low < 0 <= high
