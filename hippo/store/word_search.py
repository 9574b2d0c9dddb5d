"""Searching the word index. Queries are built from terms, never parsed, so no text is ever syntax."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from tantivy import FieldType, Occur, Query

from hippo.store.archive import Archive, Filters
from hippo.store.passages import key_of
from hippo.store.turn import ROLES
from hippo.store.word_index import open_index

Scored = list[tuple[int, float]]  # passage keys with their BM25 scores, best first
MAX_TIES = 20_000


class WordSearch:
    """A term is a stem, or several stems with spaces between them, which must then stand in a row."""

    def __init__(self, folder: Path, archive: Archive) -> None:
        index = open_index(folder)
        self._schema = index.schema
        self._searcher = index.searcher()
        self._archive = archive
        self.size = self._searcher.num_docs

    def frequency(self, term: str) -> int:
        if " " in term:
            return int(self._searcher.search(self._term(term), 1).count)  # type: ignore[attr-defined]
        return self._searcher.doc_freq("text", term)

    def rarity(self, term: str) -> float:
        """Inverse document frequency, as BM25 has it."""
        count = self.frequency(term)
        return math.log(1 + (self.size - count + 0.5) / (count + 0.5))

    def vocabulary(self, prefix: str) -> list[tuple[str, int]]:
        return self._searcher.terms_with_prefix("text", prefix)

    def restriction(self, filters: Filters) -> list[Query]:
        """Filters as queries that every hit must match."""
        queries = []
        if filters.project is not None:
            queries.append(self._among("place", self._archive.places_of(filters.project)))
        if filters.agent or filters.session:
            queries.append(self._among("session", self._archive.sessions_of(filters)))
        if filters.role:
            queries.append(self._among("role", [ROLES.index(filters.role)]))
        if filters.since is not None or filters.until is not None:
            queries.append(self._range("time", filters.since or 0, 1 << 62 if filters.until is None else filters.until))
        if filters.after_id is not None:
            queries.append(self._range("key", key_of(filters.after_id + 1, 0), 1 << 62))
        return queries

    def best(self, terms: Iterable[str], restriction: Sequence[Query], limit: int) -> Scored:
        """The passages that best match any of the terms."""
        return self._top(Occur.Should, terms, restriction, limit)

    def holding(self, terms: Iterable[str], restriction: Sequence[Query], limit: int) -> Scored:
        """The passages that best match all of the terms."""
        return self._top(Occur.Must, terms, restriction, limit)

    def _top(self, occur: Occur, terms: Iterable[str], restriction: Sequence[Query], limit: int) -> Scored:
        """Ties at the cut go to the newer turn, then to the address, never to the index's own order."""
        query = self._within(Query.boolean_query([(occur, self._term(term)) for term in terms]), restriction)
        hits = self._scored(query, limit * 2)
        if len(hits) <= limit:
            return hits
        cut = hits[limit - 1][1]
        if hits[-1][1] == cut and len(hits) == limit * 2:
            hits = self._scored(query, max(MAX_TIES, limit * 2))
        above = [hit for hit in hits if hit[1] > cut]
        tied = self._archive.newest_first([key for key, score in hits if score == cut])
        return above + [(key, cut) for key in tied[: limit - len(above)]]

    def in_turns(self, terms: Iterable[str], turn_ids: Iterable[int]) -> dict[str, Scored]:
        """For each term, its score in every passage of some turns."""
        among = [self._among("turn", turn_ids)]
        limit = max(1, self._searcher.search(among[0], 1).count)  # type: ignore[attr-defined]
        return {term: self._scored(self._within(self._term(term), among), limit) for term in terms}

    def by_session(self, term: str) -> dict[int, int]:
        """How many passages of each session hold a term."""
        request = {"sessions": {"terms": {"field": "session", "size": 60_000, "segment_size": 60_000}}}
        buckets = self._searcher.aggregate(self._term(term), request)["sessions"]["buckets"]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}

    def _scored(self, query: Query, limit: int) -> Scored:
        hits = self._searcher.search(query, limit, count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        # The last digits of a sum depend on how the index happens to be segmented.
        return [(int(key or 0), round(score, 3)) for key, (score, _) in zip(keys, hits, strict=True)]

    def _term(self, term: str) -> Query:
        if " " in term:
            return Query.phrase_query(self._schema, "text", list(term.split()))
        return Query.term_query(self._schema, "text", term, index_option="freq")

    def _among(self, field: str, values: Iterable[int]) -> Query:
        return Query.term_set_query(self._schema, field, list(values))

    def _range(self, field: str, first: int, end: int) -> Query:
        return Query.range_query(self._schema, field, FieldType.Unsigned, max(first, 0), max(end, 0), True, False)

    @staticmethod
    def _within(query: Query, restriction: Sequence[Query]) -> Query:
        unscored = [(Occur.Must, Query.const_score_query(other, 0.0)) for other in restriction]
        return Query.boolean_query([(Occur.Must, query), *unscored]) if unscored else query
