"""The sections that match a question best, scored, with the signals that say whether to serve any of them."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path

from hippo.context.habits import Habits
from hippo.context.question import Question
from hippo.context.word_matches import Match, TaskWords, mended
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import NoteVectors
from hippo.search.blend import Weights, load_weights, weigh

# "section" orders the sections. "asked" and "unasked" are the log-odds that the best one helps, for `hippo context`
# and for a hook. "beside the best" is the same for a further note. Each has a twin "by words".
WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit_notes.py
WEIGHTS = load_weights(WEIGHTS_FILE)
SHORTLIST = 40  # sections that are looked at closely
_SHORTLISTED_A_NOTE = 12
_MEANING_OVER_WORDS = 5  # in choosing the shortlist
_FIELD = 20  # the best sections, whose mean score the leader is measured against
# The signals of an unrelated section, which stands in for those that a small library lacks.
_UNRELATED = {"meaning": 0.1, "note meaning": 0.1, "tokens": 0.25, "note tokens": 0.25}
_UNRELATED |= {"strongest tokens": 0.3, "weakest tokens": 0.2}


@dataclass
class Matches:
    question: Question  # with its slips mended
    words: TaskWords
    best: list[Match]  # the shortlist, best first
    others: list[Note]  # the notes with no section on it that match at all, best first
    by_meaning: bool

    def blend(self, name: str) -> Weights:
        return WEIGHTS[name if self.by_meaning else f"{name} by words"]

    def by_note(self) -> list[list[Match]]:
        groups: dict[Note, list[Match]] = {}
        for match in self.best:
            groups.setdefault(match.note, []).append(match)
        return list(groups.values())


def match_sections(
    index: SectionWords,
    vectors: NoteVectors | None,
    question: Question,
    habits: Habits,
    among: Collection[int] | None = None,
) -> Matches:
    """With `among`, only those sections are kept, once they have been measured against all the others."""
    question = mended(question, index, vectors.encoder.knows if vectors else lambda word: len(word) < 7)
    words = TaskWords(index, question, habits)
    rough, meaning = words.evidence, None
    if vectors:
        from hippo.context.meaning_matches import TaskMeaning

        meaning = TaskMeaning(vectors, index, question.text, words, habits)
        closeness = (_MEANING_OVER_WORDS * meaning.closeness).tolist()
        rough = {number: closeness[number] + rough.get(number, 0) for number in index.lengths}
    numbers, others = _shortlist(index, rough)
    best = [words.match(number, by_chunk=not meaning) for number in numbers]
    found = Matches(question, words, best, others, meaning is not None)
    if not found.best:
        return found
    if meaning:
        meaning.add_signals(found.best)
    score_sections(found)
    if among is not None:
        found.best = [match for match in found.best if match.number in among]
    if meaning:
        for match in found.best:
            match.signals["adds"] = meaning.adds_to(match, found.best[0])
    return found


def score_sections(found: Matches) -> None:
    """Order the shortlist, and measure each section against the best and against the field."""
    weights = found.blend("section")
    for match in found.best:
        match.score = round(weigh(match.signals, weights), 4)
    found.best.sort(key=lambda match: (-match.score, -match.note.score, match.note.path, match.number))
    scores = [match.score for match in found.best[:_FIELD]]
    unrelated = weigh(_UNRELATED, weights)
    field = (sum(scores) + unrelated * (_FIELD - len(scores))) / _FIELD
    for match in found.best:
        match.signals.update(lead=match.score - field, behind=scores[0] - match.score)


def _shortlist(index: SectionWords, rough: Mapping[int, float]) -> tuple[list[int], list[Note]]:
    """No note takes all of it. Also the other notes that have a score."""
    numbers: list[int] = []
    taken: Counter[int] = Counter()
    others: dict[int, None] = {}
    for number in nlargest(_SHORTLISTED_A_NOTE * SHORTLIST, rough, key=rough.__getitem__):
        at = index.note_at(number)
        if len(numbers) < SHORTLIST and taken[at] < _SHORTLISTED_A_NOTE:
            numbers.append(number)
            taken[at] += 1
        elif not taken[at]:
            others[at] = None
    return numbers, [index.notes[at] for at in others]
