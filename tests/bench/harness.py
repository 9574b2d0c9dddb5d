"""What the ranking benchmarks share: scratch homes, and suites of questions with their answers."""

import random
import tomllib
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import locomo_data
import real_keys

from hippo.cli.environment import downloads
from hippo.context.audience import Audience
from hippo.context.block import Request, build_context, search_notes
from hippo.history import Filters, History, open_history
from hippo.models.local import Models
from hippo.notes.frontmatter import load_yaml
from hippo.notes.library import Library, open_library
from hippo.settings.config import Config, Workspace, load_workspace
from hippo.settings.home import Home
from hippo.text.words import keywords

FIXTURES = Path(__file__).parents[2] / "fixtures"
# Cases at even positions of the harder set may be tuned on. Those at odd positions are only reported.
HALVES = {"all": slice(None), "tuning half": slice(0, None, 2), "held-out half": slice(1, None, 2)}
FIGURES = ("hit@1", "hit@5", "hit@20", "recall@10", "session hit@1", "weak, no answer", "weak, with one")


class Question(NamedTuple):
    suite: str
    history: History
    text: str
    answers: set  # empty for a question that the history does not answer
    kind: str = "invented"

    @property
    def archive(self):
        return self.history.home.path.name


def add_real_options(parser, how_many):
    parser.add_argument("projects", nargs=how_many, type=Path, metavar="PROJECT", help="laid out as for real.py")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys besides our own")
    parser.add_argument("--work", type=Path, help="keep the homes here, to spare the next run their ingest")


class Bench(ExitStack):
    def __init__(self, folder=None):
        super().__init__()
        self.folder = folder or Path(self.enter_context(TemporaryDirectory()))
        self.models = Models(downloads(), print, encoding_name="", strict=True)
        # An ablation asks the same questions many times over, and the encoder's answers do not change.
        self.models.encoder.encode = cache(self.models.encoder.encode)
        self.history = cache(self._history)

    def home(self, name, *roots):
        return Home(self.folder / "homes" / name, Config(tuple(map(str, roots))), self.models, print)

    def _history(self, name, transcripts):
        history = self.enter_context(open_history(self.home(name, transcripts), fresh=False))
        history.ingest()
        history.encode()
        return history

    def locomo(self, folder):
        for name, data in locomo_data.conversations(folder):
            addresses = locomo_data.write_transcripts(data, self.folder / name)
            history = self.history(name, self.folder / name)
            for text, answers in locomo_data.questions(data, addresses):
                yield Question("LoCoMo", history, text, answers, "chat")

    def real(self, folder, key_folders):
        """A real project's questions, with an answer and without. A right turn is one that says a key's words."""
        project = real_keys.LaidOut(folder)
        name = project.folder.name
        history = self.history(name, project.folder / "claude" / "projects")
        said = [turn for role in ("user", "assistant") for turn in history.select(Filters(role=role))]
        for file in (f"{name}-recall.jsonl", f"{name}-unanswerable.jsonl"):
            keys = [keys / file for keys in (*key_folders, real_keys.KEYS) if (keys / file).exists()]
            for case in real_keys.recall_cases(project, keys[0]) if keys else ():
                answers = {(t.session, t.ordinal) for t in said if any(mark in t.text for mark in case["answer"])}
                if case["answer"] and not answers:
                    raise SystemExit(f"{keys[0]}: no archived turn holds the answer to {case['query']!r}")
                yield Question(name, history, case["query"], answers, "real")

    def queries(self, name, half="all"):
        history = self.history(name, FIXTURES / name / "transcripts")
        for case in key_of(name)["recall"][HALVES[half]]:
            kind = "paraphrases" if case["kind"] == "paraphrase" else "quotes"
            answers = {(turn["session"], turn["ordinal"]) for turn in case["expected"]}
            yield Question(f"{name} {kind}", history, case["query"], answers)

    def more_queries(self, name):
        """Short questions about a set, and questions that it does not answer."""
        history = self.history(name, FIXTURES / name / "transcripts")
        key = tomllib.loads((real_keys.KEYS / "invented.toml").read_text())[name]
        for text, address in key.get("answered", {}).items():
            session, ordinal = address.split(":")
            yield Question(f"{name} short", history, text, {(session, int(ordinal))})
        yield from (Question(f"{name} short", history, text, set()) for text in key["unanswerable"])

    def keyword_queries(self, name, count=70):
        """A few words of one turn in any order, which is how people mostly search."""
        found, draw = self.history(name, FIXTURES / name / "transcripts"), random.Random(1)
        turns = [
            ((turn.session, turn.ordinal), keywords(turn.text))
            for turn in found.turns(range(1, found.last_id + 1)).values()
        ]
        while count:
            words = draw.choice(turns)[1]
            terms = [term for term in words if len(term) > 3 and term.isalpha()]
            chosen = draw.sample(terms, draw.choice((2, 3, 3, 4, 5))) if len(terms) > 5 else []
            answers = {address for address, held in turns if all(term in held for term in chosen)}
            if len(answers) <= 2:
                count -= 1
                yield Question("keywords", found, " ".join(words[term] for term in chosen), answers, "keywords")

    def tasks(self, name, half="all"):
        key, root = key_of(name), FIXTURES / name
        library = self._library(Workspace(root, root, entry_note=key["entry_note"]))
        return [Task(name, library, case["task"], set(case["expected"])) for case in key["context"][HALVES[half]]]

    def rules(self):
        return self._library(load_workspace(FIXTURES / "selection", print))

    def _library(self, workspace):
        return self.enter_context(open_library(self.home("notes"), workspace, cached=False))


def key_of(name):
    return tomllib.loads((FIXTURES / name / "set.toml").read_text())


def measure(questions, **how):
    """Each suite's figures, through the function behind `hippo recall`."""
    values = defaultdict(lambda: {name: [] for name in FIGURES})
    for question in questions:
        recalled, found = question.history.recall(question.text, **how), values[question.suite]
        if not question.answers:
            found["weak, no answer"].append(recalled.weak)
            continue
        hits = [(hit.turn.session, hit.turn.ordinal) for hit in recalled.hits]
        right = [hit in question.answers for hit in hits]
        for depth in (1, 5, 20):
            found[f"hit@{depth}"].append(any(right[:depth]))
        found["recall@10"].append(sum(right[:10]) / len(question.answers))
        found["session hit@1"].append(any(hit[0] == session for hit in hits[:1] for session, _ in question.answers))
        found["weak, with one"].append(recalled.weak)
    return {
        suite: {"questions": len(found["hit@1"])}
        | {name: mean(map(float, each)) if each else "" for name, each in found.items()}
        for suite, found in values.items()
    }


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


class Task(NamedTuple):
    suite: str
    library: Library
    text: str
    answers: set


def measure_tasks(tasks, **how):
    """Each suite's figures, through the function behind `hippo context`."""
    sums = defaultdict(Counter)
    for task in tasks:
        listed = {ranked.note.path for ranked in build_context(task.library, Request(task.text, **how)).served}
        counts = {"right": len(listed & task.answers), "wanted": len(task.answers), "listed": len(listed)}
        sums[task.suite].update(counts, idle=not task.answers, quiet=not (task.answers or listed))
    return {
        suite: {
            "found": n["right"] / n["wanted"],
            "precision": n["right"] / max(n["listed"], 1),
            "quiet": n["quiet"] / n["idle"],
        }
        for suite, n in sums.items()
    }


def measure_rules(library, **how):
    """Session and search MRR on fixtures/selection, and the share of expected rules that were served."""
    ranks, served = defaultdict(list), []
    for case in load_yaml((FIXTURES / "selection" / "eval" / "selection.yaml").read_text())["cases"]:
        audience = Audience(case.get("repo", ""))
        if "paths" in case:
            ranking = build_context(library, Request(None, case["paths"], audience, **how)).ranking
            served += [ranked.fate == "served" for ranked in ranking if ranked.note.id in case["expect"]]
        else:
            ranking = search_notes(library, case["task"], audience, **how)
        rank = next(at for at, ranked in enumerate(ranking, 1) if ranked.note.id in case["expect"])
        ranks["session MRR" if "paths" in case else "search MRR"].append(1 / rank)
    return {name: mean(values) for name, values in ranks.items()} | {"served": mean(map(float, served))}
