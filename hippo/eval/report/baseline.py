"""`--baseline`: what moved since an earlier report, and whether it moved by more than noise."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hippo.eval.report.results import FORMAT, About, Report, Shares, SuiteResult, ratio
from hippo.system.errors import HippoError
from hippo.system.files import read_text

RESAMPLES = 2000
SEED = 0
_MAX_BYTES = 256 << 20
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
    suites = {
        suite.name: _compare(suite, old.suites[suite.name].cases) for suite in report.suites if suite.name in old.suites
    }
    return {"started": old.about.started, "differences": differences, "suites": suites}


def _numbered(names: Iterable[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """Each name with how often it has come so far, so that repeats of a question are paired in their order."""
    seen = Counter[tuple[str, str]]()
    keys = []
    for name in names:
        seen[name] += 1
        keys.append((*name, seen[name]))
    return keys


def _compare(suite: SuiteResult, old_cases: list[_OldCase]) -> dict[str, Any]:
    old = dict(zip(_numbered((case.surface, case.question) for case in old_cases), old_cases, strict=True))
    keys = _numbered((case.extra.get("surface", ""), case.question) for case in suite.cases)
    pairs = [(old[key], case) for key, case in zip(keys, suite.cases, strict=True) if key in old]
    before = [old_case.shares for old_case, _ in pairs]
    after = [case.shares for _, case in pairs]
    changes = {}
    for name in suite.metric_names:
        then = ratio(before, name)
        now = ratio(after, name)
        if then is not None and now is not None:
            low, high = paired_interval(before, after, name)
            moved = {"change": round(now - then, 9), "interval": [low, high], "within_noise": low <= 0 <= high}
            changes[name] = {"old": then, "new": now, **moved}
    cases = [
        {"question": b.question, "old": a.result, "new": b.result, "passed": b.passed, "flipped": a.passed != b.passed}
        for a, b in pairs
        if (a.passed, a.result) != (b.passed, b.result)
    ]
    counts = {"paired": len(pairs), "added": len(suite.cases) - len(pairs), "removed": len(old) - len(pairs)}
    return {**counts, "metrics": changes, "cases": cases}


def paired_interval(before: Sequence[Shares], after: Sequence[Shares], metric: str) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for a metric's change, resampling cases with both their results."""
    import numpy as np

    pairs = zip(before, after, strict=True)
    parts = np.array([[*old.get(metric, (0, 0)), *new.get(metric, (0, 0))] for old, new in pairs], float)
    parts = parts[parts[:, 1] + parts[:, 3] > 0]
    if len(parts) < 2:
        return -1.0, 1.0  # one case says nothing about spread
    draws = np.random.RandomState(SEED).multinomial(len(parts), np.full(len(parts), 1 / len(parts)), RESAMPLES)
    sums = draws @ parts
    sums = sums[(sums[:, 1] > 0) & (sums[:, 3] > 0)]
    low, high = np.quantile(sums[:, 2] / sums[:, 3] - sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return round(float(low), 9), round(float(high), 9)
