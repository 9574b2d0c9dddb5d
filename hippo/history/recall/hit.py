"""What a search finds. This is apart from the search, so that importing it loads no index."""

from typing import Any, NamedTuple

from hippo.agents.turn import Turn

WEAK = "Nothing in the history seems to answer this."


class Hit(NamedTuple):
    turn: Turn
    text: str  # the passage that matched
    score: float  # 1 and above for a turn that holds the query word for word
    terms: tuple[str, ...]  # the stems that were searched for
    sentence: str = ""  # of the passage, the closest in meaning, where that was worked out

    def summary(self) -> dict[str, Any]:
        return {**self.turn.summary(), "text": self.text, "score": self.score}


class Recalled(NamedTuple):
    query: str  # without the quotation marks around it
    hits: list[Hit]  # the best first, one a turn
    weak: bool  # nothing seems to answer, so the hits are only the nearest

    def summary(self) -> dict[str, Any]:
        return {"hits": [hit.summary() for hit in self.hits], "weak": self.weak}
