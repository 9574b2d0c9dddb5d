"""How well each section's words match a question."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from hippo.context.habits import Habits
from hippo.context.question import Question
from hippo.notes.chunks import CHUNK_CHARS, headings
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.text.markdown import Section
from hippo.text.spans import spans
from hippo.text.spelling import mend
from hippo.text.words import STOP_WORDS, keywords, stems, tokens

if TYPE_CHECKING:
    from hippo.models.encoder import Floats

_MAX_MENDED = 4
_IN_ONE_CHUNK = 0.8  # what words count for there, beside words in a section of the usual length
_USUAL_PROMPT, _SHORT_NOTE = 150, 550  # characters
_USUAL_SECTIONS, _MOST_SECTIONS = 100, 1000  # in a library; the more there are, the better one matches by chance
_TERSE_PROMPT = 60  # characters; one much shorter mostly answers the agent, and matches only by chance
_READ_CHARS = 4000  # of a section, for its phrases
_NAME = re.compile(r"--\w[\w-]+|\b[A-Za-z]\w*(?:[-./_][A-Za-z_]\w*)+|\b[A-Za-z][a-z]+[A-Z]\w+")  # as code spells one
_LONG_NOTE = 3000  # a longer note matches more by chance, but a whole handbook must not be ruled out for its size
# Decision records and write-ups of lessons have a part to act on, and parts that only point elsewhere.
_VERDICT = re.compile(r"\b(?:decisions?|outcome|solution|guidance|resolution|rules?|learned|lessons?|fix)\b", re.I)
_ASIDE = re.compile(
    r"[\W\d]*(?:status|references?|related\b.*|see also|links|(?:table of )?contents|further reading|sources"
    r"|key files|original prompt|changelog|revision history)\W*",
    re.I,
)


@dataclass
class Match:
    number: int  # of its section, in `SectionWords`
    note: Note
    section: Section
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0
    start: int = 0  # of the chunk that matched best, in the section's text
    tokens: "Floats | None" = None  # each of the question's tokens' best cosine in the note
    only_pasted: bool = False  # it shares words with the prompt, but none that the person typed


class TaskWords:
    """A word counts for as much as it is rare, both among the sections and among prompts."""

    def __init__(self, index: SectionWords, question: Question, habits: Habits) -> None:
        self._index = index
        self.weights = {
            term: share * index.rarity(term) * habits.weight(term) for term, share in question.terms.items()
        }
        self._typed = question.typed
        self._total = sum(self.weights.values())
        # Between the share of the question that is covered and the bare sum, so long and short ones share a floor.
        self._scale = math.sqrt(self._total + 1)
        rivals = math.log(min(len(index.lengths) or 1, _MOST_SECTIONS) / _USUAL_SECTIONS)
        self._of_question = {
            "rivals": rivals,
            "few": min(rivals, 0),
            "prompt length": math.log((len(question.text) + 20) / _USUAL_PROMPT),
            "terse": math.exp(-len(question.text) / _TERSE_PROMPT),
            "history": habits.depth,
        }
        self._pairs = set(pairwise(_terms(question.text)))
        self._names = {name.lower() for name in _NAME.findall(question.text)}
        self.evidence = index.weighted_scores({term: weight / self._scale for term, weight in self.weights.items()})

    def held_by(self, number: int) -> list[str]:
        """The terms that a section holds, the weightiest first."""
        held = (term for term in self.weights if number in self._index.holders(term))
        return sorted(held, key=lambda term: -self.weights[term])

    def match(self, number: int, *, by_chunk: bool) -> Match:
        """`by_chunk` looks for the best stretch of a long section, which vectors would otherwise find."""
        index = self._index
        note, section = index.section(number)
        path = headings(note, section)
        evidence, start, text = self.evidence.get(number, 0), 0, note.text_of(section)
        if by_chunk and len(text) > 2 * CHUNK_CHARS:
            shares = {at: self._share(text[at:end]) for at, end in spans(text, prose=True, size=CHUNK_CHARS)}
            start = max(shares, key=shares.__getitem__)
            evidence = max(evidence, _IN_ONE_CHUNK * shares[start])
        held, heading = self.held_by(number), keywords(section.heading)
        beside = [other for other in (number - 1, number + 1) if index.note_at(other) == index.note_at(number)]
        signals = {
            "base": 1,
            "words": evidence,
            "log words": math.log1p(evidence * self._scale),
            "coverage": sum(self.weights[term] for term in held) / (self._total + 0.5),
            "terms held": math.log1p(len(held)),
            "words beside": math.log1p(self._scale * max(self.evidence.get(other, 0) for other in beside or [number])),
            "heading covered": sum(self.weights.get(term, 0) for term in heading) / (len(heading) + 0.5),
            "title": self._share(note.title),
            "note length": math.log((min(len(note.body), _LONG_NOTE) + 50) / _SHORT_NOTE),
            "verdict": any(map(_VERDICT.search, path)),
            "aside": is_aside(section),
            **self._phrasing(" . ".join([note.title, *path, text[:_READ_CHARS]])),
            **self._of_question,
        }
        only_pasted = bool(held) and self._typed.isdisjoint(held)
        return Match(number, note, section, signals, start=start, only_pasted=only_pasted)

    def _phrasing(self, text: str) -> dict[str, float]:
        """Signs that a text is about the question's words, and does not merely hold them."""
        terms, lower = _terms(text), text.lower()
        pairs, counts = self._pairs.intersection(pairwise(terms)), Counter(terms)
        return {
            "phrases": math.log1p(sum(self.weights.get(term, 0) for pair in pairs for term in pair)),
            "repeats": math.log1p(sum(weight * math.log(counts[term] or 1) for term, weight in self.weights.items())),
            "names": math.log1p(sum(name in lower for name in self._names)),
        }

    def _share(self, text: str) -> float:
        return sum(self.weights.get(term, 0) for term in keywords(text)) / self._scale


def _terms(text: str) -> list[str]:
    """In order, less the stop words."""
    return [stem for word, stem in zip(tokens(text), stems(text), strict=True) if word not in STOP_WORDS]


def is_aside(section: Section) -> bool:
    return len(section.path) > 1 and _ASIDE.fullmatch(section.heading) is not None


def mended(question: Question, index: SectionWords, is_real: Callable[[str], bool]) -> Question:
    """With its slips corrected to words of the notes."""
    words, typed = keywords(question.text).items(), question.typed
    odd = [word for term, word in words if term in typed and len(word) > 4 and not index.holders(term)]
    odd = [word for word in odd if word.isalpha() and not is_real(word)][:_MAX_MENDED]
    text = mend(question.text, odd, index.alike)
    return Question(text, {term: question.terms.get(term, 1.0) for term in keywords(text)})
