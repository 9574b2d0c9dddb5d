"""`Forgotten`: what `hippo forget` removes, with the tests that each store uses to find it in its own text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hippo.redact.spellings import as_matched, folded, readings

CUT = "…"  # ends a text that a store has shortened
OPENING_CHARS = 200
_TELLING_CHARS = 8


@dataclass(frozen=True)
class Forgotten:
    phrase: str = ""  # known only on the machine where it was typed
    is_banned: Callable[[str], bool] | None = None  # whether a text holds a phrase that is banned from now on
    addresses: frozenset[str] = frozenset()  # of the turns that go
    sessions: frozenset[str] = frozenset()  # those of which nothing may stay
    openings: frozenset[str] = frozenset()  # starts of long deleted prompts, whose cut copies may lack the phrase
    everything: bool = False  # the workspace that is being cleared lies in a forgotten project

    def has_phrase(self, text: str) -> bool:
        """Whether a text has the phrase, as it is or escaped."""
        # Looking for one word first spares most texts the work of evening out their spacing.
        if self._phrase and any(self._word in each and self._phrase in as_matched(each) for each in readings(text)):
            return True
        return bool(self.is_banned and self.is_banned(text))

    def holds(self, text: str) -> bool:
        """Whether a text has the phrase, ends in a truncated start of it, or is a copy of a forgotten prompt."""
        if self.has_phrase(text):
            return True
        if not self._phrase:
            return False
        loose = as_matched(text.removesuffix(CUT))
        starts = (self._phrase[:end] for end in range(_TELLING_CHARS, len(self._phrase)))
        return loose[:OPENING_CHARS] in self.openings or (text.endswith(CUT) and any(map(loose.endswith, starts)))

    def is_cited_in(self, text: str) -> bool:
        """Whether a text has the address of a turn that goes, or the id of a session."""
        names = set(re.findall(r"[\w.-]+(?::\d+)?", text)) if self.addresses else set()
        # Short session ids, as in eval sets, are skipped because they could be ordinary words.
        return not names.isdisjoint([*self.addresses, *(name for name in self.sessions if len(name) > 8)])

    def is_in(self, value: object) -> bool:
        """Whether any text in a JSON value, keys included, holds the phrase or is the address of a forgotten turn."""
        if isinstance(value, dict):
            return self.is_in([*value, *value.values()])
        if isinstance(value, list | tuple):
            return any(map(self.is_in, value))
        return isinstance(value, str) and (value in self.addresses or self.holds(value))

    @cached_property
    def _word(self) -> str:
        return max(folded(self._phrase).split(), key=len)

    @cached_property
    def _phrase(self) -> str:
        return as_matched(self.phrase)
