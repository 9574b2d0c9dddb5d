"""One search: turns that hold the query word for word, then the best of the rest."""

from collections.abc import Callable

from hippo.history.filters import Filters
from hippo.history.recall.hit import Hit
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
) -> list[Hit]:
    restriction = index.restriction(filters)
    quotes = find_quotes(text, archive, index, filters, restriction, limit)
    meaning = None if quotes else load_meaning()
    query = read_query(text, index, meaning.encoder.knows if meaning else lambda word: bool(quotes))
    terms = tuple(query.weights)
    hits = {q.turn.id: Hit(q.turn, q.text, round(q.closeness + q.score / (q.score + 10), 4), terms) for q in quotes}
    if len(hits) < limit and (terms or meaning):
        search = Search(archive, index, filters, restriction)
        if meaning:
            scores = search.by_meaning(query, meaning, limit)
        else:
            scores = search.by_words(query, limit, settled=bool(quotes))
        best: dict[int, int] = {}
        for key in sorted(archive.newest_first(list(scores)), key=lambda key: -round(scores[key], 5)):
            if turn_of(key) not in hits and len(best) < limit:
                best.setdefault(turn_of(key), key)
        for turn in archive.turns(best).values():
            key = best[turn.id]
            hits[turn.id] = Hit(turn, passage(turn, key), round(scores[key], 5), terms)
    return sorted(hits.values(), key=lambda hit: (-hit.score, -hit.turn.time, hit.turn.session, hit.turn.ordinal))[
        :limit
    ]
