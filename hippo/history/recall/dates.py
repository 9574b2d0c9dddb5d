"""A date that a query names, such as "in March" or "on 3 May 2026". Nothing here depends on today's date."""

import re
import time
from typing import NamedTuple

from hippo.times import DAY

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_AFTERWARDS = 7  # days: people tell of a thing in the week after it


class NamedDate(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def closeness(self, moment: int) -> float:
        """0 for another month, 0.5 for the month, 1 for about the day."""
        days = [time.gmtime((moment - back * DAY) // 1000) for back in range(-1, _AFTERWARDS + 1)]
        days = [day for day in days if day.tm_mon == self.month and self.year in (None, day.tm_year)]
        if not days:
            return 0
        return 1 if any(day.tm_mday == self.day for day in days) else 0.5


def named_date(text: str) -> NamedDate | None:
    if iso := re.search(r"\b(\d{4})-(\d\d)-(\d\d)\b", text):
        return NamedDate(*map(int, iso.groups()))
    words = re.findall(r"\w+", text[:2000].lower())
    for at, word in enumerate(words):
        if word in _MONTHS:
            near = words[max(0, at - 2) : at + 3]
            days = [int(day[1]) for other in near if (day := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)?", other))]
            years = [int(other) for other in near if re.fullmatch(r"(?:19|20)\d\d", other)]
            # "May" and "march" are also verbs.
            if days or years or word not in ("may", "march") or words[at - 1] in ("in", "of", "last", "early", "late"):
                return NamedDate(next(iter(years), None), _MONTHS.index(word) + 1, next(iter(days), None))
    return None
