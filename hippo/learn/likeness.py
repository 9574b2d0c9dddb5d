"""Telling that two lessons are one, though they came from different calls and in different words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from hippo.learn.lesson import Lesson
from hippo.models.local import Models
from hippo.notes.agreement import compare, disagree
from hippo.notes.note import Note, parse_note
from hippo.text.words import keywords


def twin_of(lesson: Lesson, others: Sequence[Lesson], models: Models) -> Lesson | None:
    """The one of the others that has its title or its meaning. A title such as "Tests" alone is not enough."""
    terms = _terms(lesson.text)
    related = [it for it in others if it.mark == lesson.mark or terms & _terms(it.text)]
    for other in related:
        if other.mark == lesson.mark or (other.has_title(lesson.title) and not disagree(lesson.text, other.text)):
            return other
    by_note = {_as_note(other.text): other for other in related}
    return next((by_note[it.note] for it in compare(lesson.text, by_note, models) if not it.contradicts), None)


def joined(earlier: Lesson, later: Lesson) -> Lesson:
    """In the later words, with the evidence of both."""
    evidence = {cited.turn: cited for cited in (*earlier.evidence, *later.evidence)}
    lesson = replace(later, evidence=list(evidence.values()), stated=earlier.stated or later.stated)
    if earlier.note and not later.note:  # each call sees other parts of the notes
        return replace(lesson, note=earlier.note, contradicts=earlier.contradicts, old=earlier.old)
    return lesson


@lru_cache(maxsize=4096)
def _terms(text: str) -> set[str]:
    return set(keywords(text))


@lru_cache(maxsize=4096)
def _as_note(text: str) -> Note:
    return parse_note("", text)
