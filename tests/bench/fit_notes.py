"""Fit the weights that rank sections for a task.

    python tests/bench/fit_notes.py PROJECT... [--keys DIR]... [--skip KEY]... [--left-out] [--write]

It sees the invented tuning tasks, and the context keys of some real projects, laid out as for real.py. With
--left-out it first fits without each project in turn, and puts that project's prompts through the hook.
Only with --write does it change hippo/context/weights.json.
"""

import argparse
import random
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import fitting
import numpy as np
import real
import real_keys
from harness import FIXTURES, Bench, Task

from hippo.agents.table import AGENTS, agent_named
from hippo.context.habits import past_prompts
from hippo.context.matching import Shortlist, match_sections
from hippo.context.prepare import learn_habits, prepare_notes
from hippo.context.question import read_question
from hippo.context.tasks import ASKED, MAX_LISTED, UNASKED, WEIGHTS, WEIGHTS_FILE, blend, in_order
from hippo.history import open_history
from hippo.notes.library import open_library
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import ready_vectors
from hippo.settings.config import Config
from hippo.settings.home import Home

NEEDED, ACCEPTABLE = 2, 1
# How much the invented sets count towards an order and towards a chance, beside 1 for a real project with 100 cases.
ORDER_SHARES = {ASKED: 80.0, UNASKED: 0.5}
CHANCE_SHARES = {ASKED: 80.0, UNASKED: 1.5}
# For each grade of what is served: how far it is right, and how much the case counts.
VERDICTS = {NEEDED: (1, 1.5), ACCEPTABLE: (0.8, 0.8), 0: (0, 0.8)}
RIDGE = 0.002
LEAST_SPREAD = 0.001  # or a signal that hardly ever varies could take any weight


class Case(NamedTuple):
    suite: str  # "short", or a real project
    kind: str  # "history", "alone", or "few" for a new user's handful of notes
    found: Shortlist
    grades: dict  # by note's path, or by path#heading
    skipped: bool  # by the prompt hook, unread

    def grade(self, matches):
        names = (name for m in matches for name in (m.note.path, f"{m.note.path}#{m.section.heading}"))
        return max(self.grades.get(name, 0) for name in names)


def cases_of(suite, kind, library, notes, text, grades, past=()):
    """One by meaning, and one by words, which no history changes."""
    question, index = read_question(text), SectionWords(library, notes)
    for vectors in [ready_vectors(library, notes, None)] + [None] * (kind != "history"):
        found = match_sections(index, vectors, question, past)
        yield Case(suite, kind, found, grades, question.is_chore)


def tuning_tasks(bench):
    sets = ("tuning", "eval", "greenhouse", "gridfeed", "plotwise", "earshot")
    tasks = [task for name in sets for task in bench.tasks(name)]
    tasks += bench.tasks("harder", "tuning half")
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
        yield from cases_of("short", "alone", library, notes, text, grades)
        few = draw.sample([note for note in notes if note.path not in answers], draw.randint(1, 6))
        few += [note for note in notes if note.path in answers]
        yield from cases_of("short", "few", library, few, text, grades)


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
        cases = real_keys.context_cases(project.project, key, {note.path for note in notes})
        for row, case in zip(real_keys.read_lines(key), cases, strict=True):
            grades = dict.fromkeys(case["acceptable"], ACCEPTABLE) | dict.fromkeys(case["expect"], NEEDED)
            text = agent_named(AGENTS[0]).typed(case["task"])
            yield from cases_of(project.name, "alone", library, notes, text, grades)
            if "session" in row:
                past = past_prompts(library, row["session"])
                yield from cases_of(project.name, "history", library, notes, text, grades, past)


def shares_of(cases, invented):
    """A project with more cases counts for more, but not in proportion."""
    sizes = Counter(case.suite for case in cases)
    totals = {suite: (size / 100) ** 0.3 for suite, size in sizes.items()} | {"short": invented}
    return np.array([totals[case.suite] / sizes[case.suite] for case in cases])


def signals_of(matches, names):
    return np.array([[match.signals.get(name, 0) for name in names] for match in matches], float)


def fit_order(cases, names, purpose):
    """Weights that put each case's needed sections first, and less so its acceptable ones."""
    data = []
    for least, part in ((NEEDED, 1), (ACCEPTABLE, 0.5)):
        rights = [(case, np.array([case.grade([match]) >= least for match in case.found.matches])) for case in cases]
        rights = [(case, right) for case, right in rights if right.any()]
        shares = shares_of([case for case, _ in rights], ORDER_SHARES[purpose])
        for (case, right), share in zip(rights, shares, strict=True):
            data.append((part * share, signals_of(case.found.matches, names), right))
    spread = np.concatenate([signals - signals.mean(axis=0) for _, signals, _ in data]).var(axis=0)
    return fitting.fit_order(data, ridge=10 * RIDGE * (spread + LEAST_SPREAD), all_high=0.5)


def fit_chance(examples, names, purpose):
    """Logistic regression on whether a note's shown sections help. Each example is a case and a `NoteMatch`."""
    signals = signals_of([note for _, note in examples], names)
    right, counts = np.array([VERDICTS[case.grade(note.shown)] for case, note in examples]).T
    shares = counts * shares_of([case for case, _ in examples], CHANCE_SHARES[purpose])
    return fitting.fit_chance(signals, right, shares, ridge=RIDGE)


def fit_purpose(cases, purpose):
    """Fits, in place, whichever signals its blends name."""

    def fit(step, method, examples):
        weights = blend(cases[0].found, purpose, step)
        fitted = method(examples, list(weights), purpose)
        weights.update(fitting.by_name(weights, fitted, 2))

    fit("order", fit_order, [case for case in cases if case.kind != "few"])
    ordered = [(case, in_order(case.found, purpose)) for case in cases]
    fit("best", fit_chance, [(case, notes[0]) for case, notes in ordered])
    further = [(case, note) for case, notes in ordered if case.grade(notes[0].matches) for note in notes[1:MAX_LISTED]]
    fit("further", fit_chance, further)


def fit_weights(cases):
    for by_meaning in (True, False):
        ours = [case for case in cases if case.found.matches and bool(case.found.meaning) == by_meaning]
        fit_purpose([case for case in ours if case.kind != "history"], ASKED)
        fit_purpose([case for case in ours if not case.skipped], UNASKED)


def report_on(folder, options):
    for history in ("others", "none"):
        project = real.Bench(folder, argparse.Namespace(**vars(options), history=history, for_eval=[]), WEIGHTS)
        for label, report, _ in project.context() if project.project.transcripts or history == "none" else ():
            print(f"{label}, history {history}: {real.figures('context', report)}", flush=True)


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PROJECT")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys besides our own")
    parser.add_argument("--skip", action="append", default=[], metavar="KEY", help="a key's file name, to report on")
    parser.add_argument("--work", type=Path, default=real.WORK, help="where homes are kept")
    parser.add_argument("--left-out", action="store_true", help="report on each project, fitted without it")
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    return parser.parse_args()


def all_cases(bench, options):
    cases = list(short_cases(bench))
    for folder in options.projects:
        cases += real_cases(bench, real.Bench(folder, options), options.skip)
    return cases


def main():
    options = read_options()
    with Bench() as bench:
        cases = all_cases(bench, options)
        for folder in options.projects if options.left_out else ():
            fit_weights([case for case in cases if case.suite != folder.name])
            report_on(folder, options)
        fit_weights(cases)
    if options.write:
        fitting.save_weights(WEIGHTS_FILE, WEIGHTS)


if __name__ == "__main__":
    main()
