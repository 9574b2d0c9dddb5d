"""A score is a weighted sum of named signals. The weights are in JSON files, fitted by tests/bench."""

import json
from collections.abc import Mapping
from pathlib import Path

Weights = dict[str, float]  # by signal


def load_weights(file: Path) -> dict[str, Weights]:
    """A ranker's sets of weights, by name."""
    return dict(json.loads(file.read_bytes()))


def weigh(signals: Mapping[str, float], weights: Weights) -> float:
    """The weighted sum of some signals. One that is missing counts as 0."""
    return sum([weight * signals.get(name, 0) for name, weight in weights.items()])
