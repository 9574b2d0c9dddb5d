"""What words say about each candidate passage."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from hippo.history.recall.query import Query
from hippo.history.store.neighbours import Place
from hippo.history.store.passages import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.text.bm25 import BM25, rarity

Signals = dict[int, dict[str, float]]  # by passage key, by name
_FEW = 3  # turns with all of a query's words: among more, holding them all sets none apart


class WordMatches:
    """Words count by the share of the query that they cover, so that one stray rare word cannot beat meaning."""

    def __init__(self, query: Query, places: dict[int, Place], words: WordSearch) -> None:
        self._query = query
        self._places = places
        self._words = words
        self._share = cache(self._share_of_terms)
        # A bit for each term that is held, by passage and by turn.
        turns = {*places, *(turn for place in places.values() for turn in place.before)}
        self._in_passage = words.terms_in(list(query.weights), turns)
        self._in_turn = defaultdict[int, int](int)
        for key, held in self._in_passage.items():
            self._in_turn[turn_of(key)] |= held

    def signals(self, bm25: dict[int, float], texts: dict[int, str], session_sizes: dict[int, int]) -> Signals:
        sessions = self._session_scores(session_sizes)
        most = sum(self._query.rarity.values()) or 1
        complete = {key for key in bm25 if self._share(self._in_passage.get(key, 0)) > 0.999}
        rivals = len(set(map(turn_of, complete)))
        signals = {}
        for key, score in bm25.items():
            place, own = self._places[turn_of(key)], self._in_passage.get(key, 0)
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
        """The share of the query that is in no spoken candidate, nor in the best. Tool output holds most words."""
        spoken = [turn for turn, place in self._places.items() if place.spoken]
        return 1 - self._share(self._held_by([*spoken, turn_of(best)]))

    def _held_by(self, turns: Iterable[int]) -> int:
        held = 0
        for turn in turns:
            held |= self._in_turn[turn]
        return held

    def _share_of_terms(self, held: int) -> float:
        return sum(weight for at, weight in enumerate(self._query.weights.values()) if held >> at & 1)

    def _session_scores(self, sizes: dict[int, int]) -> dict[int, float]:
        """BM25 with whole sessions as the documents, as a share of what the query could score."""
        index, terms = BM25(sizes, self._words.by_session), self._query.weights
        unknown = len(self._query.rarity) - len(terms)  # the words that no turn holds
        total = sum(map(index.rarity, terms)) + unknown * rarity(0, len(sizes))
        return {session: score / total for session, score in index.scores(terms).items()}
