"""The window's stored vectors, compared with many claims in one product."""

from collections.abc import Sequence

import numpy as np

from hippo.history.store.archive import Archive, Filters
from hippo.history.store.vector_state import load_state
from hippo.history.store.vectors import make_rows, map_rows, turn_ids
from hippo.home import Home
from hippo.models.encoder import Encoder, Floats
from hippo.search.nearest import highest, similarities


class WindowMeaning:
    def __init__(self, home: Home, archive: Archive, encoder: Encoder, filters: Filters) -> None:
        self._archive = archive
        self._encoder = encoder
        self._encoded: dict[str, Floats] = {}
        state = load_state(home.vectors, archive, home.models.encoder_id)
        empty = make_rows([], np.zeros((0, encoder.width), np.float32))
        rows = map_rows(home.vectors, state) if state and state.size else empty
        where, values = archive.condition(filters)
        inside = [row[0] for row in archive.db.execute(f"SELECT id FROM turns t WHERE spoken AND {where}", values)]
        self._rows = rows[np.isin(turn_ids(rows), inside)]

    def nearest(self, queries: Sequence[str], limit: int) -> list[dict[int, float]]:
        """For each query, the cosines of its closest passages, by key."""
        if not len(self._rows):
            return [{} for _ in queries]
        found = []
        for cosines in similarities(self._rows, self._vectors(queries)):
            top = highest(cosines, limit)
            scores = dict(zip(self._rows["key"][top].tolist(), cosines[top].tolist(), strict=True))
            best = sorted(self._archive.newest_first(list(scores)), key=scores.__getitem__, reverse=True)[:limit]
            found.append({key: scores[key] for key in best})
        return found

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        if not pairs:
            return []
        left, right = (self._vectors(texts) for texts in zip(*pairs, strict=True))
        return [float(cosine) for cosine in np.einsum("ij,ij->i", left, right)]

    def _vectors(self, texts: Sequence[str]) -> Floats:
        missing = [text for text in dict.fromkeys(texts) if text not in self._encoded]
        for text, encoded in zip(missing, self._encoder.encode_all(missing, 96), strict=True):
            self._encoded[text] = encoded.sentence
        return np.array([self._encoded[text] for text in texts], np.float32)
