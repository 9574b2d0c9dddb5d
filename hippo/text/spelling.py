"""Correcting a query's typos, with the words of whatever is searched as the dictionary."""

import re
from collections.abc import Callable, Iterable, Mapping


def slips_allowed(word: str) -> int:
    """How many wrong, missing or swapped letters a word may have and still be recognised."""
    return 1 if len(word) < 8 else 2


def mend(text: str, odd_words: Iterable[str], alike: Callable[[str], Mapping[str, int]]) -> str:
    """Replace each odd word by its closest candidate, the commonest on a tie. `alike` maps candidates to counts."""
    for word in odd_words:
        if known := alike(word):
            from rapidfuzz import process
            from rapidfuzz.distance import OSA

            near = process.extract(word, list(known), scorer=OSA.distance, score_cutoff=slips_allowed(word), limit=None)
            if near:
                _, _, meant = min((slips, -known[other], other) for other, slips, _ in near)
                text = re.sub(rf"\b{word}\b", meant, text, flags=re.IGNORECASE)
    return text
