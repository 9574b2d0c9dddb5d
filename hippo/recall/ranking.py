"""Ranking passages by words and meaning together."""

from collections.abc import Sequence

from tantivy import Query as Restriction

from hippo.recall.meaning import Meaning
from hippo.recall.query import Query
from hippo.store.archive import Archive, Filters
from hippo.store.passages import passage, turn_of
from hippo.store.word_search import WordSearch
from hippo.words import stems


def rank_passages(
    query: Query,
    archive: Archive,
    words: WordSearch,
    meaning: Meaning | None,
    filters: Filters,
    restriction: Sequence[Restriction],
    limit: int,
) -> dict[int, float]:
    """Scores from 0 to 1, by passage key."""
    total = sum(query.rarity[term] for term in query.weights) * 2.2 or 1
    scores = {key: score / total for key, score in words.best(query.weights, restriction, max(200, limit * 3))}
    if meaning is None:
        return scores
    from hippo.models.late import closest, token_weights

    encoded = meaning.encoder.encode(query.text)
    near = meaning.nearest(encoded.sentence, filters, 100)
    first = {key: scores.get(key, 0) * 0.5 + near.get(key, 0.25) for key in {*scores, *near}}
    top = sorted(first, key=lambda key: -first[key])[:40]
    turns = archive.turns(map(turn_of, top))
    weights = token_weights(encoded, lambda word: query.rarity.get((stems(word) or [""])[0], 1.0))
    result = {key: score / 100 for key, score in first.items()}
    for key, item in zip(
        top, meaning.encoder.encode_all([passage(turns[turn_of(k)], k) for k in top], 128), strict=True
    ):
        late = float(closest(encoded, item.tokens) @ weights)
        result[key] = 0.4 * float(item.sentence @ encoded.sentence) + 0.5 * late + 0.1 * scores.get(key, 0)
    return result
