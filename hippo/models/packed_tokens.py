"""A text's token vectors in about 45 bytes a token, to be compared with a query's without encoding the text again.

Tokens that are nearly alike share one vector, and each dimension is rounded to -1, 0 or 1, five to a byte. The bytes
are the number of tokens, then each token's place among the vectors, then the vectors.
"""

import numpy as np

from hippo.models.encoder import Floats, unit

_ALIKE = 0.8  # cosine; it nearly halves the vectors, and loses far less than leaving out stop words does
_ZERO_WITHIN = 0.612  # standard deviations: the three levels with the least error, for a normal distribution
_KEPT = 0.9  # the cosine of a vector with its rounded self, by which rounding shrinks every other cosine
_PLACES = 3 ** np.arange(5, dtype=np.uint8)
_LEVELS = (np.arange(256)[:, None] // _PLACES % 3 - 1).astype(np.float32)  # by byte


def pack(tokens: Floats) -> bytes:
    """The bytes for up to 255 unit vectors."""
    count, width = tokens.shape
    alike = tokens @ tokens.T > _ALIKE
    places = np.zeros(count, np.uint8)
    free = np.ones(count, bool)
    groups = 0
    for token in range(count):
        if free[token]:
            group = alike[token] & free
            places[group] = groups
            free &= ~group
            groups += 1
    vectors = unit((places == np.arange(groups)[:, None]).astype(np.float32) @ tokens)
    digits = np.ones((groups, _bytes_for(width) * len(_PLACES)), np.uint8)
    digits[:, :width] = np.digitize(vectors * width**0.5, [-_ZERO_WITHIN, _ZERO_WITHIN])
    return bytes([count]) + places.tobytes() + (digits.reshape(-1, len(_PLACES)) @ _PLACES).tobytes()


def token_cosines(query: Floats, packed: bytes) -> Floats:
    """The cosines of a query's token vectors, a row for each, with each token that was packed."""
    data = np.frombuffer(packed, np.uint8)
    places, codes = data[1 : 1 + packed[0]], data[1 + packed[0] :]
    width = query.shape[1]
    vectors = _LEVELS.take(codes, axis=0).reshape(-1, _bytes_for(width) * len(_PLACES))[:, :width]
    lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1))
    return np.asarray((query @ vectors.T / (lengths * _KEPT))[:, places], np.float32)


def _bytes_for(width: int) -> int:
    return -(-width // len(_PLACES))
