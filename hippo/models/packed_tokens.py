"""A text's token vectors in about 45 bytes a token, to be compared with a query's without encoding the text again.

Tokens that are nearly alike share one vector, and each dimension is rounded to -1, 0 or 1, five to a byte. The bytes
are the number of tokens, then each token's place among the vectors, then the vectors.
"""

import numpy as np

from hippo.models.encoder import Floats, unit

_ALIKE = 0.8  # cosine; it nearly halves the vectors, and loses far less than leaving out stop words does
_ZERO_WITHIN = 0.612  # standard deviations: the three levels with the least error, for a normal distribution
_KEPT = 0.9  # the cosine of a vector with its rounded self, by which rounding shrinks every other cosine
_PLACES = 3 ** np.arange(5, dtype=np.float32)
_LEVELS = (np.arange(256)[:, None] // _PLACES % 3 - 1).astype(np.float32)  # by byte


def pack(tokens: Floats) -> bytes:
    """The bytes for up to 255 unit vectors."""
    count, width = tokens.shape
    leaders = list(range(count))  # each token joins the first like it that has not joined another
    for pair in np.flatnonzero(tokens @ tokens.T > _ALIKE).tolist():
        first, second = divmod(pair, count)
        if leaders[first] == first < second == leaders[second]:
            leaders[second] = first
    groups: dict[int, int] = {}
    places = np.array([groups.setdefault(leader, len(groups)) for leader in leaders], np.uint8)
    vectors = np.zeros((len(groups), _bytes_for(width) * len(_PLACES)), np.float32)
    vectors[:, :width] = unit((places == np.arange(len(groups))[:, None]).astype(np.float32) @ tokens)
    edge = _ZERO_WITHIN / width**0.5
    digits = (vectors > -edge).astype(np.float32) + (vectors > edge)
    codes = np.asarray(digits.reshape(-1, len(_PLACES)) @ _PLACES, np.uint8)
    return bytes([count]) + places.tobytes() + codes.tobytes()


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
