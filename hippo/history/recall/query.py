"""A query's words, weighed by how rare they are in the archive."""

import re
from collections.abc import Callable
from typing import NamedTuple

from hippo.history.store.word_search import MAX_TERMS, WordSearch
from hippo.text.words import keywords, nearest_word, stems, tokens

_QUOTES = ('""', "''", "``", "“”", "‘’", "«»", "„“", "「」")
_MAX_MENDED = 8


class Query(NamedTuple):
    text: str  # with its misspellings mended
    weights: dict[str, float]  # by term. Words that no turn holds take their share, so these add up to at most 1
    rarity: dict[str, float]

    @property
    def seeks_decision(self) -> bool:
        """The turn most like such a query tends to raise the matter, and a later one settles it."""
        return bool(re.search(r"^why\b|\b(decid|decision|settl|agree|conclu|cho[os]s?e|position)", self.text.lower()))


def unquote(text: str) -> str:
    text = text.strip()
    while len(text) > 2 and text[0] + text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def read_query(text: str, words: WordSearch, is_real: Callable[[str], bool]) -> Query:
    """A word that the archive lacks is taken for a slip, unless `is_real` knows it: paraphrases are full of those."""
    terms = keywords(text) or dict(zip(stems(text), tokens(text), strict=True))  # nothing but stop words
    rarity, mended = {}, 0
    for term, word in list(terms.items())[:300]:
        if not words.forms(term) and len(word) > 3 and word.isalpha() and mended < _MAX_MENDED and not is_real(word):
            mended += 1
            # Only words that start with one of its first two letters: the whole vocabulary is too slow to list.
            letters = {*word[:2]} if words.holds_near(word) else ()
            if letters and (
                near := nearest_word(word, dict(e for letter in letters for e in words.vocabulary(letter)))
            ):
                term, text = stems(near)[0], re.sub(rf"\b{word}\b", near, text, flags=re.IGNORECASE)
        rarity[term] = words.rarity(term)
    kept = sorted(rarity, key=lambda term: (not words.forms(term), -rarity[term], term))[:MAX_TERMS]
    total = sum(rarity[term] for term in kept)
    return Query(text, {term: rarity[term] / total for term in kept if words.forms(term)}, rarity)
