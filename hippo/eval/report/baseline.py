"""`--baseline`: what moved since an earlier report, and whether it moved by more than noise."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from hippo.eval.report.results import FORMAT, About, CaseResult, Report, Shares, SuiteResult, figure, ratio
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.text.words import counted

if TYPE_CHECKING:
    from numpy.typing import NDArray

RESAMPLES = 2000
SEED = 0
_SHUFFLES = 10_000
_FALSE_ALARMS = 0.05  # the share of runs that may be called worse by chance, over all their figures
_SMALL_COST = 0.1  # a cost that moves by this share or less is no better or worse: a longer note adds to every run
_MAX_BYTES = 256 << 20
# The figures that lead a comparison, and by which a run is better or worse. In any other suite, all of them do.
_LEADING = {
    "recall": ("hit@1", "mrr", "weak", "confident"),
    "session": ("mrr", "served"),
    "search": ("mrr", "served"),
    "all": (),
    "replay": ("fired", "tokens", "offered"),
    "work": ("with", "without", "tokens_with"),
}
# Of most figures, more is better. Less is better of these, and of the next it is neither.
_LESS_IS_BETTER = re.compile(r"work\.\w+_with")  # a run's costs
_NEITHER = re.compile(r"replay\.(fired|quiet|tokens|pointed)|work\..*without")
_CONDITIONS = {
    "hash": "the hashes differ",
    "encoder": "the encoder differs",
    "token_counter": "the token counter differs",
    "budget": "the budget differs",
    "model": "the model differs",
    "pack": "the core pack differs",
}


class _OldCase(msgspec.Struct):
    question: str
    passed: bool
    result: str
    shares: Shares
    surface: str = ""


_Pair = tuple[_OldCase, CaseResult]


class _OldSuite(msgspec.Struct):
    cases: list[_OldCase]


class Baseline(msgspec.Struct):
    about: About
    suites: dict[str, _OldSuite]


def read_baseline(path: Path, kind: str) -> Baseline:
    """An earlier `--json` report, which must be of the same kind as this run: set, cases or here."""
    try:
        old = json.loads(read_text(path, _MAX_BYTES))
        if old["format"] > FORMAT:
            raise HippoError(f"{path} is a report from a newer hippo; upgrade hippo")
        suites = {name: value for name, value in old.items() if isinstance(value, dict) and "cases" in value}
        baseline = msgspec.convert({"about": old["about"], "suites": suites}, Baseline)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError):
        raise HippoError(f"{path} is not an eval report; write one with `hippo eval --json > FILE`") from None
    if baseline.about.kind != kind:
        raise HippoError(f"{path} measures other things: reports of a set, a cases file and --here cannot be compared")
    return baseline


def compare(report: Report, old: Baseline) -> dict[str, Any]:
    """The comparison, as the report's JSON holds it under `baseline`."""
    then = vars(old.about)
    now = vars(report.about)
    differences = [
        f"{what}: {then[key]} then, {now[key]} now" for key, what in _CONDITIONS.items() if then[key] != now[key]
    ]
    if report.about.hashes and then["hash"] != now["hash"]:
        differences[:1] = [
            f"the {what} differ" for what in now["hashes"] if then["hashes"].get(what) != now["hashes"][what]
        ]
    pairs = {suite.name: _pairs(suite, old.suites[suite.name]) for suite in report.suites if suite.name in old.suites}
    compared = [suite for suite in report.suites if suite.name in pairs]
    # A figure that is the same in every case cannot raise a false alarm, so it does not count against the others.
    chances = sum(
        any(a.shares.get(metric) != b.shares.get(metric) for a, b in pairs[suite.name])
        for suite in compared
        for metric in suite.metric_names
        if _is_judged(suite.name, metric)
    )
    suites = {suite.name: _compare(suite, old.suites[suite.name], pairs[suite.name], chances) for suite in compared}
    return {"started": old.about.started, "differences": differences, "suites": suites}


def leading_changes(comparison: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The changes in the few figures that matter, by SUITE.METRIC."""
    return {
        f"{name}.{metric}": change
        for name, suite in comparison["suites"].items()
        for metric, change in suite["metrics"].items()
        if _leads(name, metric)
    }


def regressions(report: Report, old: Baseline, comparison: dict[str, Any]) -> list[str]:
    """The reasons for `--fail-if-worse` to fail: a figure is worse, or nothing can show that it is not."""
    changes = leading_changes(comparison)
    reasons = [
        f"{name} is worse than the baseline beyond noise: {figure(change['old'])} then, {figure(change['new'])} now"
        for name, change in changes.items()
        if change["verdict"] == "worse"
    ]
    reasons += [
        f"{name} fell from {figure(change['old'])} to {figure(change['new'])}, on too few cases to put down to noise"
        for name, change in changes.items()
        if change["too_few"] and change["verdict"] == "maybe worse" and change["change"] < 0
    ]
    for name, suite in old.suites.items():
        if not any(_is_judged(name, metric) and n for case in suite.cases for metric, (_, n) in case.shares.items()):
            continue
        now = comparison["suites"].get(name)
        if not (now and now["paired"]):
            reasons.append(f"this run shares no {name} case with the baseline, so it may be worse")
        elif now["removed"] and any(absent.suite == name for absent in report.not_run):
            reasons.append(f"this run lacks the baseline's {counted(now['removed'], f'{name} case')}, and may be worse")
    if not (reasons or any(change["judged"] for change in changes.values())):
        reasons.append("this run shares no figure with the baseline that can be worse; write some cases first")
    return reasons


def _leads(suite: str, metric: str) -> bool:
    return suite not in _LEADING or metric in _LEADING[suite]


def _direction(suite: str, metric: str) -> int:
    """The sign of a change for the better, or 0 if no change is."""
    if _NEITHER.fullmatch(f"{suite}.{metric}"):
        return 0
    return -1 if _LESS_IS_BETTER.fullmatch(f"{suite}.{metric}") else 1


def _is_judged(suite: str, metric: str) -> bool:
    return _leads(suite, metric) and _direction(suite, metric) != 0


def _numbered(names: Iterable[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """Each name with how often it has come so far, so that repeats of a question are paired in their order."""
    seen = Counter[tuple[str, str]]()
    keys = []
    for name in names:
        seen[name] += 1
        keys.append((*name, seen[name]))
    return keys


def _pairs(suite: SuiteResult, old_suite: _OldSuite) -> list[_Pair]:
    """The cases that both runs hold."""
    old = dict(zip(_numbered((case.surface, case.question) for case in old_suite.cases), old_suite.cases, strict=True))
    keys = _numbered((case.extra.get("surface", ""), case.question) for case in suite.cases)
    return [(old[key], case) for key, case in zip(keys, suite.cases, strict=True) if key in old]


def _change(suite: str, metric: str, pairs: list[_Pair], chances: int) -> dict[str, Any] | None:
    """How one figure moved, over the cases that have it in both runs. None if either run lacks it."""
    both = [(a.shares, b.shares) for a, b in pairs if metric in a.shares and metric in b.shares]
    before = [shares for shares, _ in both]
    after = [shares for _, shares in both]
    then = ratio(before, metric)
    now = ratio(after, metric)
    if then is None or now is None:
        return None
    low, high = paired_interval(before, after, metric)
    is_judged = _is_judged(suite, metric)
    direction = _direction(suite, metric)
    # The test could not call the figure worse even if every case with something to lose had lost it.
    can_lose = len(before) if direction < 0 else sum(shares[metric][0] > 0 for shares in before)
    too_few = is_judged and 0.5**can_lose * max(chances, 1) > _FALSE_ALARMS
    if too_few and direction > 0 and round(now - then, 9) < 0:
        verdict = "maybe worse"
    elif low <= 0 <= high:
        verdict = "within noise"
    elif not direction or (direction < 0 and abs(now - then) <= _SMALL_COST * then):
        verdict = "more" if now > then else "less"
    else:
        verdict = "better" if (now - then) * direction > 0 else "worse"
        if _chance_of(before, after, metric) * max(chances, 1) > _FALSE_ALARMS:
            verdict = f"maybe {verdict}"
    moved = {"change": round(now - then, 9), "interval": [low, high], "within_noise": low <= 0 <= high}
    return {"old": then, "new": now, **moved, "judged": is_judged, "too_few": too_few, "verdict": verdict}


def _compare(suite: SuiteResult, old: _OldSuite, pairs: list[_Pair], chances: int) -> dict[str, Any]:
    changes = {name: change for name in suite.metric_names if (change := _change(suite.name, name, pairs, chances))}
    cases = [
        {"question": b.question, "old": a.result, "new": b.result, "passed": b.passed, "flipped": a.passed != b.passed}
        for a, b in pairs
        if (a.passed, a.result) != (b.passed, b.result)
    ]
    counts = {"paired": len(pairs), "added": len(suite.cases) - len(pairs), "removed": len(old.cases) - len(pairs)}
    return {**counts, "metrics": changes, "cases": cases}


def _parts(before: Sequence[Shares], after: Sequence[Shares], metric: str) -> "NDArray[Any]":
    """A row for each case that counts in a metric: its numerator and denominator then, and the same now."""
    import numpy as np

    pairs = zip(before, after, strict=True)
    parts = np.array([[*old.get(metric, (0, 0)), *new.get(metric, (0, 0))] for old, new in pairs], float)
    counting: NDArray[Any] = parts[parts[:, 1] + parts[:, 3] > 0]
    return counting


def _changes(sums: "NDArray[Any]") -> "NDArray[Any]":
    """The metric's change for each row of summed parts that has it both then and now."""
    sums = sums[(sums[:, 1] > 0) & (sums[:, 3] > 0)]
    changes: NDArray[Any] = sums[:, 2] / sums[:, 3] - sums[:, 0] / sums[:, 1]
    return changes


def _chance_of(before: Sequence[Shares], after: Sequence[Shares], metric: str) -> float:
    """How often the metric moves as far, in the same direction, when each case's two results are swapped at random.

    Unlike a bootstrap, this holds on a few cases: two runs of an agent that both cost more are a matter of chance.
    """
    import numpy as np

    parts = _parts(before, after, metric)
    sums = parts.sum(axis=0, keepdims=True)
    (change,) = _changes(sums)
    swaps = np.random.RandomState(SEED).randint(2, size=(_SHUFFLES, len(parts)), dtype=np.int8)
    shuffled = _changes(sums + swaps @ (parts[:, [2, 3, 0, 1]] - parts))
    return float(np.mean(shuffled * np.sign(change) >= abs(change) - 1e-9))


def paired_interval(before: Sequence[Shares], after: Sequence[Shares], metric: str) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for a metric's change, resampling cases with both their results."""
    import numpy as np

    parts = _parts(before, after, metric)
    if len(parts) < 2:
        return -1.0, 1.0  # one case says nothing about spread
    draws = np.random.RandomState(SEED).multinomial(len(parts), np.full(len(parts), 1 / len(parts)), RESAMPLES)
    low, high = np.quantile(_changes(draws @ parts), [0.025, 0.975])
    return round(float(low), 9), round(float(high), 9)
