"""One search: turns that hold the query word for word, then the best of the rest."""

from collections.abc import Callable

from hippo.history.filters import Filters
from hippo.history.recall.hit import Hit, Recalled
from hippo.history.recall.query import read_query
from hippo.history.recall.quotes import find_quotes
from hippo.history.recall.ranking import Search
from hippo.history.recall.stored_vectors import Meaning
from hippo.history.store.archive import Archive
from hippo.history.store.passages import passage, turn_of
from hippo.history.store.word_search import WordSearch


def find_hits(
    text: str,
    limit: int,
    filters: Filters,
    archive: Archive,
    index: WordSearch,
    load_meaning: Callable[[], Meaning | None],
) -> Recalled:
    restriction = index.restriction(filters)
    quotes = find_quotes(text, archive, index, filters, restriction, limit)
    meaning = None if quotes else load_meaning()
    query = read_query(text, index, meaning.encoder.knows if meaning else lambda word: bool(quotes))
    terms = tuple(query.weights)
    hits = {q.turn.id: Hit(q.turn, q.text, round(q.closeness + q.score / (q.score + 10), 4), terms) for q in quotes}
    weak = not quotes
    if len(hits) < limit and (terms or meaning):
        search = Search(query, archive, index, filters, restriction)
        ranking = search.by_meaning(meaning, limit) if meaning else search.by_words(limit, settled=bool(quotes))
        weak = weak and search.is_weak(ranking)
        best: dict[int, tuple[int, float]] = {}
        for key, score in ranking:
            if turn_of(key) not in hits and len(best) < limit:
                best.setdefault(turn_of(key), (key, score))
        for turn in archive.turns(best).values():
            key, score = best[turn.id]
            hits[turn.id] = Hit(turn, passage(turn, key), score, terms, search.closest_sentence(key))
    ordered = sorted(hits.values(), key=lambda hit: (-hit.score, -hit.turn.time, hit.turn.session, hit.turn.ordinal))
    return Recalled(text, ordered[:limit], weak)
