"""BM25 over any kind of document: notes, sessions, stretches of code."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

Document = TypeVar("Document", bound=Hashable)
_SATURATION = 1.2  # BM25's k1: how soon repeats of a term stop counting
_LENGTH_EFFECT = 0.75  # BM25's b


def rarity(holders: float, documents: float) -> float:
    """The inverse document frequency of a term that some of the documents hold."""
    return math.log(1 + (max(documents - holders, 0) + 0.5) / (holders + 0.5))


def flat_rarity(holders: int, documents: int) -> float:
    """A gentler `rarity`, for a few documents, where a word that is in both of two should still count."""
    return math.log(1 + (documents + 1) / (max(holders, 1) + 0.5))


class BM25(Generic[Document]):
    """Takes each document's length, and a function that counts a term in the documents that hold it."""

    def __init__(self, lengths: Mapping[Document, int], count: Callable[[str], Mapping[Document, int]]) -> None:
        self.lengths = lengths
        self._count = count
        self._usual = sum(lengths.values()) / max(len(lengths), 1) or 1
        self._holders: dict[str, dict[Document, float]] = {}

    @classmethod
    def of(cls, terms: Mapping[Document, Collection[str]]) -> "BM25[Document]":
        """An index of short documents, in which each term counts once."""
        holders: dict[str, dict[Document, int]] = defaultdict(dict)
        for document, own in terms.items():
            for term in own:
                holders[term][document] = 1
        return cls({document: len(own) for document, own in terms.items()}, lambda term: holders.get(term, {}))

    def holders(self, term: str) -> dict[Document, float]:
        """The documents that hold a term, each with a strength of about 1: more for repeats, less in a long one."""
        if term not in self._holders:
            self._holders[term] = {holder: self._strength(holder, n) for holder, n in self._count(term).items()}
        return self._holders[term]

    def rarity(self, term: str) -> float:
        return rarity(len(self.holders(term)), len(self.lengths))

    def scores(self, terms: Iterable[str]) -> dict[Document, float]:
        """The scores of the documents that hold any of the terms. A term counts as often as it is given."""
        counts = Counter(iter(terms))  # given a mapping, Counter would take its values for the counts
        return self.weighted_scores({term: count * self.rarity(term) for term, count in counts.items()})

    def weighted_scores(self, weights: Mapping[str, float]) -> dict[Document, float]:
        """The same, with a weight for each term in place of its rarity."""
        scores: dict[Document, float] = {}
        for term, weight in weights.items():
            for holder, strength in self.holders(term).items():
                scores[holder] = scores.get(holder, 0) + weight * strength
        return scores

    def _strength(self, holder: Document, count: int) -> float:
        length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.lengths.get(holder, 1) / self._usual
        return count * (_SATURATION + 1) / (count + _SATURATION * length)
