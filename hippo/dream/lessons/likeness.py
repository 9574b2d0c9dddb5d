"""Telling that two lessons are one, though they came from different calls and in different words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from hippo.dream.lessons.lesson import Lesson
from hippo.models.local import Models
from hippo.notes.agreement import compare, disagree
from hippo.notes.note import Note, parse_note
from hippo.text.values import loosely
from hippo.text.words import keywords, word_overlap

NEAR_WORDS = 0.5  # shared keywords (Dice's coefficient) that suffice where both lessons quote the same turn


def twin_of(lesson: Lesson, others: Sequence[Lesson], models: Models) -> Lesson | None:
    """The one of the others that has its title, or much the same words and evidence, or the same meaning."""
    others = [other for other in others if not disagree(lesson.text, other.text) or _is_titled_alike(lesson, other)]
    for other in others:
        same_turn = not {cited.turn for cited in lesson.evidence}.isdisjoint(cited.turn for cited in other.evidence)
        if other.mark == lesson.mark or _is_titled_alike(lesson, other):
            return other
        if same_turn and _shared_words(lesson, other) >= NEAR_WORDS:
            return other
    by_note = {_as_note(other.text): other for other in others if _shared_words(lesson, other)}
    return next((by_note[it.note] for it in compare(lesson.text, by_note, models) if not it.contradicts), None)


def joined(earlier: Lesson, later: Lesson) -> Lesson:
    """In the later words, with the evidence of both."""
    evidence = {cited.turn: cited for cited in (*earlier.evidence, *later.evidence)}
    lesson = replace(later, evidence=list(evidence.values()), stated=earlier.stated or later.stated)
    if earlier.note and not later.note:  # each call sees other parts of the notes
        return replace(lesson, note=earlier.note, contradicts=earlier.contradicts, old=earlier.old)
    return lesson


def _is_titled_alike(one: Lesson, other: Lesson) -> bool:
    """The model is asked to keep a lesson's title. A title such as "Tests" may yet head two different ones."""
    return loosely(one.title) == loosely(other.title) and _shared_words(one, other) > 0


def _shared_words(one: Lesson, other: Lesson) -> float:
    return word_overlap(_terms(one.text), _terms(other.text))


@lru_cache(maxsize=4096)
def _terms(text: str) -> set[str]:
    return set(keywords(text))


@lru_cache(maxsize=4096)
def _as_note(text: str) -> Note:
    return parse_note("", text)
