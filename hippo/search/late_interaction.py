"""Late interaction: how well each of a query's tokens is answered by its closest token in a text."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from hippo.models.encoder import Encoded, Floats
from hippo.text.words import STOP_WORDS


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


def by_word(query: Encoded, matches: Floats) -> Floats:
    """`closest` cosines with each piece given its word's mean, as a piece of a rare word may match by chance."""
    words = np.cumsum(np.logical_not(_continuations(query.pieces)))
    same = words[:, None] == words
    return np.asarray(matches @ (same / same.sum(axis=0)), dtype=np.float32)


def _continuations(pieces: list[str]) -> list[bool]:
    """Which pieces go on a word. Some tokenizers mark those, and others mark the pieces that start one."""
    if any(piece.startswith(("▁", "Ġ")) for piece in pieces):
        return [piece.isalnum() and before.lstrip("▁Ġ").isalnum() for before, piece in pairwise(["", *pieces])]
    return [piece.startswith("##") for piece in pieces]


def closest(query: Encoded, tokens: Floats) -> Floats:
    """Each query token's best cosine among some token vectors."""
    return np.asarray((query.tokens @ tokens.T).max(axis=1, initial=0.0), dtype=np.float32)
