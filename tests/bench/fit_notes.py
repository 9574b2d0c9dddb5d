"""Fit the weights that rank sections for a task, and write hippo/context/weights.json.

    python tests/bench/fit_notes.py PROJECT... [--keys DIR]... [--skip KEY]...

It sees fixtures/tuning, fixtures/greenhouse, fixtures/eval, the tuning half of fixtures/harder, and the context keys
of some real projects, laid out as for real.py. To report on a project that the fit has not seen, fit without it, and
then run real.py on it.
"""

import argparse
import random
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import real
import real_keys
from fit import save_weights
from harness import FIXTURES, Bench, Task

from hippo.agents.table import AGENTS, agent_named
from hippo.context import matching
from hippo.context.habits import Habits, project_habits
from hippo.context.learning import learn_habits
from hippo.context.prepare import prepare_notes
from hippo.context.question import read_question
from hippo.context.tasks import MAX_LISTED, needs_no_note, sections_to_show
from hippo.history import open_history
from hippo.home import Home
from hippo.notes.library import open_library
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import ready_vectors
from hippo.settings import Config

NEEDED, ACCEPTABLE = 2, 1
# How much the invented sets count in each blend, beside 1 for a real project.
SHARES = {"section": 3.0, "asked": 20.0, "unasked": 1.0, "beside the best": 100.0}
# For each grade of what is served: how far it is right, and how much the case counts.
VERDICTS = {NEEDED: (1, 1.5), ACCEPTABLE: (0.8, 0.8), 0: (0, 0.8)}
RIDGE = 0.002


class Case(NamedTuple):
    suite: str  # "short", or a real project
    kind: str  # "history", "alone", or "few" for a new user's handful of notes
    found: matching.Matches
    grades: dict  # by note's path, or by path#heading
    skipped: bool  # by the prompt hook, unread

    def grade(self, matches):
        names = (name for m in matches for name in (m.note.path, f"{m.note.path}#{m.section.heading}"))
        return max(self.grades.get(name, 0) for name in names)


def cases_of(suite, kind, library, notes, text, grades, habits):
    """One by meaning, and one by words."""
    question, index = read_question(text), SectionWords(library, notes)
    for vectors in (ready_vectors(library, notes, None), None):
        found = matching.match_sections(index, vectors, question, habits)
        yield Case(suite, kind, found, grades, needs_no_note(question, habits))


def tuning_tasks(bench):
    tasks = bench.tasks("tuning") + bench.tasks("eval") + bench.tasks("harder", "tuning half")
    tasks += bench.tasks("greenhouse")
    for name, more in tomllib.loads((FIXTURES / "tuning" / "more-tasks.toml").read_text()).items():
        library = next(task.library for task in tasks if task.suite == name)
        tasks += [Task(f"more {name}", library, text, set(answers)) for text, answers in more.items()]
    return tasks


def short_cases(bench):
    tasks, draw = tuning_tasks(bench), random.Random(1)
    # The sets avoid their notes' own words on purpose, and people do not.
    tasks += [Task("named", tasks[0].library, note.title, {note.path}) for note in tasks[0].library.notes]
    for _, library, text, answers in tasks:
        notes, grades = [note for note in library.notes if note is not library.entry], dict.fromkeys(answers, NEEDED)
        yield from cases_of("short", "alone", library, notes, text, grades, Habits(library))
        few = draw.sample([note for note in notes if note.path not in answers], draw.randint(1, 6))
        few += [note for note in notes if note.path in answers]
        yield from cases_of("short", "few", library, few, text, grades, Habits(library))


def real_cases(bench, project, skipped_keys):
    home = Home(project.work / project.home(), Config(), bench.models, print)
    library = bench.enter_context(open_library(home, project.workspace))
    prepare_notes(library)
    with open_history(home, fresh=False) as history:
        learn_habits(library, history)
    notes = [note for note in library.notes if note.servable]
    for key in project.keys(f"{project.name}-context.jsonl", f"{project.name}-*-context.jsonl"):
        if key.name in skipped_keys:
            continue
        cases = real_keys.context_cases(project.project, key, {note.path for note in notes}, {})
        for row, case in zip(real_keys.read_lines(key), cases, strict=True):
            grades = dict.fromkeys(case["acceptable"], ACCEPTABLE) | dict.fromkeys(case["expect"], NEEDED)
            text = agent_named(AGENTS[0]).typed(case["task"])
            yield from cases_of(project.name, "alone", library, notes, text, grades, Habits(library))
            if "session" in row:
                habits = project_habits(library, row["session"])
                yield from cases_of(project.name, "history", library, notes, text, grades, habits)


def shares_of(cases, blend):
    sizes = Counter(case.suite for case in cases)
    return np.array([(SHARES[blend] if case.suite == "short" else 1) / sizes[case.suite] for case in cases])


def signals_of(matches, names):
    return np.array([[match.signals.get(name, 0) for name in names] for match in matches], float)


def fit_order(cases, names):
    """Newton's method on the softmax loss of each case's needed sections, and less so of its acceptable ones."""
    data = []
    for least, part in ((NEEDED, 1), (ACCEPTABLE, 0.5)):
        rights = [(case, np.array([case.grade([match]) >= least for match in case.found.best])) for case in cases]
        rights = [(case, right) for case, right in rights if right.any()]
        for (case, right), share in zip(rights, shares_of([case for case, _ in rights], "section"), strict=True):
            data.append((part * share, signals_of(case.found.best, names), right))
    spread = np.concatenate([signals - signals.mean(axis=0) for _, signals, _ in data]).var(axis=0)
    ridge, weights = np.diag(10 * RIDGE * spread * sum(share for share, _, _ in data)), np.zeros(len(names))
    for _ in range(10):
        slope, curve = ridge @ weights, ridge.copy()
        for share, signals, right in data:
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            # Half wants every right answer high, and half is content with the best of them.
            target = (right / right.sum() + chances * right / (chances @ right)) / 2
            centred = signals - chances @ signals
            slope += share * signals.T @ (chances - target)
            curve += share * (centred.T * chances) @ centred
        weights -= 0.7 * np.linalg.solve(curve, slope)
    return weights


def fit_chance(examples, names, blend):
    """Logistic regression on whether a note's shown sections help. Each example is a case and that note's matches."""
    signals = signals_of([group[0] for _, group in examples], names)
    right, counts = np.array([VERDICTS[case.grade(sections_to_show(group))] for case, group in examples]).T
    shares = counts * shares_of([case for case, _ in examples], blend)
    shares /= shares.sum()
    ridge, weights = np.diag(RIDGE * signals.var(axis=0)), np.zeros(len(names))
    for _ in range(12):
        chances = 1 / (1 + np.exp(-signals @ weights))
        curve = (signals.T * (shares * chances * (1 - chances))) @ signals + ridge
        weights -= np.linalg.solve(curve, signals.T @ (shares * (chances - right)) + ridge @ weights)
    return weights


def fit_weights(cases, all_cases=()):
    """Fits, in place, whichever signals the blends name. `all_cases` are then put in the new order too."""

    def keep(blend, weights):
        blend.update({name: round(float(weight), 2) for name, weight in zip(blend, weights, strict=True)})

    for by_meaning in (True, False):
        ours = [case for case in cases if case.found.best and case.found.by_meaning == by_meaning]
        blend = ours[0].found.blend
        keep(blend("section"), fit_order([case for case in ours if case.kind != "few"], list(blend("section"))))
        for case in (*ours, *(case for case in all_cases if case.found.best)):
            matching.score_sections(case.found)
        asked, unasked = [case for case in ours if case.kind != "history"], [case for case in ours if not case.skipped]
        for name, seen in (("asked", asked), ("unasked", unasked)):
            keep(blend(name), fit_chance([(case, case.found.by_note()[0]) for case in seen], list(blend(name)), name))
        served = [case for case in asked if case.grade(case.found.by_note()[0])]
        further = [(case, group) for case in served for group in case.found.by_note()[1:MAX_LISTED]]
        keep(blend("beside the best"), fit_chance(further, list(blend("beside the best")), "beside the best"))


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PROJECT")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys besides our own")
    parser.add_argument("--skip", action="append", default=[], metavar="KEY", help="a key's file name, to report on")
    parser.add_argument("--work", type=Path, default=real.WORK, help="where homes are kept")
    return parser.parse_args()


def all_cases(bench, options):
    cases = list(short_cases(bench))
    for folder in options.projects:
        cases += real_cases(bench, real.Bench(folder, options), options.skip)
    return cases


def main():
    with Bench() as bench:
        cases = all_cases(bench, read_options())
        fit_weights(cases)
        save_weights(matching)


if __name__ == "__main__":
    main()
