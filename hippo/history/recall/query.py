"""Reading a query: its words, weighed by how rare they are in the archive, and any date that it names."""

import re
import time
from collections.abc import Callable
from typing import NamedTuple

from hippo.history.store.word_search import MAX_TERMS, WordSearch
from hippo.system.times import DAY
from hippo.text.spelling import mend
from hippo.text.words import keywords, stems, tokens

_MAX_MENDED = 8
_MAX_WORDS = 300
_REQUEST = r"(?i)\b(I|ask(ed)?|t(ell|old)|sa(y|id)|want(ed)?|(request|suggest|instruct)(ed|ion)?)\b"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_AFTERWARDS = 7  # days; people often mention an event in the week after it


class WeighedQuery(NamedTuple):
    text: str  # with its typos corrected
    weights: dict[str, float]  # by term. Words that no turn holds take their share, so these add up to at most 1
    rarity: dict[str, float]

    @property
    def seeks_request(self) -> bool:
        """Whether the query looks for something that the user said, as in "what did I ask for"."""
        return not self.text.lower().startswith("why") and bool(re.search(_REQUEST, self.text))


def read_query(text: str, words: WordSearch, is_real: Callable[[str], bool]) -> WeighedQuery:
    """Weigh a query's words. One that the archive lacks is corrected as a typo, unless `is_real` knows it."""

    def alike(word: str) -> dict[str, int]:
        # Only words that start with one of its first two letters: the whole vocabulary is too slow to list.
        letters = set(word[:2]) if words.holds_near(word) else set()
        return dict(entry for letter in letters for entry in words.vocabulary(letter))

    unknown = [word for term, word in _terms(text).items() if not words.forms(term)]
    odd = [word for word in unknown if len(word) > 3 and word.isalpha() and not is_real(word)]
    text = mend(text, odd[:_MAX_MENDED], alike)
    rarity = {term: words.rarity(term) for term in _terms(text)}
    kept = sorted(rarity, key=lambda term: (not words.forms(term), -rarity[term], term))[:MAX_TERMS]
    total = sum(rarity[term] for term in kept)
    return WeighedQuery(text, {term: rarity[term] / total for term in kept if words.forms(term)}, rarity)


def _terms(text: str) -> dict[str, str]:
    """Each term with a word that gave it. Stop words count only in a query that has no others."""
    terms = keywords(text) or dict(zip(stems(text), tokens(text), strict=True))
    return dict(list(terms.items())[:_MAX_WORDS])


class NamedDate(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def closeness(self, moment: int) -> float:
        """1 if `moment` is from a day before this date to a week after, 0.5 if in or near its month, else 0."""
        days = [time.gmtime((moment - back * DAY) // 1000) for back in range(-1, _AFTERWARDS + 1)]
        days = [day for day in days if day.tm_mon == self.month and self.year in (None, day.tm_year)]
        if not days:
            return 0
        return 1 if any(day.tm_mday == self.day for day in days) else 0.5


def named_date(text: str) -> NamedDate | None:
    """The date in "in March" or "on 3 May 2026", say. It never depends on today's date."""
    if iso := re.search(r"\b(\d{4})-(\d\d)-(\d\d)\b", text):
        return NamedDate(*map(int, iso.groups()))
    words = re.findall(r"\w+", text[:2000].lower())
    for at, word in enumerate(words):
        if word in _MONTHS:
            near = words[max(0, at - 2) : at + 3]
            days = [int(day[1]) for other in near if (day := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)?", other))]
            years = [int(other) for other in near if re.fullmatch(r"(?:19|20)\d\d", other)]
            # "May" and "march" are also verbs.
            is_dated = days or years or (at > 0 and words[at - 1] in ("in", "of", "last", "early", "late"))
            if is_dated or word not in ("may", "march"):
                return NamedDate(next(iter(years), None), _MONTHS.index(word) + 1, next(iter(days), None))
    return None
