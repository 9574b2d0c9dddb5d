"""Fit recall's weights on chat and engineering text together, and write hippo/history/recall/weights.json.

It sees LoCoMo, fixtures/tuning, the tuning half of fixtures/harder, and seeded keyword queries drawn from their turns.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from harness import Bench, measure

from hippo.history.recall import ranking, search
from hippo.history.store.passages import turn_of

SHARES = {"chat": 0.38, "engineering": 0.48, "keywords": 0.14}
SHARES_BY_WORDS = {"chat": 0.6, "engineering": 0.15, "keywords": 0.25}  # words alone rarely answer a paraphrase


def examples(questions, needs, **how):
    """Each question's kind, its candidates' signals, and which candidates are right."""
    searches = []
    search.Search = lambda *args: searches.append(ranking.Search(*args)) or searches[-1]
    for question in questions:
        question.history.recall(question.text, **how)
        signals = {key: row for key, row in (searches.pop().signals if searches else {}).items() if row.get(needs)}
        turns = [question.history.turn(*answer) for answer in question.answers]
        right = [turn_of(key) in {turn.id for turn in turns} for key in signals]
        if any(right):
            kind = {"LoCoMo": "chat", "keywords": "keywords"}.get(question.suite, "engineering")
            yield kind, list(signals.values()), right


def fit(cases, names, shares, ridge=1.5e-4):
    """Newton's method on the softmax loss of each question's right answers. A missing signal is 0."""
    sizes = Counter(kind for kind, _, _ in cases)
    data = [
        (
            shares[kind] / sizes[kind],
            np.array([[row.get(name, 0) for name in names] for row in rows], float),
            np.array(right),
        )
        for kind, rows, right in cases
    ]
    weights = np.zeros(len(names))
    for _ in range(25):
        slope, curve = 2 * ridge * weights, 2 * ridge * np.eye(len(names))
        for share, signals, right in data:
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            # Half wants every right answer high, and half is content with the best of them.
            target = (right / right.sum() + chances * right / (chances @ right)) / 2
            centred = signals - chances @ signals
            slope += share * signals.T @ (chances - target)
            curve += share * (centred.T * chances) @ centred
        weights -= 0.5 * np.linalg.solve(curve, slope)
    return {
        name: round(float(weight), 2 if abs(weight) < 1 else 1) for name, weight in zip(names, weights, strict=True)
    }


def save_weights(ranker):
    ranker.WEIGHTS_FILE.write_text(json.dumps(ranker.WEIGHTS, indent=2) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="the folder of LoCoMo's public files")
    with Bench() as bench:
        questions = [*bench.locomo(parser.parse_args().locomo), *bench.queries("tuning")]
        questions += [*bench.queries("harder", "tuning half"), *bench.keyword_queries("tuning")]
        questions += bench.keyword_queries("harder")
        shortlists, ranking.SHORTLISTS = ranking.SHORTLISTS, ((50, 10**6), (20, 10**6))
        for blend, cases, shares in (
            ("by words", examples(questions, "coverage", words=True), SHARES_BY_WORDS),
            ("by vectors", examples(questions, "has vector"), SHARES),
            ("by tokens", examples(questions, "rare tokens"), SHARES),
        ):
            ranking.WEIGHTS[blend] |= fit(list(cases), list(ranking.WEIGHTS[blend]), shares)
        ranking.SHORTLISTS = shortlists
        save_weights(ranking)
        for suite, figures in measure(questions).items():
            print(suite, {name: round(value, 3) for name, value in figures.items()})


if __name__ == "__main__":
    main()
