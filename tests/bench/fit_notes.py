"""Fit the weights that rank notes for a task, and write hippo/context/weights.json.

It sees fixtures/tuning, fixtures/eval and the tuning half of fixtures/harder.
"""

import random
from dataclasses import replace

from fit import fit, save_weights
from harness import Bench, Task, measure_tasks

from hippo.context import tasks

NO_NOTE = {}  # an option with no signals: it scores 0, which makes the scores log-odds against listing nothing


def matches(task, **how):
    notes = [note for note in task.library.notes if note is not task.library.entry]
    return [
        (match, match.note.path in task.answers) for match in tasks.match_task(task.library, notes, task.text, **how)[1]
    ]


def among_few(task, draw):
    """The same task in a new user's handful of notes, so that the floor holds for libraries of any size."""
    others = [note for note in task.library.notes if note.path not in task.answers and note is not task.library.entry]
    wanted = [note for note in task.library.notes if note.path in task.answers] * (draw.random() < 0.7)
    return task._replace(library=replace(task.library, notes=wanted + draw.sample(others, draw.randint(1, 6))))


def refit(weights, choices, ridge):
    cases = [
        (
            "all",
            [*(match.signals for match, _ in found), NO_NOTE],
            [*(right for _, right in found), not any(r for _, r in found)],
        )
        for found in choices
    ]
    weights |= fit(cases, list(weights), {"all": len(cases)}, ridge)


def fit_weights(cases):
    """Fits, in place, whichever signals the three tables name."""
    draw = random.Random(1)
    both = cases + [among_few(case, draw) for case in cases]
    # The sets avoid their notes' own words on purpose, and people do not.
    library = next(case.library for case in cases if case.suite == "tuning")
    named = [Task("named", library, note.title, {note.path}) for note in library.notes]
    refit(tasks.WEIGHTS["by words"], [matches(case, words=True) for case in both + named * 3], 0.004)
    refit(tasks.WEIGHTS["by meaning"], [matches(case) for case in both], 0.004)
    listed = [found for found in map(matches, cases) if found[0][0].score >= tasks.FLOOR]
    refit(tasks.WEIGHTS["beside the best"], [[pair] for found in listed for pair in found[1 : tasks.MAX_LISTED]], 0.015)


def tuning_tasks(bench):
    return bench.tasks("tuning") + bench.tasks("eval") + bench.tasks("harder", "tuning half")


def main():
    with Bench() as bench:
        fit_weights(cases := tuning_tasks(bench))
        save_weights(tasks)
        for words in (False, True):
            for suite, figures in measure_tasks(cases, words=words).items():
                print(
                    suite,
                    "by words" if words else "by meaning",
                    {name: round(value, 3) for name, value in figures.items()},
                )


if __name__ == "__main__":
    main()
