"""`--min`: the figures that a run must reach."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hippo.eval.report.results import FloorCheck, NotRun, SuiteResult
from hippo.system.errors import HippoError, suggest

_FLOOR = re.compile(r"([^=/]+)=([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?)", re.IGNORECASE)
_ROUNDING = 1e-9


class Floor(NamedTuple):
    metric: str
    value: float


def is_floor(argument: str) -> bool:
    return bool(_FLOOR.fullmatch(argument))


def parse_floors(arguments: Iterable[str]) -> list[Floor]:
    floors = []
    for argument in arguments:
        for written in re.split(r"(?<=[0-9])[,\s]+(?=[A-Za-z])", argument.strip()):
            if not (found := _FLOOR.fullmatch(written)):
                raise HippoError(f"--min {written!r} is not a floor; write metric=number, such as mrr=0.5")
            floors.append(Floor(found[1].strip().lower(), float(found[2])))
    return floors


def _named(suites: Sequence[SuiteResult]) -> dict[str, float | None]:
    """Every figure by the name that `--min` takes. A bare name is over all cases."""
    values = {f"{suite.name}.{name}": value for suite in suites for name, value in suite.metrics.items()}
    return values | {name.removeprefix("all."): value for name, value in values.items()}


def check_names(floors: Iterable[Floor], suites: Sequence[SuiteResult]) -> None:
    """Raise if a floor names no metric. The suites need not have run, so a misspelling costs no run."""
    known = _named(suites)
    for metric, _ in floors:
        if metric not in known:
            longer = [name for name in known if name.partition(".")[2] == metric or name.startswith(f"{metric}@")]
            hint = f" (did you mean {longer[0]!r}?)" if longer else suggest(metric, known)
            raise HippoError(f"--min: this run has no metric {metric!r}{hint}; `--json` shows each suite's metrics")


def check_floors(floors: Iterable[Floor], suites: Sequence[SuiteResult], not_run: Sequence[NotRun]) -> list[FloorCheck]:
    """A floor is met only by a figure that was measured on every case that counts in it."""
    values = _named(suites)
    checks = []
    for metric, floor in floors:
        value = values[metric]
        lacking = sum(metric in case.metrics or f"all.{metric}" in case.metrics for case in not_run)
        met = value is not None and value >= floor - _ROUNDING and not lacking
        checks.append(FloorCheck(metric, floor, value, met, lacking))
    return checks
