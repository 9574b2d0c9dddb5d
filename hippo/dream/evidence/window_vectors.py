"""The window's stored vectors, compared with many claims in one product."""

from collections.abc import Sequence

import numpy as np

from hippo.history import Filters, History
from hippo.models.encoder import Encoder, Floats


class WindowMeaning:
    def __init__(self, history: History, encoder: Encoder, filters: Filters) -> None:
        self._encoder = encoder
        self._encoded: dict[str, Floats] = {}
        self._stored = history.vectors(filters)

    def nearest(self, queries: Sequence[str], limit: int) -> list[dict[int, float]]:
        """For each query, the cosines of its closest passages, by key."""
        encoded = self._encoder.encode_all(queries, 96, query=True)
        return self._stored.nearest(np.array([each.sentence for each in encoded]), limit)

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
