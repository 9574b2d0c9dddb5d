"""One search: turns that hold the query word for word, then the best of the rest by words and meaning.

Ranking gathers candidate passages, scores them all cheaply, and then looks closely at a few.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.history.filters import Filters
from hippo.history.recall.hit import Hit, Recalled
from hippo.history.recall.later import find_later
from hippo.history.recall.query import WeighedQuery, read_query
from hippo.history.recall.quotes import find_quotes
from hippo.history.recall.word_signals import Signals, WordMatches, add_turn_signals
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import key_of, passage, turn_of
from hippo.history.store.neighbours import TurnOrder, session_sizes, short_texts
from hippo.history.store.queries import Selection
from hippo.history.store.word_search import Restriction, Scored, WordSearch
from hippo.text.blend import load_weights, weigh
from hippo.text.spans import SPOKEN_CHARS

if TYPE_CHECKING:
    from hippo.agents.turn import Turn
    from hippo.history.recall.meaning_signals import TokenMatches
    from hippo.history.recall.stored_vectors import StoredVectors

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit.py
WEIGHTS = load_weights(WEIGHTS_FILE)
POOL = 100  # passages from each source
SEEDS = 20  # the turns around this many of each source's best passages become candidates too
COMPARED = 28  # passages with stored vectors that are compared token by token
# How many texts and characters may be encoded afresh, which bounds a search's time: of the passages whose token
# vectors are still to be made, and of those that have no vectors at all, such as tool output.
_AFRESH = (28, 6000)
_AFRESH_BY_WORDS = (4, 800)
_NEAREST = 3  # this many passages with the closest stored vectors are always shortlisted
_ALWAYS = 12  # so are this many of the best by rough score; any others must be within `_MARGIN` of the first
_MARGIN = 4.0
_WORDS_MARGIN = 1.5  # the same for passages with no vector, by their score for words
_OF_ONE_TURN = 2  # passages: a long turn must not fill the lists
_EXCERPT_CHARS = 260
_FEW_QUOTES = 4  # with fewer, the search goes on whatever the limit, as later turns are found among its candidates
_UNRELATED = 0.2  # if the archive has none of the query's words, passages below this cosine are dropped
# The range of query and archive sizes that `is_weak`'s weights were fitted on. Other sizes are clamped to it.
_FITTED_TERMS = (4, 12)
_FITTED_PASSAGES = (300, 100_000)
_LEAD_OVER = 10  # the place that the best passage's score is compared with
_CLEAR_LEAD = 5.0


def find_hits(
    text: str,
    limit: int,
    filters: Filters,
    archive: Archive,
    index: WordSearch,
    load_meaning: Callable[[], StoredVectors | None],
) -> Recalled:
    """The best turns for a query. The encoder is loaded only if no turn holds the query word for word."""
    restriction = index.restriction(filters)
    quotes = find_quotes(text, archive, index, filters, restriction, limit)
    meaning = None if quotes else load_meaning()
    query = read_query(text, index, meaning.encoder.knows if meaning else lambda word: bool(quotes))
    terms = tuple(query.weights)
    hits = {q.turn.id: Hit(q.turn, q.text, round(q.closeness + q.score / (q.score + 10), 4), terms) for q in quotes}
    weak = not quotes
    search = None
    if len(hits) < max(limit, _FEW_QUOTES) and (terms or meaning):
        search = TurnRanker(query, archive, index, filters, restriction)
        ranking = search.by_meaning(meaning, limit) if meaning else search.by_words(limit, settled=bool(quotes))
        weak = weak and search.is_weak(ranking)
        best: dict[int, tuple[int, float]] = {}
        for key, score in ranking:
            if turn_of(key) not in hits and len(best) < limit:
                best.setdefault(turn_of(key), (key, score))
        for turn in archive.turns(best).values():
            key, score = best[turn.id]
            hits[turn.id] = Hit(turn, passage(turn, key), score, terms, search.closest_sentence(turn, key))
    ordered = sorted(hits.values(), key=lambda hit: (-hit.score, -hit.turn.time, hit.turn.session, hit.turn.ordinal))
    later = find_later(ordered, ranking, search, archive, meaning) if search and not weak else []
    return Recalled(text, ordered[:limit], weak, later)


class TurnRanker:
    """One query's ranking: passage keys with scores between 0 and 1, best first."""

    def __init__(
        self, query: WeighedQuery, archive: Archive, words: WordSearch, filters: Filters, restriction: Restriction
    ) -> None:
        self._query = query
        self._archive = archive
        self._words = words
        self._filters = filters
        self._restriction = restriction
        self._places_of = TurnOrder(archive).of
        self._tokens: TokenMatches | None = None
        self._encoded_afresh: dict[int, str] = {}
        self.signals: Signals = {}

    def by_words(self, limit: int, *, settled: bool) -> Scored:
        """Rank with no model. `settled` means that a word-for-word match was found, so fewer candidates will do."""
        pool = max(POOL // 4, limit) if settled else max(POOL, limit * 2)
        self._gather({key: score for hits in self._word_hits(pool) for key, score in hits})
        return self._ranked({key: _squash(score) for key, score in self._scores("by words").items()})

    def by_meaning(self, meaning: StoredVectors, limit: int) -> Scored:
        """Rank by words and vectors, and the best candidates token by token. Those score above all the others."""
        from hippo.history.recall.meaning_signals import MAX_TOKENS, TokenMatches, add_vector_signals, search_vector

        query = self._query
        pool = max(POOL, limit * 2)
        encoded = meaning.encoder.encode(query.text, MAX_TOKENS, query=True)
        subject = search_vector(query, encoded)
        cosines = meaning.cosines(subject)
        nearest = meaning.nearest(cosines, self._filters, pool)
        by_words = self._word_hits(pool)
        bm25 = {key: 0.0 for key, _ in nearest} | {key: score for hits in by_words for key, score in hits}
        pooled = set(map(turn_of, bm25))
        neighbours = self._neighbours({turn_of(key) for hits in (nearest, *by_words) for key, _ in hits[:SEEDS]})
        self._gather(bm25 | {key_of(turn, 0): 0.0 for turn in neighbours if turn not in pooled})
        add_vector_signals(self.signals, self.places, meaning, subject, cosines)
        rough = self._scores("by vectors")
        tokens = self._shortlist(rough, meaning)
        self._tokens = TokenMatches(meaning.encoder, query, encoded, tokens)
        self._tokens.add_signals(self.signals, self.places)
        scores = {key: _squash(score) / 2 for key, score in rough.items()}
        scores |= {key: (1 + _squash(weigh(self.signals[key], WEIGHTS["by tokens"]))) / 2 for key in tokens}
        if not query.weights:
            scores = {key: scores[key] for key in scores if self.signals[key].get("sentence", 0) >= _UNRELATED}
        return self._ranked(scores)

    def word_score(self, key: int) -> float:
        return weigh(self.signals[key], WEIGHTS["by words"])

    def closest_sentence(self, turn: Turn, key: int) -> str:
        """The sentence of a passage that answers best, if the passage was compared token by token."""
        text = self._encoded_afresh.get(key) or passage(turn, key)
        return self._tokens.closest_sentence(key, text) if self._tokens else ""

    def is_weak(self, ranking: Scored) -> bool:
        """Whether nothing seems to answer."""
        if not ranking:
            return True
        best = self.signals[ranking[0][0]]
        # A turn that is not encoded yet would seem far from every query.
        by_meaning = "session meaning" in best and ("sentence" in best or best["tool"])
        return weigh(self.doubts(ranking), WEIGHTS["weak by meaning" if by_meaning else "weak by words"]) > 0

    def doubts(self, ranking: Scored) -> dict[str, float]:
        """The signals that `is_weak` weighs: those of the best passage, and those of the search as a whole."""
        best = ranking[0][0]
        doubts = self.signals[best] | {
            "base": 1,
            # A longer query is seldom matched whole, and a larger archive matches more by chance.
            "query length": math.log(1 + _clamp(len(self._query.rarity), *_FITTED_TERMS)),
            "archive size": math.log(_clamp(self._words.size_within(self._restriction), *_FITTED_PASSAGES)),
            "never said": self._matches.never_said(best),
        }
        if self._tokens and (close := [key for key, _ in ranking if "tokens answered" in self.signals[key]]):
            doubts["rare words answered"] = self._tokens.rare_words_answered(close)
            scores = [weigh(self.signals[key], WEIGHTS["by tokens"]) for key in close[:_LEAD_OVER]]
            doubts["lead"] = min(scores[0] - scores[-1], _CLEAR_LEAD)
        return doubts

    def _word_hits(self, pool: int) -> list[Scored]:
        """The best of all turns, and the best spoken ones, which tool output would otherwise crowd out."""
        spoken = [*self._restriction, self._words.by_roles("user", "assistant")]
        return [self._words.best(self._query.weights, among, pool) for among in (self._restriction, spoken)]

    def _neighbours(self, seeds: set[int]) -> list[int]:
        """The spoken turns around some others, as an answer often stands next to the turn with the query's words."""
        near = [turn for place in self._places_of(seeds).values() for turn in place.before + place.after]
        return Selection(self._archive, self._filters).among(near)

    def _gather(self, bm25: dict[int, float]) -> None:
        """Work out the signals that need no model, with the candidates in the order that breaks ties."""
        bm25 = {key: bm25[key] for key in self._archive.newest_first(list(bm25))}
        self.places = self._places_of(map(turn_of, bm25))
        previous = (turn for place in self.places.values() for turn in place.before[:1])
        texts = short_texts(self._archive, {*self.places, *previous})
        self._matches = WordMatches(self._query, self.places, self._words)
        self.signals = self._matches.signals(bm25, texts, session_sizes(self._archive))
        add_turn_signals(self.signals, self._query, self.places, texts)

    def _scores(self, blend: str) -> dict[int, float]:
        return {key: weigh(signals, WEIGHTS[blend]) for key, signals in self.signals.items()}

    def _ranked(self, scores: dict[int, float]) -> Scored:
        return sorted(((key, round(score, 5)) for key, score in scores.items()), key=lambda hit: -hit[1])

    def _shortlist(self, rough: dict[int, float], meaning: StoredVectors) -> dict[int, bytes]:
        """The token vectors to compare, by key: of the best passages with stored vectors, and a few that have none."""
        from hippo.history.store.vectors import encode_passages

        encoded = {key: signals["sentence"] for key, signals in self.signals.items() if "sentence" in signals}
        # A passing remark gets a low rough score, as the turns around it do not match, so keep the nearest regardless.
        nearest = {key: math.inf for key, _ in self._ranked(encoded)[:_NEAREST]}
        ranked = self._ranked({key: rough[key] for key in encoded})
        with_vectors = dict(ranked[:_ALWAYS] + [hit for hit in ranked if hit[1] > ranked[0][1] - _MARGIN]) | nearest
        by_words = {key: weigh(found, WEIGHTS["by words"]) for key, found in self.signals.items() if found["coverage"]}
        floor = max(by_words.values(), default=0) - _WORDS_MARGIN
        without = {key: score for key, score in by_words.items() if score > floor and key not in encoded}
        best = _few_of_each_turn(self._ranked(with_vectors))[:COMPARED]
        tokens = meaning.tokens(best)
        texts = self._texts([key for key in best if key not in tokens], *_AFRESH)
        texts |= self._texts(_few_of_each_turn(self._ranked(without)), *_AFRESH_BY_WORDS)
        self._encoded_afresh = texts
        distinct = sorted(set(texts.values()), key=len, reverse=True)
        packed = dict(zip(distinct, encode_passages(meaning.encoder, distinct)[1], strict=True))
        return tokens | {key: packed[text] for key, text in texts.items()}

    def _texts(self, keys: list[int], count: int, characters: int) -> dict[int, str]:
        """The texts of the first of some passages, until there are enough texts or characters."""
        texts: dict[int, str] = {}
        for key in keys:
            if count <= 0 or characters <= 0:
                break
            turn = self._archive.turns([turn_of(key)])[turn_of(key)]
            text = passage(turn, key) if turn.spoken else _excerpt(passage(turn, key), self._query)
            if text not in texts.values():  # a repeat costs nothing to encode
                count -= 1
                characters -= len(text)
            texts[key] = text
        return texts


def _few_of_each_turn(ranking: Scored) -> list[int]:
    seen = Counter[int]()
    keys = []
    for key, _ in ranking:
        seen[turn_of(key)] += 1
        if seen[turn_of(key)] <= _OF_ONE_TURN:
            keys.append(key)
    return keys


def _excerpt(text: str, query: WeighedQuery) -> str:
    """The stretch of a tool's output that holds the most of the query."""
    text = " ".join(text.split())
    if len(text) <= SPOKEN_CHARS:
        return text
    lower = text.lower()
    starts = {term: term.replace(" ", "").removesuffix("i") for term in query.weights}
    found = [(match.start(), term) for term, start in starts.items() for match in re.finditer(re.escape(start), lower)]

    def covered(at: int) -> float:
        return sum(query.weights[term] for term in {t for other, t in found if 0 <= other - at < _EXCERPT_CHARS - 60})

    start = max(0, max(sorted(at for at, _ in found)[:200], key=covered, default=0) - 40)
    return text[text.rfind(" ", max(0, start - 20), start) + 1 or start : start + _EXCERPT_CHARS]


def _clamp(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))


def _squash(score: float) -> float:
    """A weighted score mapped to between 0 and 1, keeping the order of scores."""
    return 0.5 + math.atan((score - 10) / 8) / math.pi
