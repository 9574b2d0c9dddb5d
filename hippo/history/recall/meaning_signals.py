"""Ranking signals from meaning for each candidate passage: first by its stored vector, and then token by token."""

from collections import defaultdict

import numpy as np

from hippo.history.recall.query import WeighedQuery
from hippo.history.recall.stored_vectors import StoredVectors
from hippo.history.recall.word_signals import Signals
from hippo.history.store.indexes import OFFSET_BITS, turn_of
from hippo.history.store.neighbours import Surroundings
from hippo.models.encoder import Encoded, Encoder, Floats, unit
from hippo.models.similarity import closest, token_weights
from hippo.text.spans import sentences_by_line
from hippo.text.words import stems

MAX_TOKENS = 128
# A token with this cosine counts as answered. Without a cap, an exact word would outweigh several synonyms.
_ANSWERED = 0.55
_ANSWERED_NEARBY = 0.7  # higher, as several texts together come close to most tokens
_AS_ASKED = 0.3  # the share of the query's own vector in the one that is searched with
_LEAD_UP = 20  # turns
_FIRST_SCREEN = 5  # hits


def search_vector(query: WeighedQuery, encoded: Encoded) -> Floats:
    """The vector to search with, weighted towards the query's rare words, as common ones say little of its topic."""
    return unit(_AS_ASKED * encoded.sentence + _by_rarity(query, encoded) @ encoded.tokens)


def _by_rarity(query: WeighedQuery, encoded: Encoded) -> Floats:
    return token_weights(encoded, lambda word: query.rarity.get((stems(word) or [""])[0], 1.0))


def add_vector_signals(
    signals: Signals, places: dict[int, Surroundings], stored: StoredVectors, query: Floats, cosines: Floats
) -> None:
    """Add how close each passage, its exchange and its session are to the query. `cosines` are of all stored keys."""
    wanted = {turn for own, place in places.items() for turn in (own, *place.exchange)}
    rows = np.flatnonzero(np.isin(stored.keys >> OFFSET_BITS, np.fromiter(wanted, np.int64), kind="table"))
    if not len(rows):
        return
    rows = rows[np.argsort(stored.keys[rows])]
    turns = stored.keys[rows] >> OFFSET_BITS
    starts = np.flatnonzero(np.diff(turns, prepend=0))  # of each turn's passages
    passage_row = {key: row for row, key in enumerate(stored.keys[rows].tolist())}
    turn_row = {turn: row for row, turn in enumerate(turns[starts].tolist())}
    best_of_turn = dict(zip(turn_row, np.maximum.reduceat(cosines[rows], starts).tolist(), strict=True))
    best_of_session = defaultdict[int, float](float)
    for turn, place in places.items():
        best_of_session[place.session] = max(best_of_session[place.session], best_of_turn.get(turn, 0))
    for key, found in signals.items():
        found["session meaning"] = best_of_session[places[turn_of(key)].session]

    keys = [key for key in signals if key in passage_row]
    if not keys:
        return
    passages = stored.vectors(rows)
    nothing = np.zeros((1, len(query)), np.float32)  # row -1, for a turn that has no vector
    whole_turns = unit(np.concatenate([np.add.reduceat(passages, starts), nothing]))
    exchanges = whole_turns[[[turn_row.get(turn, -1) for turn in places[turn_of(key)].exchange] for key in keys]]
    own_rows = [passage_row[key] for key in keys]
    own = passages[own_rows]
    columns = {
        "sentence": cosines[rows[own_rows]],
        "exchange": unit(exchanges.sum(axis=1)) @ query,
        # A passage that is like all the others comes close to any question about the project.
        "typical": own @ own.mean(axis=0),
    }
    for name, values in columns.items():
        for key, value in zip(keys, values.tolist(), strict=True):
            signals[key][name] = value


class TokenMatches:
    """How well a few passages, given by key, answer each of a query's tokens. Each text is encoded afresh."""

    def __init__(self, encoder: Encoder, query: WeighedQuery, encoded: Encoded, texts: dict[int, str]) -> None:
        self._encoder = encoder
        self._query = encoded
        self._texts = texts
        self._evenly = token_weights(encoded, lambda word: 1.0)
        self._by_rarity = _by_rarity(query, encoded)
        distinct = sorted(set(texts.values()), key=len, reverse=True)
        self._encoded = dict(zip(distinct, encoder.encode_all(distinct, MAX_TOKENS), strict=True))
        self._matches = {key: closest(encoded, self._encoded[text].tokens) for key, text in texts.items()}

    def add_signals(self, signals: Signals, places: dict[int, Surroundings]) -> None:
        """Add the share of the query that each passage answers: alone, and with the others of its session."""
        by_key = {key: places[turn_of(key)] for key in self._texts}
        for key, here in by_key.items():
            session = [other for other, place in by_key.items() if place.session == here.session]
            leading_up = [other for other in session if 0 <= here.position - by_key[other].position <= _LEAD_UP]
            signals[key] |= {
                "tokens answered": self._share(self._matches[key], _ANSWERED),
                "tokens leading up": self._share(self._together(leading_up), _ANSWERED_NEARBY),
                "tokens in session": self._share(self._together(session), _ANSWERED_NEARBY),
            }

    def rare_words_answered(self, keys: list[int]) -> float:
        """How well the first few of some passages together answer the query, with its rare words counting most."""
        return float(np.minimum(self._together(keys[:_FIRST_SCREEN]), _ANSWERED) @ self._by_rarity)

    def closest_sentence(self, key: int) -> str:
        """The sentence of a passage that answers the query best. Empty if the passage was not encoded."""
        if key not in self._texts:
            return ""
        text = self._texts[key]
        tokens = self._encoded[text].tokens
        answered = {}
        start = 0
        for first, last in sentences_by_line(text, 0, len(text)):
            end = self._encoder.count(text[:last])
            answered[text[first:last]] = self._share(closest(self._query, tokens[start:end]), _ANSWERED)
            start = end
        return max(answered, key=answered.__getitem__, default="")

    def _together(self, keys: list[int]) -> Floats:
        return np.asarray(np.max([self._matches[key] for key in keys], axis=0))

    def _share(self, matches: Floats, cap: float) -> float:
        return float(np.minimum(matches, cap) @ self._evenly)
