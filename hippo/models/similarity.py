"""Comparing the encoder's vectors: whole texts by cosine, and token by token (late interaction)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.models.encoder import Encoded, Floats, compact
from hippo.text.words import STOP_WORDS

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


def token_weights(query: Encoded, weigh: Callable[[str], float]) -> Floats:
    """Each word's weight shared among its pieces, adding up to 1. Stop words and punctuation get none."""
    words: list[list[str]] = []
    for piece, continues in zip(query.pieces, _continuations(query.pieces), strict=True):
        if not (continues and words):
            words.append([])
        words[-1].append(piece.lstrip("▁Ġ").removeprefix("##"))
    weights: list[float] = []
    for pieces in words:
        word = "".join(pieces).lower()
        weight = weigh(word) if word.isalnum() and word not in STOP_WORDS else 0.0
        weights += [weight / len(pieces)] * len(pieces)
    shares = np.array(weights if any(weights) else [1.0] * len(weights), np.float32)
    return np.asarray(shares / max(float(shares.sum()), 1e-9), dtype=np.float32)


def _continuations(pieces: list[str]) -> list[bool]:
    """Whether each piece continues a word. Some tokenizers mark such pieces, and others those that start a word."""
    if any(piece.startswith(("▁", "Ġ")) for piece in pieces):
        return [piece.isalnum() and before.lstrip("▁Ġ").isalnum() for before, piece in pairwise(["", *pieces])]
    return [piece.startswith("##") for piece in pieces]


def closest(query: Encoded, tokens: Floats) -> Floats:
    """Each query token's best cosine among some token vectors."""
    return np.asarray((query.tokens @ tokens.T).max(axis=1, initial=0.0), dtype=np.float32)
