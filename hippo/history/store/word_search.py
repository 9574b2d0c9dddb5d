"""Searching the word index. Queries are built from terms, never parsed, so no text is ever syntax."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tantivy import FieldType, Occur, Query

from hippo.agents.turn import ROLES
from hippo.history.filters import Filters
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import key_of
from hippo.history.store.word_index import faults, open_index
from hippo.text.bm25 import rarity
from hippo.text.spelling import slips_allowed
from hippo.text.words import analyzer

Scored = list[tuple[int, float]]  # passage keys with their scores, best first
Restriction = Sequence[Query]  # what every hit must match
MAX_TERMS = 24  # as many as a 32-bit float has bits for: see `terms_in`
MAX_TIES = 20_000


def cut_fairly(hits: Scored, limit: int, archive: Archive) -> Scored:
    """The best few. Ties at the cut go to the newer turn, then to the address, never to an index's own order."""
    if len(hits) <= limit:
        return hits
    cut = hits[limit - 1][1]
    above = [hit for hit in hits if hit[1] > cut]
    tied = archive.newest_first([key for key, score in hits if score == cut])
    return above + [(key, cut) for key in tied[: limit - len(above)]]


class WordSearch:
    """Finds passages by terms. A term is a stem, standing for all its forms, or words that must stand in a row."""

    @faults()
    def __init__(self, folder: Path, archive: Archive) -> None:
        index = open_index(folder)
        self._schema = index.schema
        self._searcher = index.searcher()
        self._archive = archive
        self._forms: dict[str, dict[str, int]] = {}
        self.size = self._searcher.num_docs

    def forms(self, term: str) -> dict[str, int]:
        """The indexed words that a term stands for, and how many passages hold each."""
        if term not in self._forms:
            if " " in term or not (term.isascii() and term.isalnum()) or len(term) < 3:
                found = [(term, self.count(term))]
            else:
                # The stemmer can change a stem's last letter: hoping to hope, try to tri, ability to abil.
                near = self.vocabulary(term[:-1] if term[-1] in "eil" else term)
                near = [(word, count) for word, count in near if len(word) <= len(term) + 9 and word.isascii()]
                their_stems = analyzer().analyze(" ".join(word for word, _ in near))
                found = [entry for entry, stem in zip(near, their_stems, strict=True) if stem == term]
            self._forms[term] = {word: count for word, count in found if count}
        return self._forms[term]

    @faults()
    def count(self, words: str) -> int:
        """How many passages hold exactly this word, or these words in a row."""
        if " " in words:
            return int(self._searcher.search(self._exactly(words), 1).count)  # type: ignore[attr-defined]
        return self._searcher.doc_freq("text", words)

    def size_within(self, restriction: Restriction) -> int:
        """How many passages a search is among."""
        if not restriction:
            return self.size
        return int(self._searcher.search(self._within(Query.all_query(), restriction), 1).count)  # type: ignore[attr-defined]

    def rarity(self, term: str) -> float:
        """Inverse document frequency, as BM25 has it."""
        return rarity(sum(self.forms(term).values()), self.size)

    @faults()
    def vocabulary(self, prefix: str) -> list[tuple[str, int]]:
        return self._searcher.terms_with_prefix("text", prefix)

    @faults()
    def holds_near(self, word: str) -> bool:
        """Whether some indexed word is within a typo of this one. That is quicker than finding the word."""
        query = Query.fuzzy_term_query(self._schema, "text", word, slips_allowed(word))
        return bool(self._searcher.search(query, 1, count=False).hits)

    def restriction(self, filters: Filters) -> list[Query]:
        """The filters and `exclude`, as queries that every hit must match."""
        queries = []
        if filters.project is not None:
            queries.append(self._among("place", self._archive.places_of(filters.project)))
        if hidden := self._archive.hidden_places:
            others = [(Occur.Must, Query.all_query()), (Occur.MustNot, self._among("place", hidden))]
            queries.append(Query.boolean_query(others))
        if filters.narrows_sessions:
            queries.append(self._among("session", self._archive.sessions_of(filters)))
        if filters.role:
            queries.append(self.by_roles(filters.role))
        if filters.since is not None or filters.until is not None:
            queries.append(self._range("time", filters.since or 0, 1 << 62 if filters.until is None else filters.until))
        if filters.after_id is not None:
            queries.append(self._range("key", key_of(filters.after_id + 1, 0), 1 << 62))
        return queries

    def by_roles(self, *roles: str) -> Query:
        return self._among("role", map(ROLES.index, roles))

    def best(self, terms: Iterable[str], restriction: Restriction, limit: int) -> Scored:
        """The passages that best match any of the terms, by BM25. A rare form counts no more than its stem."""
        clauses = [
            (Occur.Should, Query.boost_query(self._exactly(word), self.rarity(term) / rarity(count, self.size)))
            for term in terms
            for word, count in self.forms(term).items()
        ]
        return self._top(Query.boolean_query(clauses), restriction, limit)

    def holding(self, phrases: Iterable[str], restriction: Restriction, limit: int) -> Scored:
        """The passages that hold all of some words or phrases, in exactly these forms."""
        query = Query.boolean_query([(Occur.Must, self._exactly(phrase)) for phrase in phrases])
        return self._top(query, restriction, limit)

    @faults()
    def terms_in(self, terms: Sequence[str], turn_ids: Iterable[int]) -> dict[int, int]:
        """For each passage of some turns, a bit for each term that it holds. Tantivy sums the bits as a score."""
        bits = [(Occur.Should, Query.const_score_query(self._any(term), 1 << at)) for at, term in enumerate(terms)]
        query = self._within(Query.boolean_query(bits), [self._among("turn", turn_ids)])
        at_most = min(self.size, sum(count for term in terms for count in self.forms(term).values()))
        return {key: int(mask) for key, mask in self._scored(query, max(1, at_most))}

    @faults()
    def by_session(self, term: str) -> dict[int, int]:
        """How many passages of each session hold a term."""
        request = {"sessions": {"terms": {"field": "session", "size": 60_000, "segment_size": 60_000}}}
        buckets = self._searcher.aggregate(self._any(term), request)["sessions"]["buckets"]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}

    def _top(self, query: Query, restriction: Restriction, limit: int) -> Scored:
        query = self._within(query, restriction)
        hits = self._scored(query, limit * 2)
        if len(hits) == limit * 2 and hits[-1][1] == hits[limit - 1][1]:
            hits = self._scored(query, max(MAX_TIES, limit * 2))
        return cut_fairly(hits, limit, self._archive)

    @faults()
    def _scored(self, query: Query, limit: int) -> Scored:
        hits = self._searcher.search(query, limit, count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        # The last digits of a sum depend on how the index happens to be segmented.
        return [(int(key or 0), round(score, 3)) for key, (score, _) in zip(keys, hits, strict=True)]

    def _exactly(self, words: str) -> Query:
        if " " in words:
            return Query.phrase_query(self._schema, "text", list(words.split()))
        return Query.term_query(self._schema, "text", words, index_option="freq")

    def _any(self, term: str) -> Query:
        return Query.boolean_query([(Occur.Should, self._exactly(word)) for word in self.forms(term)])

    def _among(self, field: str, values: Iterable[int]) -> Query:
        return Query.term_set_query(self._schema, field, list(values))

    def _range(self, field: str, first: int, end: int) -> Query:
        return Query.range_query(self._schema, field, FieldType.Unsigned, max(first, 0), max(end, 0), True, False)

    @staticmethod
    def _within(query: Query, restriction: Restriction) -> Query:
        unscored = [(Occur.Must, Query.const_score_query(other, 0.0)) for other in restriction]
        return Query.boolean_query([(Occur.Must, query), *unscored]) if unscored else query
