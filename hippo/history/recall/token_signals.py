"""Late interaction, the strongest evidence. It needs nothing stored, but each text must be encoded afresh."""

import numpy as np

from hippo.history.recall.query import Query
from hippo.history.recall.word_signals import Signals
from hippo.history.store.neighbours import Place
from hippo.history.store.passages import turn_of
from hippo.models.encoder import Encoded, Encoder, Floats, unit
from hippo.models.similarity import by_word, closest, token_weights
from hippo.text.spans import sentences_by_line
from hippo.text.words import stems

MAX_TOKENS = 128
# A token this close counts as answered. Without a cap, an exact word would outweigh several synonyms.
_ANSWERED = 0.55
_ANSWERED_NEARBY = 0.7  # higher, as several texts together come close to most tokens
_AS_ASKED = 0.3  # the share of the query's own vector in the one that is searched with
_TOGETHER = 40  # tokens
_LEAD_UP = 20  # turns
_FIRST_SCREEN = 5  # hits


def subject_of(query: Query, encoded: Encoded) -> Floats:
    """The vector to search with. It leans on the rare words, as the common ones mostly frame the question."""
    return unit(_AS_ASKED * encoded.sentence + _by_rarity(query, encoded) @ encoded.tokens)


def _by_rarity(query: Query, encoded: Encoded) -> Floats:
    return token_weights(encoded, lambda word: query.rarity.get((stems(word) or [""])[0], 1.0))


class TokenMatches:
    """How well each of a query's tokens is answered by each of a few passages, which are given by key."""

    def __init__(self, encoder: Encoder, query: Query, encoded: Encoded, texts: dict[int, str]) -> None:
        self._encoder = encoder
        self._query = encoded
        self._texts = texts
        self._evenly = token_weights(encoded, lambda word: 1.0)
        self._by_rarity = _by_rarity(query, encoded)
        distinct = sorted(set(texts.values()), key=len, reverse=True)
        self._encoded = dict(zip(distinct, encoder.encode_all(distinct, MAX_TOKENS), strict=True))
        self._matches = {key: closest(encoded, self._encoded[text].tokens) for key, text in texts.items()}

    def add_signals(self, signals: Signals, places: dict[int, Place]) -> None:
        spots = {key: places[turn_of(key)] for key in self._texts}
        for key, text in self._texts.items():
            here, tokens = spots[key], self._encoded[text].tokens
            session = [other for other, spot in spots.items() if spot.session == here.session]
            leading_up = [other for other in session if 0 <= here.position - spots[other].position <= _LEAD_UP]
            # A long text answers many tokens by chance, but seldom side by side.
            starts = range(0, max(1, len(tokens) - _TOGETHER // 2), _TOGETHER // 2)
            signals[key] |= {
                "tokens answered": self._share(self._matches[key], _ANSWERED),
                "rare tokens": float(np.minimum(self._matches[key], _ANSWERED) @ self._by_rarity),
                "tokens together": max(self._answered_by(tokens[at : at + _TOGETHER]) for at in starts),
                "tokens in turn": self._pooled([other for other in session if turn_of(other) == turn_of(key)]),
                "tokens leading up": self._pooled(leading_up),
                "tokens in session": self._pooled(session),
                "plain words": (sum(map(str.isalpha, text)) + text.count(" ")) / max(len(text), 1),
            }

    def doubts(self, keys: list[int]) -> dict[str, float]:
        """How well the query's words are answered by some passages together, which are given best first."""
        matches = by_word(self._query, np.array([self._matches[key] for key in keys]))
        at_the_top = np.minimum(matches[:_FIRST_SCREEN].max(axis=0), _ANSWERED)
        return {
            "rare words answered": float(at_the_top @ self._by_rarity),
            "least answered word": float(matches.max(axis=0)[self._evenly > 0].min(initial=1)),
        }

    def closest_sentence(self, key: int) -> str:
        """Of a passage that was encoded; else nothing."""
        if key not in self._texts:
            return ""
        text, start, answered = self._texts[key], 0, {}
        for first, last in sentences_by_line(text, 0, len(text)):
            end = self._encoder.count(text[:last])
            answered[text[first:last]] = self._answered_by(self._encoded[text].tokens[start:end])
            start = end
        return max(answered, key=answered.__getitem__, default="")

    def _answered_by(self, tokens: Floats) -> float:
        return self._share(closest(self._query, tokens), _ANSWERED)

    def _pooled(self, keys: list[int]) -> float:
        return self._share(np.max([self._matches[key] for key in keys], axis=0), _ANSWERED_NEARBY)

    def _share(self, matches: Floats, cap: float) -> float:
        return float(np.minimum(matches, cap) @ self._evenly)
