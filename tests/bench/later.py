"""Answers that changed: how often `recall` shows the current one, and how often an ordinary question gets `later`.

    python tests/bench/later.py PROJECT... [--keys DIR]... [--work DIR] [--read N] [--write]

Projects are those of real.py, with the keys NAME-changed.jsonl and NAME-recall.jsonl. With --write, the weights in
hippo/history/recall/later.json are first fitted on the first project alone, and replaced.
"""

import argparse
from unittest.mock import patch

import numpy as np
import real_keys
from fitting import by_name, fit_order, save_weights
from harness import Bench, add_real_options, table

from hippo.history.recall import later, search
from hippo.history.store.indexes import turn_of
from hippo.text.blend import weigh
from hippo.text.words import one_line

ORDINARY_SHARE = 0.45  # of ordinary questions, which the fit lets have a `later`
FITTED_ON = 60  # passages of each search
RIDGE = 0.2  # for signals scaled to a spread of 1. It is high, as there are few questions


def cases_of(folder, key_folders):
    """A project's questions whose answer changed, and its ordinary ones."""
    project = real_keys.LaidOut(folder)
    changed, ordinary = (real_keys.find_keys(key_folders, f"{folder.name}-{k}.jsonl") for k in ("changed", "recall"))
    return (
        [case for key in changed for case in real_keys.changed_cases(project, key)],
        [case for key in ordinary for case in real_keys.recall_cases(project, key)],
    )


def says(turn, marks):
    return turn.role in ("user", "assistant") and any(mark in turn.text for mark in marks)


class Searched:
    """One question's search, kept so that `later` can be chosen again with other weights."""

    def __init__(self, history, case, *, words):
        self.case = case
        with patch.object(search, "find_later", return_value=[]) as asked:
            self.hits = history.recall(case["query"], words=words).hits
        self.given = asked.call_args and asked.call_args.args  # nothing for a weak search

    def later(self):
        return later.find_later(*self.given) if self.given else []

    def is_answered_by(self, turn):
        return turn.role in ("user", "assistant") and any(mark in turn.text for mark in self.case["answer"])

    def finds(self, hits):
        return any(self.is_answered_by(hit.turn) for hit in hits)

    def candidates(self, blend):
        """The turns that a blend scores, each with a passage's signals."""
        turns, signals = later.later_signals(self.hits[0], *self.given[1:]) if self.given else ({}, {})
        return [(turns[turn_of(key)], found) for key, found in signals.items() if later.blend_for(found) == blend]


def fit(blend, changed, ordinary):
    """The order is fitted on the answers that changed, and the line is drawn by the ordinary questions."""
    names = [name for name in later.WEIGHTS[blend] if name != "base"]
    lists = []
    with patch.object(later, "READ", FITTED_ON):
        for searched in changed:
            in_sight = [hit.turn for hit in searched.hits[:3]]
            seen = [(turn, found) for turn, found in searched.candidates(blend) if turn not in in_sight]
            if (right := np.array([searched.is_answered_by(turn) for turn, _ in seen])).any():
                lists.append((1, np.array([[found[name] for name in names] for _, found in seen], float), right))
    spread = np.mean([signals.var(axis=0) for _, signals, _ in lists], axis=0) + 1e-4
    weights = later.WEIGHTS[blend] = by_name(names, fit_order(lists, ridge=RIDGE * spread, all_high=0.5), 3)
    best = [max((weigh(found, weights) for _, found in each.candidates(blend)), default=-99) for each in ordinary]
    weights["base"] = round(-float(np.quantile(best, 1 - ORDINARY_SHARE)), 3)


def figures(changed, ordinary):
    def share(truths):
        return f"{sum(truths)}/{len(truths)}"

    return {
        "first three": share([each.finds(each.hits[:3]) for each in changed]),
        "first six": share([each.finds(each.hits[:6]) for each in changed]),
        "first three and later": share([each.finds(each.hits[:3] + each.later()) for each in changed]),
        "with any later": share([bool(each.later()) for each in changed]),
        "ordinary, with any later": share([bool(each.later()) for each in ordinary]),
    }


def read(ordinary, count):
    """Print some ordinary questions that get a `later`, spread over the key, to be judged by reading."""
    some = [each for each in ordinary if each.later()]
    for each in some[:: max(1, len(some) // count)][:count]:
        print(f"\n{each.case['query']}")
        for label, hit in [("first", each.hits[0]), *(("later", hit) for hit in each.later())]:
            print(f"  {label} {hit.turn.address}: {one_line(hit.text, 300)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_real_options(parser, "+")
    parser.add_argument("--read", type=int, metavar="N", help="also print N ordinary questions with their `later`")
    parser.add_argument("--write", action="store_true", help="fit on the first project, and replace the weights")
    args = parser.parse_args()
    rows = []
    with Bench(args.work) as bench:
        for folder in (project.resolve() for project in args.projects):
            history = bench.history(folder.name, folder / "claude" / "projects")
            keys, is_fitted = cases_of(folder, args.keys), args.write and not rows
            for blend in ("by words", "by meaning"):  # the first also serves passages that have no vector
                words = blend == "by words"
                changed, ordinary = ([Searched(history, case, words=words) for case in key] for key in keys)
                if is_fitted:
                    fit(blend, changed, ordinary)
                    save_weights(later.WEIGHTS_FILE, later.WEIGHTS)
                found = figures(changed, ordinary)
                rows.append([f"{folder.name}, {blend}", *found.values()])
            if args.read:
                read(ordinary, args.read)
    print(table(["The current answer is among (model-labelled)", *found], rows))


if __name__ == "__main__":
    main()
