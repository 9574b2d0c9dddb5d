"""What the floor trades: found against precision, worked out from the scores of one run."""

from collections.abc import Callable, Iterable, Sequence

from hippo.context.ranked import BELOW_FLOOR, SERVED, Ranked
from hippo.eval.results import Curve, Point, Shares, ratio

_MOST_POINTS = 150


def deciding(ranking: Sequence[Ranked]) -> Ranked | None:
    """What decides whether anything is served: the best of what was, or would have been but for the floor."""
    open_to_it = [ranked for ranked in ranking if ranked.fate in (SERVED, BELOW_FLOOR)]
    return max(open_to_it, key=lambda ranked: ranked.score, default=None)


def trade_off(shares_at: Callable[[float], list[Shares]], scores: Iterable[float], floor: float) -> Curve | None:
    """A point for each of the scores at which something changes. None where no case expects anything."""

    def at(floor: float) -> Point | None:
        shares = shares_at(floor)
        found = ratio(shares, "found")
        return None if found is None else Point(floor, found, ratio(shares, "precision") or 0)

    floors = sorted(set(scores))
    points = [point for each in floors[:: len(floors) // _MOST_POINTS + 1] if (point := at(each))]
    today = at(floor)
    return Curve("found", "precision", points, today) if today else None


def overlap(listed: Sequence[str], expected: Sequence[str]) -> Shares:
    found = sum(item in listed for item in expected)
    return {"found": (found, len(expected)), "precision": (found, len(listed))}
