"""A query's words, weighed by how rare they are in the archive."""

import re
from collections.abc import Callable
from typing import NamedTuple

from hippo.history.store.word_search import MAX_TERMS, WordSearch
from hippo.text.spelling import mend
from hippo.text.words import keywords, stems, tokens

_MAX_MENDED = 8
_MAX_WORDS = 300
_REQUEST = r"(?i)\b(I|ask(ed)?|t(ell|old)|sa(y|id)|want(ed)?|(request|suggest|instruct)(ed|ion)?)\b"


class Query(NamedTuple):
    text: str  # with its misspellings mended
    weights: dict[str, float]  # by term. Words that no turn holds take their share, so these add up to at most 1
    rarity: dict[str, float]

    @property
    def seeks_decision(self) -> bool:
        """The turn most like such a query tends to raise the matter, and a later one settles it."""
        return bool(re.search(r"^why\b|\b(decid|decision|agree|conclu|cho[os]s?e)", self.text.lower()))

    @property
    def seeks_request(self) -> bool:
        """Whether it is after what the person said, as "what did I ask for" is."""
        return not self.text.lower().startswith("why") and bool(re.search(_REQUEST, self.text))


def read_query(text: str, words: WordSearch, is_real: Callable[[str], bool]) -> Query:
    """A word that the archive lacks is taken for a slip, unless `is_real` knows it: paraphrases are full of those."""

    def alike(word: str) -> dict[str, int]:
        # Only words that start with one of its first two letters: the whole vocabulary is too slow to list.
        letters = set(word[:2]) if words.holds_near(word) else set()
        return dict(entry for letter in letters for entry in words.vocabulary(letter))

    unknown = [word for term, word in _terms(text).items() if not words.forms(term)]
    odd = [word for word in unknown if len(word) > 3 and word.isalpha() and not is_real(word)]
    text = mend(text, odd[:_MAX_MENDED], alike)
    rarity = {term: words.rarity(term) for term in _terms(text)}
    kept = sorted(rarity, key=lambda term: (not words.forms(term), -rarity[term], term))[:MAX_TERMS]
    total = sum(rarity[term] for term in kept)
    return Query(text, {term: rarity[term] / total for term in kept if words.forms(term)}, rarity)


def _terms(text: str) -> dict[str, str]:
    """Each term with a word that gave it. Stop words count only in a query that has no others."""
    terms = keywords(text) or dict(zip(stems(text), tokens(text), strict=True))
    return dict(list(terms.items())[:_MAX_WORDS])
