"""Finding the nearest among many vectors that are stored as one byte a dimension."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.models.encoder import Floats, compact

_BLOCK = 2048  # rows widened to floats at a time, so that they stay in the processor's cache


def store_in(rows: NDArray[Any], vectors: Floats) -> None:
    """Fill in each row's `vector` and `scale`."""
    rows["vector"] = compact(vectors)
    rows["scale"] = 1 / np.maximum(np.linalg.norm(rows["vector"].astype(np.float32), axis=1), 1)


def similarities(rows: NDArray[Any], queries: Floats) -> Floats:
    """The cosine of each row's `vector`, whose length is 1 / `scale`, with a query, or with each of several.

    Whole numbers make the sums exact, so a row's place in the file cannot change its cosine.
    """
    whole = compact(queries).astype(np.float32)
    sums = np.empty((*whole.shape[:-1], len(rows)), np.float32)
    for at in range(0, len(rows), _BLOCK):
        sums[..., at : at + _BLOCK] = whole @ rows["vector"][at : at + _BLOCK].astype(np.float32).T
    lengths = np.maximum(np.linalg.norm(whole, axis=-1, keepdims=True), 1)
    return np.asarray(sums * rows["scale"] / lengths, dtype=np.float32)


def highest(cosines: Floats, limit: int) -> NDArray[np.intp]:
    """The positions of the highest cosines, best first. All that tie with the last are kept, for the caller to cut."""
    lowest = np.partition(cosines, -limit)[-limit] if len(cosines) > limit else -np.inf
    found = np.flatnonzero(cosines >= lowest)
    return found[np.argsort(-cosines[found])]
