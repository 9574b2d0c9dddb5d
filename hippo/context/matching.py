"""The sections that match a question best, each with the signals that it is ranked by."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from heapq import nlargest

from hippo.context.habits import Habits
from hippo.context.question import Question
from hippo.context.word_matches import Match, TaskWords, mended
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import NoteVectors

SHORTLIST = 40  # sections that are looked at closely
_SHORTLISTED_A_NOTE = 12
_MEANING_OVER_WORDS = 5  # in choosing the shortlist


@dataclass
class Matches:
    question: Question  # with its slips mended
    words: TaskWords
    shortlist: list[Match]
    others: list[Note]  # the notes with no section on it that match at all, best first
    by_meaning: bool
    adds: Callable[[Match, Match], float]  # how much of the task one match's note answers that another's does not
    among: Collection[int] | None = None  # the only sections to offer, once they are measured against all


def match_sections(index: SectionWords, vectors: NoteVectors | None, question: Question, habits: Habits) -> Matches:
    question = mended(question, index, vectors.encoder.knows if vectors else lambda word: len(word) < 7)
    words = TaskWords(index, question, habits)
    rough, meaning = words.evidence, None
    if vectors:
        from hippo.context.meaning_matches import TaskMeaning

        meaning = TaskMeaning(vectors, index, question.text, words, habits)
        closeness = (_MEANING_OVER_WORDS * meaning.closeness).tolist()
        rough = {number: closeness[number] + rough.get(number, 0) for number in index.lengths}
    numbers, others = _shortlist(index, rough)
    shortlist = [words.match(number, by_chunk=not meaning) for number in numbers]
    if not meaning:
        return Matches(question, words, shortlist, others, False, lambda match, other: 0)
    meaning.add_signals(shortlist)
    return Matches(question, words, shortlist, others, True, meaning.adds_to)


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
