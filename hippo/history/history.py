"""Recall: what `hippo recall`, MCP, dreaming and eval all call."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.errors import HippoError
from hippo.files import locked
from hippo.history.ingest.words import ingest_words
from hippo.history.recall.query import read_query, unquote
from hippo.history.recall.quotes import find_quotes
from hippo.history.recall.ranking import Search
from hippo.history.recall.stored_vectors import Meaning
from hippo.history.store.archive import Archive, Filters, open_archive
from hippo.history.store.passages import passage, turn_of
from hippo.history.store.word_index import Indexer, IndexFault, discard, faults, indexed_through
from hippo.history.store.word_search import WordSearch
from hippo.home import Home
from hippo.text.words import MAX_QUERY_CHARS, well_formed

DEFAULT_LIMIT = 20
MAX_LIMIT = 10_000
CATCH_UP_BYTES = 8 << 20
_NO_FILTERS = Filters()


class Hit(NamedTuple):
    turn: Turn
    text: str  # the passage that matched
    score: float  # 1 and above for a turn that holds the query word for word
    terms: tuple[str, ...]  # the stems that were searched for

    def summary(self) -> dict[str, Any]:
        return {**self.turn.summary(), "text": self.text, "score": self.score}


class History:
    def __init__(self, home: Home, archive: Archive) -> None:
        self.home = home
        self.archive = archive

    def recall(
        self, query: str, *, limit: int = DEFAULT_LIMIT, filters: Filters = _NO_FILTERS, words: bool = False
    ) -> list[Hit]:
        """The best turns, one hit each. With `words`, or where some turn holds the query itself, no model is loaded."""
        if len(query) > MAX_QUERY_CHARS:
            raise HippoError(f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters; use a part of it")
        text = unquote(well_formed(query))
        if not text or not self.archive.last_id:
            return []
        for rebuilt in (False, True):
            try:
                with faults():
                    return self._search(text, min(limit, MAX_LIMIT), filters, words)
            except IndexFault as fault:
                if rebuilt:
                    raise HippoError(
                        f"{self.home.words}: {fault}; check the disk, then run `hippo ingest --full`"
                    ) from fault
                self._rebuild(damaged=True)
        return []

    def _search(self, text: str, limit: int, filters: Filters, words: bool) -> list[Hit]:
        index = self._words
        restriction = index.restriction(filters)
        quotes = find_quotes(text, self.archive, index, filters, restriction, limit)
        meaning = None if words or quotes else self._meaning
        query = read_query(text, index, meaning.encoder.knows if meaning else lambda word: bool(quotes))
        terms = tuple(query.weights)
        hits = {q.turn.id: Hit(q.turn, q.text, round(q.closeness + q.score / (q.score + 10), 4), terms) for q in quotes}
        if len(hits) < limit and (terms or meaning):
            search = Search(self.archive, index, filters, restriction)
            if meaning:
                scores = search.by_meaning(query, meaning, limit)
            else:
                scores = search.by_words(query, limit, settled=bool(quotes))
            best: dict[int, int] = {}
            for key in sorted(self.archive.newest_first(list(scores)), key=lambda key: -round(scores[key], 5)):
                if turn_of(key) not in hits and len(best) < limit:
                    best.setdefault(turn_of(key), key)
            for turn in self.archive.turns(best).values():
                key = best[turn.id]
                hits[turn.id] = Hit(turn, passage(turn, key), round(scores[key], 5), terms)
        return sorted(hits.values(), key=lambda hit: (-hit.score, -hit.turn.time, hit.turn.session, hit.turn.ordinal))[
            :limit
        ]

    @cached_property
    def _words(self) -> WordSearch:
        if indexed_through(self.home.words, self.archive) is None:
            self._rebuild(damaged=False)
        return WordSearch(self.home.words, self.archive)

    @cached_property
    def _meaning(self) -> Meaning | None:
        if (encoder := self.home.models.encoder) is None:
            return None
        meaning = Meaning(self.home, self.archive, encoder)
        if meaning.waiting > 100:
            self.home.warn(
                f"{meaning.waiting:,} turns are found by their words alone until `hippo ingest` encodes them"
            )
        return meaning

    def _rebuild(self, *, damaged: bool) -> None:
        vars(self).pop("_words", None)
        with locked(self.home.ingest_lock):
            if damaged:
                discard(self.home.words)
            if indexed_through(self.home.words, self.archive) is None:
                self.home.warn("rebuilding the word index from the archive")
                indexer = Indexer(self.home.words, self.archive)
                indexer.catch_up()
                indexer.close()


def catch_up(home: Home) -> None:
    """Archive what was written since the last ingest, at a bounded cost. Whatever goes wrong, reading goes on."""
    try:
        result = ingest_words(home, wait=False, max_bytes=CATCH_UP_BYTES)
    except (HippoError, OSError) as error:
        with open_archive(home.archive):  # if it is the archive that cannot be read, this says so, once
            home.warn(f"the newest turns could not be read: {error}")
        return
    if result.busy:
        home.warn("an ingest is running, so the turns that it is reading may be missing")
    elif result.unread_bytes > 0:
        home.warn(f"{result.unread_bytes / 1e6:,.0f} MB of history are not read yet; run `hippo ingest`")


@contextmanager
def open_history(home: Home, *, fresh: bool = True) -> Iterator[History]:
    """With `fresh`, turns written since the last ingest are archived first."""
    home.create()
    if fresh:
        catch_up(home)
    with open_archive(home.archive) as archive:
        yield History(home, archive)
