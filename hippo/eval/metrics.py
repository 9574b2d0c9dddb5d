"""Measures of a ranking, as trec_eval defines them for binary relevance, and the curve of found against precision."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence

from hippo.eval.report.results import Curve, Point, Shares, ratio

CUTOFFS = (1, 3, 5, 10)
_MOST_POINTS = 150


def first_rank(ranking: Sequence[str], expected: Collection[str]) -> int | None:
    return next((rank for rank, item in enumerate(ranking, 1) if item in expected), None)


def hit(ranking: Sequence[str], expected: Collection[str], k: int) -> float:
    """1 if any expected item is in the top k, else 0."""
    return float(first_rank(ranking[:k], expected) is not None)


def mrr(ranking: Sequence[str], expected: Collection[str], k: int) -> float:
    rank = first_rank(ranking[:k], expected)
    return 1 / rank if rank else 0.0


def ndcg(ranking: Sequence[str], expected: Collection[str], k: int) -> float:
    gain = sum(1 / math.log2(rank + 1) for rank, item in enumerate(ranking[:k], 1) if item in expected)
    return gain / sum(1 / math.log2(rank + 1) for rank in range(1, min(k, len(expected)) + 1))


def recall(ranking: Sequence[str], expected: Collection[str], k: int) -> float:
    return sum(item in expected for item in ranking[:k]) / len(expected)


def precision(ranking: Sequence[str], expected: Collection[str], k: int) -> float:
    """The share of the top k that is expected. It is divided by k even where the ranking is shorter."""
    return sum(item in expected for item in ranking[:k]) / k


AT_CUTOFF: dict[str, Callable[[Sequence[str], Collection[str], int], float]] = {
    measure.__name__: measure for measure in (hit, mrr, ndcg, recall, precision)
}
NAMES = (*(f"{name}@{k}" for name in AT_CUTOFF for k in CUTOFFS), "mrr", "r-precision")


def measure(ranking: Sequence[str], expected: Collection[str]) -> dict[str, float]:
    """Every measure in `NAMES` for one ranking. At least one item must be expected."""
    values = {f"{name}@{k}": at(ranking, expected, k) for name, at in AT_CUTOFF.items() for k in CUTOFFS}
    whole = {"mrr": mrr(ranking, expected, len(ranking)), "r-precision": precision(ranking, expected, len(expected))}
    return values | whole


def trade_off(shares_at: Callable[[float], list[Shares]], scores: Iterable[float], floor: float) -> Curve | None:
    """The curve of found against precision, trying the scores as floors. None if no case expects anything."""

    def at(floor: float) -> Point | None:
        shares = shares_at(floor)
        found = ratio(shares, "found")
        return None if found is None else Point(floor, found, ratio(shares, "precision") or 0)

    floors = sorted(set(scores))
    points = [point for each in floors[:: len(floors) // _MOST_POINTS + 1] if (point := at(each))]
    today = at(floor)
    return Curve("found", "precision", points, today) if today else None
