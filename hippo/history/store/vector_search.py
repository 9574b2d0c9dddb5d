"""The stored vectors of some turns, compared with many queries in one product."""

import numpy as np

from hippo.history.filters import Filters
from hippo.history.store.archive import Archive
from hippo.history.store.selection import Selection
from hippo.history.store.vector_state import load_state
from hippo.history.store.vectors import make_rows, map_rows, turn_ids
from hippo.home import Home
from hippo.models.encoder import Floats
from hippo.models.similarity import highest, similarities


class VectorSearch:
    def __init__(self, home: Home, archive: Archive, filters: Filters) -> None:
        self._archive = archive
        self._rows = make_rows([], np.zeros((0, 0), np.float32))
        if state := load_state(home.vectors, archive, home.models.encoder_id):
            rows = map_rows(home.vectors, state)
            self._rows = rows[np.isin(turn_ids(rows), Selection(archive, filters).spoken_ids())]

    def nearest(self, queries: Floats, limit: int) -> list[dict[int, float]]:
        """For each query, the cosines of its closest passages, by key."""
        if not len(self._rows):
            return [{} for _ in queries]
        found = []
        for cosines in similarities(self._rows, queries):
            top = highest(cosines, limit)
            scores = dict(zip(self._rows["key"][top].tolist(), cosines[top].tolist(), strict=True))
            best = sorted(self._archive.newest_first(list(scores)), key=scores.__getitem__, reverse=True)[:limit]
            found.append({key: scores[key] for key in best})
        return found
