"""Finding the page whose title is the subject of a plain question, as "Release process" is of "how do I cut a release".

Such a question has too few words for the fitted signals to be sure, though no reader would doubt the page.
"""

import os
import re
from typing import NamedTuple

from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.text.words import keywords, spell_out

_MAX_CHARS = 100
_MAX_TERMS = 3  # of a subject
# Words that say what kind of page or answer is meant, and nothing of its subject.
_FILLER = frozenset(
    keywords(
        """adr checklist conventions describe docs documentation done explain flow get go guide guidelines handbook
        handling happen here howto instructions intro introduction look like make new next off one out overview playbook
        policy procedure process project repo rules runbook show steps strategy tell up usual way work workflow"""
    )
)
# The place of a question's verb, which a title need not share: "how do I cut", "how are releases cut", "cut a".
_VERB = re.compile(
    r"^(?:how|where|when|what|who)\b.*?\b(?:i|we|you|to) (?!(?:need|have|want) to)(\w+) "
    r"|^(?:how|where|when) (?:is|are|do|does) .+ (\w+)\W*$"
    r"|^(?:(?:please|let.?s|can you|help me|i (?:need|want) to) )*(\w+)(?: up| out| off)? an? "
)
_GREETING = re.compile(r"^(?:(?:hi|hey|hello|ok|okay|so|and|also|btw|thanks|quick question|remind me)\W+)+")
_OPENER = re.compile(r"(?:how|what(?! if)|where|when|who|which)\b")
_TWO_WORDS = re.compile(r"\b(log|sign|set|back|roll)(?:\w?ing)? (in|up|back|out)\b")  # that are also written as one
_SUBJECTS = re.compile(r"[:,&(]| and | [-–—] ")  # a title may have several
_PREPOSITION = re.compile(r" (?:to|for|of|in|on|with) ")


class _Subject(NamedTuple):
    terms: list[str]
    verb: list[str]  # none or one
    is_question: bool


def titled_notes(index: SectionWords, question: str) -> set[Note]:
    """The notes that a short question asks for by their title or their file's name."""
    if len(question) > _MAX_CHARS or not any(map(str.isalpha, question)):
        return set()
    question = " ".join(question.lower().split())
    letters = _letters(question)
    # A name that is given whole needs no subject: "How it works" has none.
    named = {note for note in index.notes if letters in map(_letters, _names(note))}
    if named or re.search(r"\bwhy\b", question):
        return named
    subject = _subject_of(question)
    if len(subject.terms) > _MAX_TERMS or all(map(str.isdigit, subject.terms)):
        return set()
    fits: dict[int, set[Note]] = {}
    starts = [term[:3] for term in (*subject.terms, *subject.verb)]
    for at, note in enumerate(index.notes):
        names = _names(note)
        if any(start in name.lower() for name in names for start in starts):  # most notes end here, unstemmed
            sections = range(index.firsts[at], index.firsts[at + 1])
            held = {term for term in subject.terms if any(number in index.holders(term) for number in sections)}
            parts = [*_SUBJECTS.split(note.title.lower()), spell_out(names[1])]
            fits.setdefault(max(_fit(part, subject, held) for part in parts), set()).add(note)
    # "How do I run the tests" asks for neither of "Load tests" and "Snapshot tests".
    return fits.get(2) or (fits[1] if len(fits.get(1, ())) == 1 else set())


def _names(note: Note) -> list[str]:
    return [note.title, os.path.splitext(os.path.basename(note.path))[0]]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _subject_of(question: str) -> _Subject:
    question = _TWO_WORDS.sub(r"\1\2", _GREETING.sub("", question))
    found = _VERB.search(question)
    verb = _terms(found[found.lastindex or 0])[:1] if found else []
    terms = [term for term in _terms(question) if term not in verb]
    return _Subject(terms or verb, verb if terms else [], _OPENER.match(question) is not None)


def _fit(title: str, subject: _Subject, held: set[str]) -> int:
    """2 if the question has all of a title, 1 if it lacks only a word that qualifies it, else 0.

    Besides its verb, a question may have one more word if the page holds it: "how do I release a lock" is about locks.
    """
    terms = _terms(title)
    asked = {*subject.terms, *subject.verb}
    if terms and asked.issuperset(terms):
        more = set(subject.terms).difference(terms)
        return 2 if not more or (subject.is_question and len(more) == 1 and more <= held) else 0
    # "Database migrations" are migrations and "Releasing Kiln" is releasing, but "Time zones" are not the time.
    heads = _terms(_PREPOSITION.split(title)[0])[-1:] + (terms[:1] if re.match(r"\W*\w+ing\b", title) else [])
    return int(len(set(terms) - asked) == 1 and set(terms) >= set(subject.terms) and not asked.isdisjoint(heads))


def _terms(text: str) -> list[str]:
    terms = keywords(_TWO_WORDS.sub(r"\1\2", text))
    # A leading zero marks the number of a record, where other numbers are versions.
    return [term for term in terms if term not in _FILLER and not (term.isdigit() and term.startswith("0"))]
