"""Ranking signals from meaning for each candidate passage: first by its stored vector, and then token by token."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hippo.history.recall.query import WeighedQuery
from hippo.history.recall.stored_vectors import StoredVectors
from hippo.history.recall.word_signals import Signals
from hippo.history.store.indexes import OFFSET_BITS, turn_of
from hippo.history.store.neighbours import Surroundings
from hippo.models.encoder import Encoded, Encoder, Floats, unit
from hippo.models.packed_tokens import token_cosines
from hippo.models.similarity import token_weights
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
    rows = stored.rows_of(wanted)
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
    """How well some passages answer each of a query's tokens, from their packed token vectors, given by key."""

    def __init__(self, encoder: Encoder, query: WeighedQuery, encoded: Encoded, tokens: dict[int, bytes]) -> None:
        self._encoder = encoder
        self._evenly = token_weights(encoded, lambda word: 1.0)
        self._by_rarity = _by_rarity(query, encoded)
        self._cosines = {key: token_cosines(encoded.tokens, packed) for key, packed in tokens.items()}
        self._matches = {key: cosines.max(axis=1, initial=0) for key, cosines in self._cosines.items()}

    def add_signals(self, signals: Signals, places: dict[int, Surroundings]) -> None:
        """Add the share of the query that each passage answers: alone, and with the others of its session."""
        sessions = defaultdict[int, dict[int, float]](dict)
        for key in self._matches:
            place = places[turn_of(key)]
            sessions[place.session][key] = place.position
        for positions in sessions.values():
            in_session = self._share(self._together(positions), _ANSWERED_NEARBY)
            for key, here in positions.items():
                leading_up = [other for other, position in positions.items() if 0 <= here - position <= _LEAD_UP]
                signals[key] |= {
                    "tokens answered": self._share(self._matches[key], _ANSWERED),
                    "tokens leading up": self._share(self._together(leading_up), _ANSWERED_NEARBY),
                    "tokens in session": in_session,
                }

    def rare_words_answered(self, keys: list[int]) -> float:
        """How well the first few of some passages together answer the query, with its rare words counting most."""
        return float(np.minimum(self._together(keys[:_FIRST_SCREEN]), _ANSWERED) @ self._by_rarity)

    def closest_sentence(self, key: int, text: str) -> str:
        """The sentence of a passage's text that answers the query best. Empty if the passage was not compared."""
        if key not in self._cosines:
            return ""
        answered = {}
        start = 0
        for first, last in sentences_by_line(text, 0, len(text)):
            end = self._encoder.count(text[:last])
            answered[text[first:last]] = self._share(self._cosines[key][:, start:end].max(axis=1, initial=0), _ANSWERED)
            start = end
        return max(answered, key=answered.__getitem__, default="")

    def _together(self, keys: Iterable[int]) -> Floats:
        return np.asarray(np.max([self._matches[key] for key in keys], axis=0))

    def _share(self, matches: Floats, cap: float) -> float:
        return float(np.minimum(matches, cap) @ self._evenly)
