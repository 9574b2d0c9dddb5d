"""What a search finds. It stands apart so that naming it loads no index."""

from typing import Any, NamedTuple

from hippo.agents.turn import Turn


class Hit(NamedTuple):
    turn: Turn
    text: str  # the passage that matched
    score: float  # 1 and above for a turn that holds the query word for word
    terms: tuple[str, ...]  # the stems that were searched for

    def summary(self) -> dict[str, Any]:
        return {**self.turn.summary(), "text": self.text, "score": self.score}
