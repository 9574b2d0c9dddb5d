"""The signals that need no model: the query's words in and around a passage, and what kind of turn it is from."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from hippo.history.recall.query import WeighedQuery, named_date
from hippo.history.store.indexes import start_of, turn_of
from hippo.history.store.neighbours import Surroundings
from hippo.history.store.word_search import WordSearch
from hippo.text.bm25 import BM25, rarity

Signals = dict[int, dict[str, float]]  # by passage key, by name
_FEW = 3  # if more turns than this hold all of a query's words, holding them all counts for less
_ENOUGH_CHARS = 400  # more length than this counts for nothing
_REMARK_CHARS = 140  # anything shorter is likely to be an acknowledgement or an announcement
_TYPED_CHARS = 600  # a longer prompt is mostly pasted


class WordMatches:
    """Which of the query's words the candidates hold.

    Words count by the share of the query that they cover, so that one stray rare word cannot beat meaning.
    """

    def __init__(self, query: WeighedQuery, places: dict[int, Surroundings], words: WordSearch) -> None:
        self._query = query
        self._places = places
        self._words = words
        # The cache must not refer to `self`: that cycle would keep an index open for each search of the MCP server.
        weights = list(query.weights.values())
        self._share = cache(lambda held: sum(weight for at, weight in enumerate(weights) if held >> at & 1))
        # A bit for each term that is held, by passage and by turn.
        turns = {*places, *(turn for place in places.values() for turn in place.before)}
        self._in_passage = words.terms_in(list(query.weights), turns)
        self._in_turn = defaultdict[int, int](int)
        for key, held in self._in_passage.items():
            self._in_turn[turn_of(key)] |= held

    def signals(self, bm25: dict[int, float], texts: dict[int, str], session_sizes: dict[int, int]) -> Signals:
        """The signals of the candidates, which are the keys of `bm25`. `texts` has those of the short spoken turns."""
        sessions = self._session_scores(session_sizes)
        most = sum(self._query.rarity.values()) or 1
        complete = {key for key in bm25 if self._share(self._in_passage.get(key, 0)) > 0.999}
        rivals = len(set(map(turn_of, complete)))
        signals = {}
        for key, score in bm25.items():
            place = self._places[turn_of(key)]
            own = self._in_passage.get(key, 0)
            questions = [turn for turn in place.before[:1] if "?" in texts.get(turn, "")]
            signals[key] = {
                "bm25": min(score / most, 2),
                "coverage": self._share(own),
                "all words": 1 / max(rivals - _FEW + 1, 1) if key in complete else 0,
                "turn words": self._share(self._in_turn[turn_of(key)]),
                "words before": self._share(self._held_by(place.before) & ~own),
                "answers": self._share(self._held_by(questions) & ~own),
                "session words": sessions.get(place.session, 0),
            }
        return signals

    def never_said(self, best: int) -> float:
        """The share of the query in neither the best turn nor any spoken one. Other tool output matches too easily."""
        spoken = [turn for turn, place in self._places.items() if place.spoken]
        return 1 - self._share(self._held_by([*spoken, turn_of(best)]))

    def _held_by(self, turns: Iterable[int]) -> int:
        held = 0
        for turn in turns:
            held |= self._in_turn[turn]
        return held

    def _session_scores(self, sizes: dict[int, int]) -> dict[int, float]:
        """BM25 with whole sessions as the documents, as a share of what the query could score."""
        index = BM25(sizes, self._words.by_session)
        terms = self._query.weights
        unknown = len(self._query.rarity) - len(terms)  # the words that no turn holds
        total = sum(map(index.rarity, terms)) + unknown * rarity(0, len(sizes))
        return {session: score / total for session, score in index.scores(terms).items()}


def add_turn_signals(
    signals: Signals, query: WeighedQuery, places: dict[int, Surroundings], texts: dict[int, str]
) -> None:
    """Add who said each passage, when, and how long it is. `texts` has those of the short spoken turns."""
    date = named_date(query.text)
    request = query.seeks_request
    for key, found in signals.items():
        place = places[turn_of(key)]
        length = max(0, place.length - start_of(key))
        typed = place.role == "user" and place.length < _TYPED_CHARS and not place.delegated
        found |= {
            "length": math.log(20 + min(length, _ENOUGH_CHARS)) / 5,
            "brevity": math.log((20 + _REMARK_CHARS) / (20 + min(length, _REMARK_CHARS))),
            # The more turns a session has, the closer its best ones come by chance.
            "session size": math.log1p(place.session_size),
            "pasted": place.role == "user" and not typed,
            "request": request and typed,
            "first reply": place.role == "assistant" and place.follows_prompt,
            "tool": not place.spoken,
            "proposal": place.spoken and place.role not in ("user", "assistant"),
            "asks": texts.get(turn_of(key), "").rstrip().endswith("?"),
            "date": date.closeness(place.time) if date else 0,
        }
