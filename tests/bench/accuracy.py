"""Recall on LoCoMo and on the sets, notes for tasks, and rules for paths.

None of LoCoMo is in this repository: pass the folder of its public files.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

from harness import Bench, measure, measure_rules, measure_tasks, table

from hippo.context import rules

NOTE_SETS = ("payroll", "emberwake", "tether", "gridfeed", "plotwise", "greenhouse", "earshot", "eval", "tuning")


def recall(bench, locomo):
    chat = list(bench.locomo(locomo))
    print("Recall, by suite")
    suites = {"LoCoMo": chat, "eval": bench.queries("eval"), "tuning": bench.queries("tuning")}
    suites |= {f"harder, {half}": bench.queries("harder", half) for half in ("tuning half", "held-out half")}
    rows = []
    for name, questions in ((name, list(questions)) for name, questions in suites.items()):
        for words in (False, True):
            for suite, figures in measure(questions, words=words).items():
                rows.append([f"{name}, --words" if words else name, suite.split()[-1], *figures.values()])
    print(table(["Set", "Kind", *figures], rows), flush=True)


def notes(bench):
    print("Notes for a task")
    suites = {name: bench.tasks(name) for name in NOTE_SETS}
    suites |= {f"harder, {half}": bench.tasks("harder", half) for half in ("tuning half", "held-out half")}
    rows = [
        [f"{name}, --words" if words else name, *figures.values()]
        for name, cases in suites.items()
        for words in (False, True)
        for figures in measure_tasks(cases, words=words).values()
    ]
    print(table(["Set", "found", "precision", "quiet"], rows), flush=True)


def selection(bench, ablation):
    print("Rules for paths")
    library = bench.rules()
    figures = measure_rules(library)
    rows = [["all signals", *figures.values()], ["--words", *measure_rules(library, words=True).values()]]
    for signal in rules.FUSION if ablation else ():
        with patch.object(rules, "FUSION", [other for other in rules.FUSION if other != signal]):
            rows.append([f"without {signal}", *measure_rules(library).values()])
    print(table(["", *figures], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, nargs="?", help="without it, recall is not measured")
    parser.add_argument("--ablation", action="store_true", help="leave out each signal of rules in turn")
    args = parser.parse_args()
    with Bench() as bench:
        if args.locomo:
            recall(bench, args.locomo)
        selection(bench, args.ablation)
        notes(bench)


if __name__ == "__main__":
    main()
