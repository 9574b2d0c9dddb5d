"""Shortlisting the sections that match a task, with ranking signals from their words. `meaning.py` adds the others."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from typing import TYPE_CHECKING

from hippo.context.question import TaskText, novelty
from hippo.context.titles import titled_notes
from hippo.notes.chunks import CHUNK_CHARS, headings, is_aside
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import NoteVectors
from hippo.text.markdown import Section
from hippo.text.names import compound_names
from hippo.text.spans import spans
from hippo.text.spelling import mend
from hippo.text.words import STOP_WORDS, keywords, stems, tokens

if TYPE_CHECKING:
    from hippo.context.meaning import TaskMeaning

SHORTLIST = 40  # sections that are looked at closely
_SHORTLISTED_A_NOTE = 12
_MEANING_OVER_WORDS = 5  # in choosing the shortlist
_MAX_TYPOS = 4
_IN_ONE_CHUNK = 0.8  # scales the word score of a long section's best chunk, to compare with whole sections
_USUAL_SECTIONS = 100  # in a library; the more there are, the better one matches by chance
_MOST_SECTIONS = 1000  # beyond this, a library's size counts no further
_USUAL_PROMPT_CHARS = 150
_TERSE_PROMPT_CHARS = 60  # a much shorter prompt mostly answers the agent, and matches only by chance
_USUAL_NOTE_CHARS = 550
_LONG_NOTE_CHARS = 3000  # a longer note matches more by chance, but a handbook must not be ruled out for its size
_READ_CHARS = 4000  # of a section, for its phrases
# The headings of the part to act on, in a decision record or the write-up of a lesson.
_VERDICT = re.compile(r"\b(?:decisions?|outcome|solution|guidance|resolution|rules?|learned|lessons?|fix)\b", re.I)


@dataclass
class SectionMatch:
    """A shortlisted section, with the signals that it is ranked by."""

    number: int  # of the section, in `SectionWords`
    note: Note
    section: Section
    signals: dict[str, float]
    start: int  # of the chunk that matched best, in the section's text
    only_pasted: bool  # it shares words with the prompt, but none that the person typed


@dataclass
class Shortlist:
    question: TaskText  # with its typos corrected
    words: "TaskWords"
    meaning: "TaskMeaning | None"  # None where words alone rank
    matches: list[SectionMatch]
    others: list[Note]  # the notes that match at all but have no section among `matches`, best first
    titled: set[Note]  # those whose title is the question's subject


def match_sections(
    index: SectionWords, vectors: NoteVectors | None, question: TaskText, past_prompts: Sequence[bytes] = ()
) -> Shortlist:
    """The sections that match a question best. Without vectors, by words alone."""
    question = _without_typos(question, index, vectors.encoder.knows if vectors else lambda word: len(word) < 7)
    words = TaskWords(index, question)
    rough = words.scores
    meaning = None
    if vectors:
        from hippo.context.meaning import TaskMeaning

        meaning = TaskMeaning(vectors, index, question.text, words.weights, past_prompts)
        closeness = (_MEANING_OVER_WORDS * meaning.closeness).tolist()
        rough = {number: closeness[number] + rough.get(number, 0) for number in index.lengths}
    numbers, others = _best_sections(index, rough)
    titled = titled_notes(index, question.text)
    for at in sorted(set(map(index.notes.index, titled)).difference(map(index.note_at, numbers))):  # crowded out
        numbers += nlargest(1, filter(rough.__contains__, range(*index.firsts[at : at + 2])), key=rough.__getitem__)
    matches = [words.match(number, words_alone=not meaning) for number in numbers]
    if meaning:
        meaning.add_signals(matches)
    return Shortlist(question, words, meaning, matches, others, titled)


def _without_typos(question: TaskText, index: SectionWords, is_real: Callable[[str], bool]) -> TaskText:
    """The question, with the typed words that no note or dictionary holds corrected to words of the notes."""
    typed = question.typed
    odd = [word for term, word in keywords(question.text).items() if term in typed and not index.holders(term)]
    odd = [word for word in odd if len(word) > 4 and word.isalpha() and not is_real(word)]
    text = mend(question.text, odd[:_MAX_TYPOS], index.alike)
    left_out = keywords(question.text).keys() - question.terms.keys()
    terms = {term: question.terms.get(term, 1.0) for term in keywords(text) if term not in left_out}
    return question._replace(text=text, terms=terms)


def _best_sections(index: SectionWords, scores: Mapping[int, float]) -> tuple[list[int], list[Note]]:
    """The numbers of the best sections, with only so many from one note; and the other notes that have a score."""
    numbers: list[int] = []
    taken: Counter[int] = Counter()
    others: dict[int, None] = {}
    for number in nlargest(_SHORTLISTED_A_NOTE * SHORTLIST, scores, key=scores.__getitem__):
        at = index.note_at(number)
        if len(numbers) < SHORTLIST and taken[at] < _SHORTLISTED_A_NOTE:
            numbers.append(number)
            taken[at] += 1
        elif not taken[at]:
            others[at] = None
    return numbers, [index.notes[at] for at in others]


class TaskWords:
    """Scores sections by a task's words. A word weighs more the rarer it is among the sections and among chores."""

    def __init__(self, index: SectionWords, question: TaskText) -> None:
        self._index = index
        self._typed = question.typed
        self._pairs = set(pairwise(_terms(question.text)))
        self._names = compound_names(question.text)
        self.weights = {term: share * index.rarity(term) * novelty(term) for term, share in question.terms.items()}
        self._total = sum(self.weights.values())
        # Dividing by the whole total would favour short tasks, and not dividing would favour long ones.
        self._scale = math.sqrt(self._total + 1)
        self.scores = index.weighted_scores({term: weight / self._scale for term, weight in self.weights.items()})
        rivals = math.log(min(len(index.lengths) or 1, _MOST_SECTIONS) / _USUAL_SECTIONS)
        self._common_signals = {
            "base": 1,
            "rivals": rivals,
            "few": min(rivals, 0),
            "prompt length": math.log((len(question.text) + 20) / _USUAL_PROMPT_CHARS),
            "terse": math.exp(-len(question.text) / _TERSE_PROMPT_CHARS),
        }

    def held_by(self, number: int) -> list[str]:
        """The terms that a section holds, the weightiest first."""
        held = (term for term in self.weights if number in self._index.holders(term))
        return sorted(held, key=lambda term: -self.weights[term])

    def match(self, number: int, *, words_alone: bool) -> SectionMatch:
        """A section with its signals. With `words_alone`, words also find the best stretch of a long one."""
        index = self._index
        note, section = index.section(number)
        path = headings(note, section)
        text = note.text_of(section)
        score = self.scores.get(number, 0)
        start = 0
        if words_alone and len(text) > 2 * CHUNK_CHARS:
            shares = {at: self._score_of(text[at:end]) for at, end in spans(text, prose=True, size=CHUNK_CHARS)}
            start = max(shares, key=shares.__getitem__)
            score = max(score, _IN_ONE_CHUNK * shares[start])
        held = self.held_by(number)
        heading = keywords(section.heading)
        beside = [other for other in (number - 1, number + 1) if index.note_at(other) == index.note_at(number)]
        signals = self._common_signals | {
            "words": score,
            "log words": math.log1p(score * self._scale),
            "coverage": sum(self.weights[term] for term in held) / (self._total + 0.5),
            "terms held": math.log1p(len(held)),
            "words beside": math.log1p(self._scale * max(self.scores.get(other, 0) for other in beside or [number])),
            "heading covered": sum(self.weights.get(term, 0) for term in heading) / (len(heading) + 0.5),
            "note length": math.log((min(len(note.body), _LONG_NOTE_CHARS) + 50) / _USUAL_NOTE_CHARS),
            "verdict": any(map(_VERDICT.search, path)),
            "aside": is_aside(section),
            **self._phrasing(" . ".join([note.title, *path, text[:_READ_CHARS]])),
        }
        if words_alone:
            signals["title"] = self._score_of(note.title)
        only_pasted = bool(held) and self._typed.isdisjoint(held)
        return SectionMatch(number, note, section, signals, start, only_pasted)

    def _phrasing(self, text: str) -> dict[str, float]:
        """Signs that a text is about the task: shared word pairs, repeated terms and shared compound names."""
        terms = _terms(text)
        pairs = self._pairs.intersection(pairwise(terms))
        counts = Counter(terms)
        lower = text.lower()
        return {
            "phrases": math.log1p(sum(self.weights.get(term, 0) for pair in pairs for term in pair)),
            "repeats": math.log1p(sum(weight * math.log(counts[term] or 1) for term, weight in self.weights.items())),
            "names": math.log1p(sum(name in lower for name in self._names)),
        }

    def _score_of(self, text: str) -> float:
        return sum(self.weights.get(term, 0) for term in keywords(text)) / self._scale


def _terms(text: str) -> list[str]:
    """A text's stems in order, without the stop words."""
    return [stem for word, stem in zip(tokens(text), stems(text), strict=True) if word not in STOP_WORDS]
