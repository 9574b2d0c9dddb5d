"""The one kind of failure that hippo expects."""

from collections.abc import Iterable


class HippoError(Exception):
    """Its message is one line that names the cause and the next step."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A clause that offers the nearest choice to a misspelt word, or nothing."""
    from rapidfuzz import fuzz, process

    near = process.extractOne(word, sorted(choices), scorer=fuzz.ratio, processor=str.lower, score_cutoff=65)
    return f" (did you mean {near[0]!r}?)" if near else ""
