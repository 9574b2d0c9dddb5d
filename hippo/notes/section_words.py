"""BM25 over the sections of some notes, from an index of their words in the note cache."""

import json
import os
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from hippo.notes.chunks import headings, sections_with_text
from hippo.notes.library import Library, labels
from hippo.notes.note import Note
from hippo.text.bm25 import BM25, flat_rarity
from hippo.text.markdown import Section
from hippo.text.words import camel_parts, keywords, spell_out, stems

_NUMBERS = "I"  # the `array` type code with which lists of numbers are stored


class SectionWords(BM25[int]):
    """A BM25 index whose documents are sections, numbered consecutively across all the notes."""

    def __init__(self, library: Library, notes: Sequence[Note]) -> None:
        self.notes = notes
        self._cache = library.cache
        lengths = index_words(library, notes)
        self.firsts = list(accumulate((len(lengths[note.digest]) for note in notes), initial=0))
        self._firsts_by_digest: dict[str, list[int]] = defaultdict(list)
        every = array(_NUMBERS)
        for note, first in zip(notes, self.firsts, strict=False):
            self._firsts_by_digest[note.digest].append(first)
            every += lengths[note.digest]
        super().__init__({number: length for number, length in enumerate(every) if length}, self._count_term)

    def note_at(self, number: int) -> int:
        """The place in `notes` of the note that holds a section."""
        return bisect_right(self.firsts, number) - 1

    def section(self, number: int) -> tuple[Note, Section]:
        at = self.note_at(number)
        return self.notes[at], self.notes[at].sections[number - self.firsts[at]]

    def rarity(self, term: str) -> float:
        """A term's rarity, scaled for any library size: 1 if at most one section has it, and near 0 if all do."""
        return flat_rarity(len(self.holders(term)), len(self.lengths)) / flat_rarity(1, len(self.lengths))

    def alike(self, word: str) -> Counter[str]:
        """The notes' words with the same first letter, and about the same length."""
        sql = "SELECT digest, word FROM terms WHERE term >= ? AND term < ? AND length(word) BETWEEN ? AND ?"
        rows = self._cache.read(sql, word[0], chr(ord(word[0]) + 1), len(word) - 2, len(word) + 2)
        return Counter(other for digest, other in rows if digest in self._firsts_by_digest)

    def _count_term(self, term: str) -> dict[int, int]:
        counts: dict[int, int] = {}
        for digest, packed in self._cache.read("SELECT digest, sections FROM terms WHERE term = ?", term):
            for first in self._firsts_by_digest.get(digest, ()):
                numbers = iter(array(_NUMBERS, packed))
                for at in numbers:
                    counts[first + at] = next(numbers)
        return counts


def index_words(library: Library, notes: Sequence[Note]) -> "dict[str, array[int]]":
    """Index the notes that are new or edited. Returns the length of each note's sections, by its digest."""
    sql = "SELECT digest, sections FROM lengths WHERE digest IN (SELECT value FROM json_each(?))"
    rows = library.cache.read(sql, json.dumps([note.digest for note in notes]))
    lengths = {digest: array(_NUMBERS, packed) for digest, packed in rows}
    new = {note.digest: note for note in notes if note.digest not in lengths}
    terms = []
    for digest, note in new.items():
        lengths[digest], found = _index(note)
        terms += found
    if new:
        statements = (
            ("INSERT OR REPLACE INTO terms VALUES (?, ?, ?, ?)", sorted(terms)),
            ("INSERT OR REPLACE INTO lengths VALUES (?, ?)", [(digest, lengths[digest].tobytes()) for digest in new]),
        )
        if not library.cache.write(*statements):  # the file was busy or full, and an empty cache has taken its place
            return index_words(library, notes)
    return lengths


def _index(note: Note) -> "tuple[array[int], list[tuple[str, str, str, bytes]]]":
    """The sections' lengths, and a row for each term: pairs of a section's place and the term's count in it."""
    about = [note.title, spell_out(os.path.splitext(os.path.basename(note.path))[0]), *labels(note)]
    lengths = array(_NUMBERS, [0] * len(note.sections))
    places: dict[str, list[int]] = defaultdict(list)
    words: dict[str, str] = {}
    for at, section in sections_with_text(note).items():
        text = "\n".join([*about, *headings(note, section), note.text_of(section)])
        counts = Counter(stems(f"{text} {camel_parts(text)}"))
        lengths[at] = counts.total() or 1
        for term, word in keywords(text).items():
            places[term] += (at, counts[term] or 1)
            words[term] = word
    return lengths, [(term, note.digest, words[term], array(_NUMBERS, at).tobytes()) for term, at in places.items()]
