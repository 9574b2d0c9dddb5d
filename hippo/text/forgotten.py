"""What `hippo forget` removes, as every store is told of it. This is the only matcher of its phrase."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from hippo.text.words import without_colour

CUT = "…"  # ends a text that a store has shortened
OPENING_CHARS = 200
_TELLING_CHARS = 8
# What a copy and paste changes unseen: curly quotes, soft hyphens and characters of no width.
_PLAIN = str.maketrans("‘’“”‐‑", "''\"\"--", "\u00ad\u200b\u200c\u200d\u2060\ufeff")


def as_matched(text: str) -> str:
    """Without case, colour, spacing or the choice among Unicode's forms."""
    text = without_colour(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN))
    return " ".join(text.casefold().split())


@dataclass(frozen=True)
class Forgotten:
    phrase: str = ""
    addresses: frozenset[str] = frozenset()  # of the turns that go
    sessions: frozenset[str] = frozenset()  # those of which nothing may stay
    openings: frozenset[str] = frozenset()  # of long prompts that go, whose copies may end before the phrase
    everything: bool = False  # the workspace that is being cleared lies in a forgotten project

    def holds(self, text: str) -> bool:
        """Whether a text has the phrase, or what a cut has left of it, or is a copy of a forgotten prompt."""
        if not self._phrase:
            return False
        loose = as_matched(text.removesuffix(CUT))
        if self._phrase in loose or loose[:OPENING_CHARS] in self.openings:
            return True
        starts = (self._phrase[:end] for end in range(_TELLING_CHARS, len(self._phrase)))
        return text.endswith(CUT) and any(map(loose.endswith, starts))

    def is_in(self, value: object) -> bool:
        """Whether any text in a JSON value, keys included, holds the phrase or is the address of a forgotten turn."""
        if isinstance(value, dict):
            return self.is_in([*value, *value.values()])
        if isinstance(value, list | tuple):
            return any(map(self.is_in, value))
        return isinstance(value, str) and (value in self.addresses or self.holds(value))

    @cached_property
    def _phrase(self) -> str:
        return as_matched(self.phrase)
