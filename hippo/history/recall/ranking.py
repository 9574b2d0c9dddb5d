"""Ranking passages by words and meaning together: gather candidates, score them cheaply, then look closely at a few."""

import math
import re
from pathlib import Path

from hippo.history.filters import Filters
from hippo.history.recall.query import Query
from hippo.history.recall.stored_vectors import Meaning
from hippo.history.recall.word_signals import Signals, word_signals
from hippo.history.store.archive import Archive
from hippo.history.store.neighbours import places
from hippo.history.store.passages import key_of, passage, turn_of
from hippo.history.store.selection import Selection
from hippo.history.store.word_search import Restriction, WordSearch
from hippo.search.blend import load_weights, weigh
from hippo.text.spans import SPOKEN_CHARS

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit.py
WEIGHTS = load_weights(WEIGHTS_FILE)
POOL = 100  # passages from each source
SEEDS = 20  # the best of each source bring their neighbours along
# Texts and characters to encode afresh, for the best by vectors and then the best by words. They bound a search's time.
SHORTLISTS = ((24, 4800), (6, 1000))
_NEAREST = 3  # by their own vectors: always among the first list
_EXCERPT_CHARS = 260
_UNRELATED = 0.2  # a cosine that is noise where the archive knows none of the query's words


class Search:
    def __init__(self, archive: Archive, words: WordSearch, filters: Filters, restriction: Restriction) -> None:
        self._archive = archive
        self._words = words
        self._filters = filters
        self._restriction = restriction
        self.signals: Signals = {}

    def by_words(self, query: Query, limit: int, *, settled: bool) -> dict[int, float]:
        """Scores between 0 and 1, by passage key. Once a quote has settled a search, fewer candidates will do."""
        pool = max(POOL // 4, limit * 2) if settled else max(POOL, limit * 4)
        bm25 = {key: score for hits in self._word_hits(query, pool) for key, score in hits}
        found = places(self._archive, map(turn_of, bm25))
        bm25 = {key: score for key, score in bm25.items() if turn_of(key) in found}
        self.signals = word_signals(query, bm25, found, self._archive, self._words)
        return {key: _squash(score) for key, score in self._scores("by words").items()}

    def by_meaning(self, query: Query, meaning: Meaning, limit: int) -> dict[int, float]:
        from hippo.history.recall.meaning_signals import add_token_signals, add_vector_signals

        encoded = meaning.encoder.encode(query.text, 128)
        cosines = meaning.cosines(encoded.sentence)
        pool = max(POOL, limit * 4)
        sources = [meaning.nearest(cosines, self._filters, pool), *self._word_hits(query, pool)]
        bm25 = dict.fromkeys((key for key, _ in sources[0]), 0.0) | dict(sources[1]) | dict(sources[2])
        pooled = set(map(turn_of, bm25))
        neighbours = self._neighbours({turn_of(key) for hits in sources for key, _ in hits[:SEEDS]})
        bm25 |= {key_of(turn, 0): 0.0 for turn in neighbours if turn not in pooled}
        found = places(self._archive, map(turn_of, bm25))
        bm25 = {key: score for key, score in bm25.items() if turn_of(key) in found}
        if not bm25:
            return {}
        self.signals = word_signals(query, bm25, found, self._archive, self._words)
        add_vector_signals(self.signals, found, meaning, encoded.sentence, cosines, decision=query.seeks_decision)
        rough = self._scores("by vectors")
        texts = self._shortlist(query, rough)
        add_token_signals(self.signals, texts, meaning, query, encoded)
        close = self._scores("by tokens")
        return {
            key: (1 + _squash(close[key])) / 2 if key in texts else _squash(rough[key]) / 2
            for key, signals in self.signals.items()
            if query.weights or signals["sentence"] >= _UNRELATED
        }

    def _word_hits(self, query: Query, pool: int) -> list[list[tuple[int, float]]]:
        """The best of all turns, and the best spoken ones, which tool output would otherwise crowd out."""
        spoken = [*self._restriction, self._words.by_roles("user", "assistant")]
        return [self._words.best(query.weights, among, pool) for among in (self._restriction, spoken)]

    def _neighbours(self, seeds: set[int]) -> list[int]:
        """The answer often stands next to the turn that has the query's words."""
        near = [turn for place in places(self._archive, seeds).values() for turn in place.before[:2] + place.after[:2]]
        return Selection(self._archive, self._filters).among(near)

    def _scores(self, blend: str) -> dict[int, float]:
        return {key: weigh(signals, WEIGHTS[blend]) for key, signals in self.signals.items()}

    def _shortlist(self, query: Query, rough: dict[int, float]) -> dict[int, str]:
        """Texts to look at closely. The second list is the way in for tool output and turns not yet encoded."""
        newest = self._archive.newest_first(list(self.signals))
        encoded = [key for key in newest if self.signals[key]["has vector"]]
        # An aside has no support from the turns around it, so in a large archive its rough score would drop it.
        nearest = sorted(encoded, key=lambda key: -round(self.signals[key]["sentence"], 4))[:_NEAREST]
        lists = (
            (rough | dict.fromkeys(nearest, math.inf), encoded),
            (self._scores("by words"), [key for key in newest if self.signals[key]["coverage"]]),
        )
        texts: dict[int, str] = {}
        count = characters = 0
        for (scores, keys), (more, more_characters) in zip(lists, SHORTLISTS, strict=True):
            count, characters = count + more, max(characters, 0) + more_characters
            for key in sorted(keys, key=lambda key: -round(scores[key], 4)):
                if count <= 0 or characters <= 0:
                    break
                if key not in texts:
                    turn = self._archive.turns([turn_of(key)])[turn_of(key)]
                    text = passage(turn, key) if turn.spoken else _excerpt(passage(turn, key), query)
                    if text not in texts.values():  # a repeat costs nothing to encode
                        count, characters = count - 1, characters - len(text)
                    texts[key] = text
        return texts


def _excerpt(text: str, query: Query) -> str:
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


def _squash(score: float) -> float:
    return 0.5 + math.atan((score - 16) / 8) / math.pi
