"""The turns after a search's first hit that take up its subject again, since one of them may have reversed it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hippo.history.recall.hit import Hit
from hippo.history.store.indexes import passage, turn_of

if TYPE_CHECKING:
    from hippo.history.recall.query import WeighedQuery
    from hippo.history.recall.search import TurnRanker
    from hippo.history.recall.stored_vectors import StoredVectors
    from hippo.history.store.archive import Archive
    from hippo.history.store.word_search import Scored

MOST = 3
_CANDIDATES = 20


def find_later(
    hits: list[Hit],
    ranking: Scored,
    search: TurnRanker,
    query: WeighedQuery,
    archive: Archive,
    meaning: StoredVectors | None,
) -> list[Hit]:
    """Up to three of a search's own candidates, the oldest first."""
    first = hits[0].turn
    best: dict[int, tuple[int, float]] = {}
    for key, score in ranking[:_CANDIDATES]:
        place = search.places[turn_of(key)]  # type: ignore[attr-defined,unused-ignore]
        if place.spoken and place.time > first.time and len(best) < MOST:
            best.setdefault(turn_of(key), (key, score))
    turns = sorted(archive.turns(best).values(), key=lambda turn: turn.time)
    return [Hit(turn, passage(turn, best[turn.id][0]), best[turn.id][1], tuple(query.weights)) for turn in turns]
