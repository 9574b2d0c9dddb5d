"""Fit recall's weights on real histories, chat and invented sets together.

    python tests/bench/fit.py LOCOMO_FOLDER PROJECT... [--keys DIR]... [--work DIR] [--ablation] [--write]

Projects and keys are those of real.py. It also sees fixtures/tuning, the tuning half of fixtures/harder,
keys/invented.toml, and seeded keyword queries drawn from their turns. Each project's figures are from a fit that left
that project out. Candidates are gathered with the weights as they stand, so after a large change run it twice.
Only with --write does it change hippo/history/recall/weights.json.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from fitting import by_name, fit_chance, fit_order, save_weights
from harness import Bench, add_real_options, measure, table

from hippo.history.recall import search
from hippo.history.store.indexes import turn_of

# Each kind of question's share of a blend's loss. Words alone rarely answer the invented paraphrases.
SHARES = {"real": 0.42, "chat": 0.22, "invented": 0.28, "keywords": 0.12}
SHARES_BY_WORDS = {"real": 0.42, "chat": 0.36, "invented": 0.07, "keywords": 0.15}
# A blend, whether it ranks by words alone, the signal that marks the passages that it scores, and its shares.
BLENDS = (
    ("by words", True, "bm25", SHARES_BY_WORDS),
    ("by vectors", False, "sentence", SHARES),
    ("by tokens", False, "tokens answered", SHARES),
)
# The real keys count only what a person or an agent said, so unbounded, a fit would bury plans, pastes and tool output.
LOWEST = {"tool": -2, "proposal": -2.5, "pasted": -2}
# The share of questions with an answer that may be called weak, for a kind with large archives and one with small.
WRONGLY_WEAK = {"real": 0.055, "invented": 0.1}
WRONGLY_WEAK_BY_WORDS = {"real": 0.07, "chat": 0.05}
RIDGE = 3e-3  # for signals scaled to a spread of 1


class Seen(NamedTuple):
    """What one search worked out."""

    kind: str
    archive: str
    words: bool
    answerable: bool
    signals: dict  # by name, each with a value for every candidate
    turns: np.ndarray
    right: np.ndarray
    doubts: dict

    def scored(self, names, marker):
        """The signals, the turns and the rightness of the candidates that have the marker."""
        some, nothing = np.flatnonzero(self.signals.get(marker, ())), np.zeros(len(self.turns))
        signals = np.stack([self.signals.get(name, nothing)[some] for name in names], axis=1)
        return signals, self.turns[some], self.right[some]


def watch(question, *, words):
    """Nothing if a quote settled the search, or it found nothing."""
    seen, answers = [], [question.history.turn(*answer).id for answer in question.answers]

    class Watched(search.TurnRanker):
        def is_weak(self, found):
            if found:
                rows, turns = self.signals.values(), np.array(list(map(turn_of, self.signals)))
                signals = {name: np.float32([row.get(name, 0) for row in rows]) for name in set().union(*rows)}
                about = question.kind, question.archive, words, bool(answers)
                seen.append(Seen(*about, signals, turns, np.isin(turns, answers), self.doubts(found)))
            return True  # which spares looking for later turns

    with patch.object(search, "TurnRanker", Watched):
        question.history.recall(question.text, words=words)
    return seen


def fit_ranking(searches, names, marker, shares):
    """A blend's weights, which put each question's right answers first."""
    cases = []
    for seen in searches:
        signals, _, right = seen.scored(names, marker)
        if right.any():
            cases.append((seen.kind, signals.astype(float), right))
    sizes = Counter(kind for kind, _, _ in cases)
    cases = [(shares[kind] / sizes[kind], signals, right) for kind, signals, right in cases]
    spread = sum(share * signals.var(axis=0) for share, signals, _ in cases) + 1e-6
    lowest = np.array([LOWEST.get(name, -np.inf) for name in names])
    return by_name(names, fit_order(cases, ridge=2 * RIDGE * spread, all_high=0.2, lowest=lowest), 3)


def fit_weak(searches, names, wrongly):
    """Logistic regression for "it has no answer", with the line drawn where few answers fall beyond it."""
    searches = [seen for seen in searches if seen.kind in wrongly or not seen.answerable]
    groups = [(seen.kind == "real", seen.answerable) for seen in searches]
    sizes = Counter(groups)
    shares = np.array([(0.3 if real else 0.2) / sizes[real, answerable] for real, answerable in groups])
    doubts = np.array([[seen.doubts.get(name, 0) for name in names] for seen in searches])
    unanswered = np.array([not seen.answerable for seen in searches])
    weights = fit_chance(doubts, unanswered.astype(float), shares, ridge=RIDGE)
    # The weight of an archive's size is what gives each kind its own line.
    answered = {kind: doubts[[s.answerable and s.kind == kind for s in searches]] for kind in wrongly}
    free = [names.index("base"), names.index("archive size")]
    for _ in range(20):
        excess = [np.quantile(rows @ weights, 1 - wrongly[kind]) for kind, rows in answered.items()]
        weights[free] -= np.linalg.solve([rows[:, free].mean(axis=0) for rows in answered.values()], excess)
    return by_name(names, weights, 3)


def fit_weights(searches):
    """Fits, in place, whichever signals the blends name."""
    for blend, words, marker, shares in BLENDS:
        some = [seen for seen in searches if seen.words == words]
        search.WEIGHTS[blend] = fit_ranking(some, list(search.WEIGHTS[blend]), marker, shares)
    for blend, words, wrongly in (
        ("weak by meaning", False, WRONGLY_WEAK),
        ("weak by words", True, WRONGLY_WEAK_BY_WORDS),
    ):
        some = [seen for seen in searches if seen.words == words]
        search.WEIGHTS[blend] = fit_weak(some, list(search.WEIGHTS[blend]), wrongly)


def tuning_questions(bench, locomo):
    questions = [*bench.locomo(locomo), *bench.queries("tuning"), *bench.queries("harder", "tuning half")]
    for name in ("tuning", "harder"):
        questions += [*bench.more_queries(name), *bench.keyword_queries(name)]
    return questions + crossed(bench)


def crossed(bench):
    """Long questions with no answer: the two sets are about different things, so neither answers the other's."""
    one, other = list(bench.queries("tuning"))[::3], list(bench.queries("harder", "tuning half"))
    return [
        question._replace(history=elsewhere[0].history, answers=set())
        for questions, elsewhere in ((one, other), (other, one))
        for question in questions
    ]


def leave_each_out(searches, projects):
    rows = []
    for name, questions in projects.items():
        fit_weights([seen for seen in searches if seen.archive != name])
        for words in (False, True):
            figures = measure(questions, words=words)[name]
            rows.append([f"{name}, --words" if words else name, *figures.values()])
    print(table(["Left out of the fit", *figures], rows), flush=True)


def ablate(searches):
    """The last blend's MRR, fitted again without each signal in turn."""
    blend, words, marker, shares = BLENDS[-1]
    searches, rows = [seen for seen in searches if seen.words == words and seen.answerable], []
    for dropped in ("nothing", *search.WEIGHTS[blend]):
        names = [name for name in search.WEIGHTS[blend] if name != dropped]
        weights = list(fit_ranking(searches, names, marker, shares).values())
        reciprocals = {kind: [] for kind in shares}
        for seen in searches:
            signals, turns, right = seen.scored(names, marker)
            order = dict.fromkeys(turns[np.argsort(-signals @ weights)])
            reciprocals[seen.kind].append(next((1 / at for at, turn in enumerate(order, 1) if turn in turns[right]), 0))
        rows.append([dropped, *(float(np.mean(each)) for each in reciprocals.values())])
    print(table(["Without", *shares], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("locomo", type=Path, help="the folder of LoCoMo's public files")
    add_real_options(parser, "+")
    parser.add_argument("--ablation", action="store_true", help="also say what each signal is worth")
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    args = parser.parse_args()
    with Bench(args.work) as bench:
        projects = {folder.resolve().name: list(bench.real(folder, args.keys)) for folder in args.projects}
        questions = sum(projects.values(), tuning_questions(bench, args.locomo))
        searches = [seen for question in questions for words in (False, True) for seen in watch(question, words=words)]
        if len(projects) > 1:
            leave_each_out(searches, projects)
        fit_weights(searches)
        if args.write:
            save_weights(search.WEIGHTS_FILE, search.WEIGHTS)
        if args.ablation:
            ablate(searches)


if __name__ == "__main__":
    main()
