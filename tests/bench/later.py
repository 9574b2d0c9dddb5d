"""Answers that changed: how often `recall` shows the current one, and how often an ordinary question gets `later`.

    python tests/bench/later.py PROJECT... [--keys DIR]... [--work DIR] [--read N] [--write]

Projects are those of real.py, with the keys NAME-changed.jsonl and NAME-recall.jsonl. Each project's figures are from
a fit that left it out. With --write, a fit on all of them replaces hippo/history/recall/later.json.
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

# The share of ordinary questions that the fit lets have a `later`. By words, a larger one gains next to nothing.
ORDINARY_SHARE = {"by words": 0.45, "by meaning": 0.6}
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


def fit(blend, projects):
    """The order is fitted on the answers that changed, and the line is drawn by the ordinary questions."""
    changed, ordinary = (sum(searches, []) for searches in zip(*projects, strict=True))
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
    weights["base"] = round(-float(np.quantile(best, 1 - ORDINARY_SHARE[blend])), 3)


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
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    args = parser.parse_args()
    if len(args.projects) < 2:
        parser.error("name two projects or more, as each is left out of its fit")
    rows = []
    with Bench(args.work) as bench:
        for blend in ("by words", "by meaning"):  # the first also serves passages that have no vector
            projects = {}
            for folder in (project.resolve() for project in args.projects):
                history = bench.history(folder.name, folder / "claude" / "projects")
                projects[folder.name] = [
                    [Searched(history, case, words=blend == "by words") for case in key]
                    for key in cases_of(folder, args.keys)
                ]
            for name, (changed, ordinary) in projects.items():
                fit(blend, [searches for other, searches in projects.items() if other != name])
                found = figures(changed, ordinary)
                rows.append([f"{name}, {blend}", *found.values()])
                if args.read and blend == "by meaning":
                    read(ordinary, args.read)
            fit(blend, projects.values())
    if args.write:
        save_weights(later.WEIGHTS_FILE, later.WEIGHTS)
    print(table(["The current answer is among (model-labelled)", *found], rows))


if __name__ == "__main__":
    main()
