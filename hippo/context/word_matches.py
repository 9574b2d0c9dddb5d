"""How well each note's words match a task."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hippo.notes.note import Note
from hippo.text.words import keywords, nearest_word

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

    def weigh(self, weights: dict[str, float]) -> float:
        return sum(weight * self.signals.get(name, 0) for name, weight in weights.items())


class Words:
    """BM25 over some notes, from the terms that the cache keeps with each."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self._notes = notes
        self._usual = sum(len(note.terms) for note in notes) / max(len(notes), 1) or 1
        self._holders: dict[str, dict[Note, float]] = {}

    def holders(self, term: str) -> dict[Note, float]:
        """The notes that hold a term, each with a strength of about 1: more for repeats, less in a long note."""
        if term not in self._holders:
            marked = f"|{term}|"
            counts = ((note, note.terms.count(marked)) for note in self._notes if marked in note.terms)
            self._holders[term] = {n: 2.2 / (1 + (0.3 + 0.9 * len(n.terms) / self._usual) / c) for n, c in counts}
        return self._holders[term]

    def rarity(self, term: str) -> float:
        return math.log(1 + (len(self._notes) + 1) / (max(len(self.holders(term)), 1) + 0.5))

    def scores(self, terms: Iterable[str]) -> dict[Note, float]:
        scores: dict[Note, float] = {}
        for term in terms:
            rarity = self.rarity(term)
            for note, strength in self.holders(term).items():
                scores[note] = scores.get(note, 0) + rarity * strength
        return scores

    def mend(self, task: str, is_real: Callable[[str], bool]) -> str:
        """The task with its slips corrected to words of the notes."""
        words = list(keywords(task).items())[:MAX_TERMS]
        odd = [word for term, word in words if len(word) > 4 and word.isalpha() and not self.holders(term)]
        odd = [word for word in odd if not is_real(word)][:_MAX_MENDED]
        text = " ".join(f"{note.title} {note.body}" for note in self._notes).lower() if odd else ""
        for word in odd:
            alike = re.findall(rf"{word[0]}(?<!\w.)\w{{{len(word) - 3},{len(word) + 1}}}\b", text)
            if near := nearest_word(word, Counter(alike)):
                task = re.sub(rf"\b{word}\b", near, task, flags=re.IGNORECASE)
        return task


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
