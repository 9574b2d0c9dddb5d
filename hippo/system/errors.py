"""`HippoError`, the one kind of failure that hippo expects, and the callbacks for warnings and progress."""

from collections.abc import Callable, Iterable, Sequence

Warn = Callable[[str], None]


class HippoError(Exception):
    """An expected failure. Its one-line message names the cause and the next step; `reasons` are printed before it."""

    def __init__(self, message: str, reasons: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.reasons = reasons


def ignore_warning(warning: str) -> None:
    """Drop a warning. For work whose faults are reported elsewhere, as by `hippo doctor`."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A clause that offers the nearest choice to a misspelt word, or nothing."""
    from rapidfuzz import fuzz, process

    near = process.extractOne(word, sorted(choices), scorer=fuzz.ratio, processor=str.lower, score_cutoff=65)
    return f" (did you mean {near[0]!r}?)" if near else ""


def one_of(flag: str, value: str, choices: Sequence[str]) -> str:
    """The choice that was typed, in any case, with `-` or `_`."""
    for choice in choices:
        if value.lower().replace("-", "_") == choice.replace("-", "_"):
            return choice
    raise HippoError(f"{flag} must be one of {', '.join(choices)}, not {value!r}{suggest(value, choices)}")


Progress = Callable[[str, int, int], None]  # stage, done, total


def no_progress(stage: str, done: int, total: int) -> None:
    pass
