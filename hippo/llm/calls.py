"""Asking the model within a run's caps on calls and tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from hippo.llm.command import Ask
from hippo.models.tokens import estimate
from hippo.settings import Config

Answer = TypeVar("Answer")
count_tokens = lru_cache(20_000)(estimate)  # an estimate, as a real vocabulary may be there one day and not the next


class CapReached(Exception):
    """What is left is carried to the next run."""


@dataclass(frozen=True)
class Question:
    system: str
    user: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.system) + count_tokens(self.user)


@dataclass(kw_only=True)
class Spending:
    calls: int = 0
    tokens: int = 0  # estimated, prompts and replies together
    malformed: int = 0  # replies


@dataclass
class Caller:
    ask: Ask
    config: Config
    retry: str  # added to the question after a malformed reply
    spent: Spending

    def answer(self, role: str, question: Question, read: Callable[[str], Answer | None]) -> Answer | None:
        """None after two malformed replies. A run's first call is always made, so that any cap lets work move on."""
        spent = self.spent
        first = not spent.calls
        for again in ("", f"\n{self.retry}\n"):
            cost = question.tokens + count_tokens(again)
            if spent.calls and not self._allows(cost):
                if first:
                    return None
                raise CapReached
            spent.calls += 1
            spent.tokens += cost
            reply = self.ask(role, question.system, question.user + again)
            spent.tokens += count_tokens(reply)
            if (answer := read(reply)) is not None:
                return answer
            spent.malformed += 1
        return None

    def _allows(self, cost: int) -> bool:
        spent, config = self.spent, self.config
        return spent.calls < config.dream_max_calls and spent.tokens + cost <= config.dream_max_tokens
