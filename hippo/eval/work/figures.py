"""The figures of paired runs, and how far their difference can be trusted."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from hippo.eval.report.results import Shares
from hippo.eval.work.trials import ARMS, Pair
from hippo.text.words import counted

PASSES = (*ARMS, "difference")
COSTS = ("tokens", "dollars", "turns", "seconds")  # of one run, on average
COST_METRICS = tuple(f"{cost}_{arm}" for cost in COSTS for arm in ARMS)
_Z = 1.959964
_SMALL = 0.1  # a difference within this counts as none


def shares_of(pairs: Sequence[Pair], kind: str) -> Shares:
    """What one case adds to the figures: the means over its pairs that have both grades."""
    whole = [pair for pair in pairs if all(trial.grade for trial in pair)]
    if not whole:
        return {}
    passes = [fmean(bool(it.grade and it.grade.passed) for it in arm) for arm in zip(*whole, strict=True)]
    values = dict(zip(PASSES, [*passes, passes[0] - passes[1]], strict=True))
    values |= {f"{kind}.{name}": value for name, value in values.items()}
    for cost in COSTS:
        told = [both for pair in whole if None not in (both := [getattr(trial.work, cost) for trial in pair])]
        values |= {f"{cost}_{arm}": fmean(both[at] for both in told) for at, arm in enumerate(ARMS) if told}
    return {name: (value, 1) for name, value in values.items()}


def interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of the cases' differences, each from -1 to 1.

    As in Bonett and Price's interval for paired shares, one win and one loss are added first, so that cases which all
    agree leave doubt. With Student's t, it takes six wins and no loss to exclude 0, as it does in an exact sign test.
    """
    if len(differences) < 3:
        return -1.0, 1.0
    padded = [*differences, -1, 1]
    middle = fmean(padded)
    reach = _t(len(differences) - 1) * stdev(padded) / math.sqrt(len(padded))
    return round(max(-1.0, middle - reach), 9), round(min(1.0, middle + reach), 9)


def _t(freedom: int) -> float:
    """The 97.5th percentile of Student's t, by Fisher's expansion."""
    terms = (_Z, (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96, 2.5558, 1.5895)
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def verdict(differences: Sequence[float]) -> str:
    """What the cases show, in a sentence."""
    low, high = interval(differences)
    cases = counted(len(differences), "case")
    if low > 0 or high < 0:
        return f"The agent did {'better' if low > 0 else 'worse'} with hippo, by more than chance explains on {cases}."
    if max(-low, high) <= _SMALL:
        return f"On {cases}, hippo changed the share that passes by no more than {_SMALL * 100:.0f} points."
    return f"There are too few runs to tell whether hippo helps: on {cases}, the interval includes 0. Add cases."
