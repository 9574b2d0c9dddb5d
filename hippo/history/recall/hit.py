"""What a search finds. This is apart from the search, so that importing it loads no index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.text.words import one_line

WEAK = "Nothing in the history seems to answer this."
LATER = "Later on this subject, which may change it:"
_NAMED_FILES = 2
_PATH_CHARS = 100


class Hit(NamedTuple):
    turn: Turn
    text: str  # the passage that matched
    score: float  # 1 and above for a turn that holds the query word for word
    terms: tuple[str, ...]  # the stems that were searched for
    sentence: str = ""  # of the passage, the closest in meaning, where that was worked out
    changed: tuple[str, ...] = ()  # files that no longer hold what its exchange wrote in them
    deleted: tuple[str, ...] = ()  # files that its exchange edited, and that the checkout no longer has

    def summary(self) -> dict[str, Any]:
        files = {name: list(paths) for name, paths in (("changed", self.changed), ("deleted", self.deleted)) if paths}
        return {**self.turn.summary(), "text": self.text, "score": self.score, **files}

    @property
    def files_since(self) -> str:
        """One line on what has become of the files that its exchange edited, or nothing."""
        states = (("changed since", self.changed), ("deleted since", self.deleted))
        told = "; ".join(f"{state}: {_some(paths)}" for state, paths in states if paths)
        return f"(edited here, and {told})" if told else ""


class Recalled(NamedTuple):
    query: str  # without the quotation marks around it
    hits: list[Hit]  # the best first, one a turn
    weak: bool  # nothing seems to answer, so the hits are only the nearest
    later: Sequence[Hit] = ()  # turns after the first hit that take up its subject again, the oldest first

    def summary(self) -> dict[str, Any]:
        hits, later = ([hit.summary() for hit in some] for some in (self.hits, self.later))
        return {"hits": hits, "later": later, "weak": self.weak}


def _some(paths: Sequence[str]) -> str:
    named = ", ".join(one_line(path, _PATH_CHARS) for path in paths[:_NAMED_FILES])
    return f"{named} and {len(paths) - _NAMED_FILES} more" if len(paths) > _NAMED_FILES else named
