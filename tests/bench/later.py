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

from hippo.history.recall import later
from hippo.history.store.indexes import turn_of
from hippo.text.words import one_line

ORDINARY_SHARE = 0.4  # of ordinary questions, which the fit lets have a `later`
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


def watch(history, case, blend):
    """The signals of a search's later candidates, and whether each gives the key's answer."""
    seen, later_signals = [], later.later_signals

    def watched(*arguments):
        turns, signals = later_signals(*arguments)
        seen.extend((found, says(turns[turn_of(key)], case["answer"])) for key, found in signals.items())
        return turns, signals

    with patch.object(later, "later_signals", watched):
        history.recall(case["query"], words=blend == "by words")
    return [(found, right) for found, right in seen if later.blend_for(found) == blend]


def fit(history, changed, ordinary):
    """The order is fitted on the answers that changed, and the line is drawn by the ordinary questions."""
    for blend in later.WEIGHTS:
        names = [name for name in later.WEIGHTS[blend] if name != "base"]

        def rows(seen, names=names):
            return np.array([[found.get(name, 0) for name in names] for found, _ in seen], float)

        searches = [watch(history, case, blend) for case in changed]
        lists = [(1, rows(seen), right) for seen in searches if (right := np.array([r for _, r in seen])).any()]
        spread = np.mean([signals.var(axis=0) for _, signals, _ in lists], axis=0) + 1e-4
        weights = fit_order(lists, ridge=RIDGE * spread, all_high=0.5)
        searches = [watch(history, case, blend) for case in ordinary]
        best = [(rows(seen) @ weights).max() if seen else -99 for seen in searches]
        later.WEIGHTS[blend] = by_name(["base", *names], [-np.quantile(best, 1 - ORDINARY_SHARE), *weights], 3)


def figures(history, changed, ordinary, *, words):
    def found(case, hits):
        return any(says(hit.turn, case["answer"]) for hit in hits)

    def share(truths):
        return f"{sum(truths)}/{len(truths)}"

    results = [(case, history.recall(case["query"], words=words)) for case in changed]
    return {
        "first three": share([found(case, got.hits[:3]) for case, got in results]),
        "first six": share([found(case, got.hits[:6]) for case, got in results]),
        "first three and later": share([found(case, [*got.hits[:3], *got.later]) for case, got in results]),
        "with any later": share([bool(got.later) for _, got in results]),
        "ordinary, with any later": share([bool(history.recall(c["query"], words=words).later) for c in ordinary]),
    }


def read(history, ordinary, count):
    """Print some ordinary questions that get a `later`, spread over the key, to be judged by reading."""
    results = [got for case in ordinary if (got := history.recall(case["query"])).later]
    for got in results[:: max(1, len(results) // count)][:count]:
        print(f"\n{got.query}")
        for label, hit in [("first", got.hits[0]), *(("later", hit) for hit in got.later)]:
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
            changed, ordinary = cases_of(folder, args.keys)
            if args.write and not rows:
                fit(history, changed, ordinary)
                save_weights(later.WEIGHTS_FILE, later.WEIGHTS)
            for words in (False, True):
                found = figures(history, changed, ordinary, words=words)
                rows.append([f"{folder.name}, --words" if words else folder.name, *found.values()])
            if args.read:
                read(history, ordinary, args.read)
    print(table(["The current answer is among (model-labelled)", *found], rows))


if __name__ == "__main__":
    main()
