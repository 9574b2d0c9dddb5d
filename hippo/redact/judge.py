"""Weighing a candidate's signals, with a small network that tests/bench/fit_redaction.py fits."""

from functools import cache
from operator import mul
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.tsv")
SCALE = 100  # the weights are stored as whole hundredths


class Judge:
    """One hidden layer. Each line of `table` is a signal, a tab, and what that signal adds to each hidden unit."""

    def __init__(self, table: str) -> None:
        self._lines = dict(line.split("\t") for line in table.split("\n") if line)
        self._row = cache(self._read_row)  # few are ever needed

    def _read_row(self, signal: str) -> list[int]:
        return list(map(int, self._lines[signal].split()))

    def score(self, signals: set[str]) -> float:
        """Above zero for a secret, in log odds."""
        rows = map(self._row, self._lines.keys() & signals)
        hidden = [it if it > 0 else 0 for it in map(sum, zip(self._row("BIAS"), *rows, strict=True))]
        bias, *weights = self._row("OUTPUT")
        return float(bias + sum(map(mul, hidden, weights)) / SCALE) / SCALE


@cache
def shipped() -> Judge:
    return Judge(WEIGHTS.read_text("utf-8"))
