"""How well each note's words match a task."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hippo.notes.note import Note
from hippo.search.bm25 import BM25
from hippo.search.spelling import mend
from hippo.text.words import keywords

if TYPE_CHECKING:
    from hippo.models.encoder import Floats

MAX_TERMS = 200
_MAX_MENDED = 6
_LENGTH_BOUND = 0.3  # four or five times the usual size


@dataclass
class Match:
    note: Note
    signals: dict[str, float] = field(default_factory=dict)
    score: float = 0  # log-odds that the task wants this note
    chunk: int | None = None  # the one that matched best
    tokens: "Floats | None" = None  # each task token's best cosine in the note


class Words(BM25[Note]):
    """BM25 over some notes, from the terms that the cache keeps with each."""

    def __init__(self, notes: Sequence[Note]) -> None:
        super().__init__({note: len(note.terms) for note in notes}, self._count_term)

    def _count_term(self, term: str) -> dict[Note, int]:
        marked = f"|{term}|"
        return {note: note.terms.count(marked) for note in self.lengths if marked in note.terms}

    def rarity(self, term: str) -> float:
        """Flatter than BM25's own, by which a word that is in both of two notes would count for next to nothing."""
        return math.log(1 + (len(self.lengths) + 1) / (max(len(self.holders(term)), 1) + 0.5))

    def mend(self, task: str, is_real: Callable[[str], bool]) -> str:
        """The task with its slips corrected to words of the notes."""
        words = list(keywords(task).items())[:MAX_TERMS]
        odd = [word for term, word in words if len(word) > 4 and word.isalpha() and not self.holders(term)]
        odd = [word for word in odd if not is_real(word)][:_MAX_MENDED]
        text = " ".join(f"{note.title} {note.body}" for note in self.lengths).lower() if odd else ""

        def alike(word: str) -> Counter[str]:
            """Words with the same first letter, and about the same length."""
            return Counter(re.findall(rf"{word[0]}(?<!\w.)\w{{{len(word) - 3},{len(word) + 1}}}\b", text))

        return mend(task, odd, alike)


def match_words(notes: Sequence[Note], task: str, words: Words, *, titles: bool) -> list[Match]:
    terms = list(keywords(task))[:MAX_TERMS]
    scores = words.scores(terms)
    total, best = sum(map(words.rarity, terms)) or 1, max(scores.values(), default=0)
    sizes = [math.log(len(note.body) + 50) / 5 for note in notes]
    usual, rarest = sum(sizes) / max(len(sizes), 1), words.rarity("")
    matches = []
    for note, size in zip(notes, sizes, strict=True):
        # A long note matches more by chance. The bound keeps a whole handbook from being ruled out for its size.
        length = max(-_LENGTH_BOUND, min(size - usual, _LENGTH_BOUND))
        signals = {"base": 1, "length": length, "rivals": math.log(min(len(notes), 200) / 40)}
        if score := scores.get(note):
            signals["words"] = score / (best + 0.05 * total)
            if titles:
                signals["title words"] = sum(map(words.rarity, keywords(note.title).keys() & terms)) / total
            # Between the share of the task that is covered and the bare sum, so long and short tasks share a floor.
            signals["word evidence"] = score / math.sqrt(total * rarest)
        matches.append(Match(note, signals))
    return matches
